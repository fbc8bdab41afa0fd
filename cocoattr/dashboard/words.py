"""Curating discovered words, many at a time."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase

from cocoattr.base.errors import UserError
from cocoattr.catalog import vocabulary
from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import paging
from cocoattr.dashboard.pages import Request, back, campaign_view, chosen, cleaned, page
from discovery import curation
from discovery.models import Candidate


class Filter(forms.Form):
    state = forms.ChoiceField(choices=Candidate.State.choices, required=False)
    search = forms.CharField(required=False)


class Decision(forms.Form):
    type = forms.CharField(required=False)
    into = forms.CharField(required=False)


@campaign_view
def words(request: Request, campaign: Campaign) -> HttpResponseBase:
    if request.method == "POST":
        _decide(request, campaign, **cleaned(Decision(request.POST)))
        return back(request)
    wanted = cleaned(Filter(request.GET))
    state = wanted["state"] or Candidate.State.PENDING
    rows = paging.in_order(request, curation.groups(campaign, state, wanted["search"]))
    return page(
        request,
        "words.html",
        "Words",
        rows=rows,
        groups=curation.with_candidates(campaign, rows.items, state),
        state=state,
        states=Candidate.State.choices,
        types=vocabulary.TYPES,
        names=list(campaign.attributes.filter(retired=False).values_list("name", flat=True)),
    )


def _decide(request: Request, campaign: Campaign, type: str, into: str) -> None:
    try:
        ids = [int(pk) for pk in request.POST.getlist("ids")]
    except ValueError:
        raise UserError("Those are not words of this list. Reload it.") from None
    decisions: dict[str, tuple[str, Any, dict[str, str]]] = {
        "accept": ("Accepted", curation.accept, {"type": type}),
        "merge": ("Merged", curation.merge, {"type": type, "into": into}),
        "type": ("Typed", curation.set_type, {"type": type}),
        "reject": ("Rejected", curation.reject, {}),
        "reopen": ("Reopened", curation.reopen, {}),
    }
    verb, decide, options = chosen(request, decisions)
    decide(campaign, ids, user=request.user, **options)
    messages.success(request, f"{verb} {len(ids)} word{'s' * (len(ids) != 1)}.")
