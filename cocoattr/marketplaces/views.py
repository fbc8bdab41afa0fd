"""Workers' first and last pages. They may run in a marketplace's frame, so they use no cookies."""

from functools import wraps
from typing import Any

from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods

from cocoattr.base.errors import UserError
from cocoattr.catalog import crops
from cocoattr.crowd import tokens
from cocoattr.crowd.framing import View, framed
from cocoattr.marketplaces import arrivals, launching, team
from cocoattr.marketplaces.errors import MarketplaceError
from cocoattr.marketplaces.models import Batch


def doorway_view(view: View) -> View:
    """Turn a refusal, or a marketplace that does not answer, into a page that says so."""

    @wraps(view)
    def explained(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except UserError as error:
            return render(request, "marketplaces/refused.html", {"text": error}, status=403)
        except MarketplaceError:
            return render(request, "marketplaces/unchecked.html", status=503)

    return framed(explained, posts_elsewhere=True)  # The last page posts to MTurk.


@require_http_methods(["GET", "POST"])
@doorway_view
def arrive(request: HttpRequest, key: str) -> HttpResponse:
    batch = Batch.objects.select_related("campaign").filter(key=key).first()
    if batch is None:
        raise UserError("This task does not exist.")
    adapter = arrivals.adapter_for(batch)
    claim = adapter.claim(batch, request.GET)
    visit = claim and arrivals.under_way(batch, claim)
    if claim and not visit and (request.method == "POST" or arrivals.has_consented(batch, claim)):
        visit = arrivals.admit(adapter, batch, claim)
    if visit and visit.sitting:
        return redirect(tokens.work_url(visit.sitting))
    context = {
        "campaign": batch.campaign,
        "batch": batch,
        "recruitment": adapter.recruitment,
        "description": adapter.description(batch),
        "preview": claim is None,
        "decline_url": adapter.decline_url(batch),
    }
    return render(request, "marketplaces/welcome.html", context)


@require_GET
@doorway_view
def hand_back(request: HttpRequest, token: str) -> HttpResponse:
    visit = arrivals.finished_visit(token)
    adapter = arrivals.adapter_for(visit.batch)
    way = arrivals.hand_back(adapter, visit)
    context = {"campaign": visit.batch.campaign, "visit": visit, "way": way, "name": adapter.name}
    return render(request, "marketplaces/hand_back.html", context)


@require_GET
@doorway_view
def team_member(request: HttpRequest, token: str) -> HttpResponse:
    return redirect(tokens.work_url(team.arrive(token)))


@require_GET
def probe(request: HttpRequest, token: str) -> HttpResponse:
    try:
        return HttpResponse(launching.probed_crop(token), content_type=crops.CONTENT_TYPE)
    except (signing.BadSignature, crops.PhotoUnavailable):
        raise Http404 from None
