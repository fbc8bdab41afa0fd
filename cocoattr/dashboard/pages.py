"""What every dashboard view shares: who may open it, its frame, and how it reports mistakes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import Http404, HttpRequest, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import access

View = Callable[..., HttpResponseBase]

# No inline script and no other host. The admin theme's Alpine needs eval.
POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'self'"
)


class Request(HttpRequest):
    """A request that has passed `campaign_view`."""

    user: Any
    campaign: Campaign
    is_owner: bool


class IdField(forms.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=2**63 - 1, **options)


def researcher_view(view: View) -> View:
    """For anyone signed in. A `UserError` becomes a message on the page that they came from."""

    @wraps(view)
    def checked(request: Request, **arguments: Any) -> HttpResponseBase:
        try:
            response = view(request, **arguments)
        except UserError as error:
            if wants_json(request):
                return JsonResponse({"error": str(error)}, status=400)
            if request.method == "POST":
                messages.error(request, str(error))
                return back(request)
            response = page(request, "refused.html", "Not yet", status=400, reason=str(error))
        response["Content-Security-Policy"] = POLICY
        response.setdefault("Cache-Control", "private, no-store")
        return response

    return admin.site.admin_view(checked, cacheable=True)


def campaign_view(view: View, *, owners_only: bool = False, viewers_post: bool = False) -> View:
    """Call `view(request, campaign, ...)`. Members read, owners also post, and others get a 404.

    `viewers_post` is for a view that changes nothing but the visitor's own rows.
    """

    @researcher_view
    @wraps(view)
    def checked(request: Request, campaign_id: int, **arguments: Any) -> HttpResponseBase:
        changes = request.method not in ("GET", "HEAD") and not viewers_post
        request.campaign, request.is_owner = access.open_campaign(
            request.user, campaign_id, as_owner=changes or owners_only
        )
        return view(request, request.campaign, **arguments)

    return checked


def owner_view(view: View) -> View:
    return campaign_view(view, owners_only=True)


def member_view(view: View) -> View:
    return campaign_view(view, viewers_post=True)


def page(
    request: HttpRequest, template: str, title: str, *, status: int = 200, **context: Any
) -> HttpResponseBase:
    """Render a template of dashboard/ in the admin's frame."""
    frame = {
        **admin.site.each_context(request),
        "title": title,
        "campaign": getattr(request, "campaign", None),
        "is_owner": getattr(request, "is_owner", False),
    }
    return render(request, f"dashboard/{template}", frame | context, status=status)


def wants_json(request: HttpRequest) -> bool:
    return request.headers.get("Accept") == "application/json"


def go(campaign: Campaign, name: str, *arguments: Any) -> HttpResponseBase:
    return redirect(reverse(f"dashboard:{name}", args=[campaign.pk, *arguments]))


def back(request: HttpRequest) -> HttpResponseBase:
    came_from = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(came_from, {request.get_host()}):
        return redirect(came_from)
    campaign = getattr(request, "campaign", None)
    return go(campaign, "overview") if campaign else redirect("dashboard:home")


def posted(request: HttpRequest, form: Any, **options: Any) -> Any:
    """The form, bound if this is a post."""
    data = (request.POST, request.FILES) if request.method == "POST" else ()
    return form(*data, **options)


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Show a `UserError` on the form, which keeps what was typed."""
    try:
        yield
    except UserError as error:
        form.add_error(None, str(error))


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """The values of a form that is not shown again, or else a `UserError`."""
    if not form.is_valid():
        problems = (f"{form[name].label}: {texts[0]}" for name, texts in form.errors.items())
        raise UserError(" ".join(problems))
    return form.cleaned_data


def chosen(request: HttpRequest, choices: Any) -> Any:
    """What the pressed button, named `do`, stands for in a mapping."""
    if (choice := choices.get(request.POST.get("do"))) is None:
        raise Http404("No such action.")
    return choice


def show_link(request: HttpRequest, text: str, link: str) -> None:
    """On the next page, show a link to be copied."""
    messages.success(request, text)
    messages.info(request, link, extra_tags="link")
