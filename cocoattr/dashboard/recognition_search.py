"""Searching by attributes, and teaching the search what one means by them."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import Http404
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import pages
from cocoattr.dashboard.pages import IdField, Request, member_view, page
from cocoattr.recognition import index, searches, teaching
from cocoattr.recognition.models import Search


class AttributeForm(forms.Form):
    """Its choice fields offer the campaign's searchable attributes."""

    def __init__(self, data: Any, campaign: Campaign) -> None:
        super().__init__(data)
        known = {str(attribute.pk): attribute for attribute in index.searchable(campaign)}
        for field in self.fields.values():
            if isinstance(field, forms.TypedChoiceField | forms.TypedMultipleChoiceField):
                field.choices, field.coerce = known, known.__getitem__


class QueryForm(AttributeForm):
    having = forms.TypedMultipleChoiceField(required=False)
    lacking = forms.TypedMultipleChoiceField(required=False)


class FeedbackForm(AttributeForm):
    """The pressed button is one of `more`, `less` (objects) and `retract` (a wish)."""

    on = forms.TypedChoiceField(label="Attribute")
    more, less, retract = IdField(required=False), IdField(required=False), IdField(required=False)


class AnswerForm(forms.Form):
    first, second = IdField(), IdField(required=False)
    sign = forms.IntegerField(min_value=-1, max_value=1)


@member_view
def search(request: Request, campaign: Campaign) -> HttpResponseBase:
    """The address names the search, the model and the attribute compared on, so tabs keep apart."""
    if request.method == "POST":
        actions = {"start": _start, "narrow": _narrow, "forget": _forget}
        state = pages.chosen(request, actions)(request, campaign)
        return redirect(f"{request.path}?{urlencode(state)}")
    attributes, current = list(index.searchable(campaign)), _named_search(request, campaign)
    personal = request.GET.get("model") != "generic"
    wishes = list(current.wishes.select_related("attribute")) if current else []
    compared = [a for a in attributes if str(a.pk) == request.GET.get("on")]
    return page(
        request,
        "recognition/search.html",
        "Search",
        attributes=attributes,
        search=current,
        personal=personal,
        wishes=wishes,
        having=[w.attribute for w in wishes if w.than_id is None and w.sign > 0],
        lacking=[w.attribute for w in wishes if w.than_id is None and w.sign < 0],
        on=next(iter(compared + [w.attribute for w in wishes] + attributes), None),
        results=searches.results(current, personal=personal) if current and attributes else [],
        taught=teaching.taught(request.user, campaign),
    )


@member_view
def meaning(request: Request, campaign: Campaign, attribute_id: int) -> HttpResponseBase:
    attribute = get_object_or_404(campaign.attributes, pk=attribute_id)
    if request.method == "POST":
        teaching.teach(request.user, attribute, **pages.cleaned(AnswerForm(request.POST)))
        return redirect(request.get_full_path())
    context: dict[str, Any] = {"attribute": attribute, "pair": "pairs" in request.GET}
    if index.searchable(campaign).filter(pk=attribute_id).exists():
        context |= {
            "search": _named_search(request, campaign),
            "question": teaching.next_question(request.user, attribute, pair=context["pair"]),
            "spectra": [
                ("As the crowd sees it", searches.spectrum(attribute)),
                ("As you see it", searches.spectrum(attribute, request.user)),
            ],
            "taught": teaching.taught(request.user, campaign, attribute),
        }
    return page(request, "recognition/meaning.html", f"What you mean by “{attribute}”", **context)


def _named_search(request: Request, campaign: Campaign) -> Search | None:
    number = request.GET.get("search", "")
    if not number.isdecimal() or len(number) > 18:
        return None
    return campaign.searches.filter(user=request.user, pk=int(number)).first()


def _start(request: Request, campaign: Campaign) -> dict[str, Any]:
    query = pages.cleaned(QueryForm(request.POST, campaign))
    return {"search": searches.start(campaign, request.user, **query).pk}


def _narrow(request: Request, campaign: Campaign) -> dict[str, Any]:
    if (current := _named_search(request, campaign)) is None:
        raise Http404("No such search.")
    given = pages.cleaned(FeedbackForm(request.POST, campaign))
    if given["retract"]:
        searches.retract(current, given["retract"])
    elif than := given["more"] or given["less"]:
        searches.narrow(current, given["on"], 1 if given["more"] else -1, than)
    return request.GET.dict() | {"on": given["on"].pk}


def _forget(request: Request, campaign: Campaign) -> dict[str, Any]:
    teaching.forget(request.user, campaign)
    messages.success(request, "Your labels and searches in this campaign are deleted.")
    return {}
