"""The vocabulary: its statistics, one attribute's wording and examples, and priced changes."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from cocoattr.catalog import vocabulary
from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import charts
from cocoattr.dashboard.pages import (
    IdField,
    Request,
    back,
    campaign_view,
    chosen,
    cleaned,
    errors_on,
    go,
    owner_view,
    page,
    posted,
)
from cocoattr.pipeline import attribute_examples, attribute_figures, changes, label_browser

ORDERS = {
    "frequency": lambda attribute, it: (-(it.frequency or 0), -it.yes),
    "name": lambda attribute, it: attribute.name.casefold(),
    "type": lambda attribute, it: attribute.type,
    "agreement": lambda attribute, it: (it.kappa is None, it.kappa),
}
# What each change asks for, beside the attributes or categories that it is about.
ASKS = {
    "add_attribute": ["name", "type", "definition"],
    "redefine_attribute": ["definition"],
    "merge_attributes": ["name", "ask_again"],
    "redefine_category": ["name", "supercategory"],
}


class Wording(forms.Form):
    name = forms.CharField(max_length=100)
    type = forms.CharField(
        max_length=50, required=False, widget=forms.TextInput(attrs={"list": "types"})
    )
    definition = forms.CharField(max_length=500, required=False, widget=forms.Textarea)


class Example(forms.Form):
    object = IdField()


class ChangeForm(Wording):
    supercategory = forms.CharField(required=False)
    ask_again = forms.BooleanField(
        label="Ask again, rather than keep the first one's labels", required=False
    )


class Subject(forms.Form):
    action = forms.ChoiceField(choices=changes.ACTIONS)
    ids: Any = forms.TypedMultipleChoiceField(coerce=int, label="Selection", required=False)


@campaign_view
def attributes(request: Request, campaign: Campaign) -> HttpResponseBase:
    figures = attribute_figures.of(campaign)
    order = ORDERS.get(request.GET.get("order", ""), ORDERS["frequency"])
    rows = [(each, figures[each.pk]) for each in campaign.attributes.filter(id__in=figures)]
    return page(
        request,
        "attributes.html",
        "Attributes",
        rows=sorted((row for row in rows if not row[0].retired), key=lambda row: order(*row)),
        retired=[each for each, _ in rows if each.retired],
        unclear=[each for each, it in rows if it.read_differently and not each.retired],
    )


@campaign_view
def cooccurrence(request: Request, campaign: Campaign) -> HttpResponseBase:
    heat = charts.heat(attribute_figures.cooccurrence(campaign))
    return page(request, "cooccurrence.html", "Attributes", heat=heat)


@campaign_view
def attribute(request: Request, campaign: Campaign, attribute_id: int) -> HttpResponseBase:
    found = get_object_or_404(campaign.attributes, pk=attribute_id)
    title, form = found.name, posted(request, Wording, initial=vars(found))
    if form.is_valid():
        with errors_on(form):
            vocabulary.edit_attribute(found, request.user, **form.cleaned_data)
            messages.success(request, "Saved. Workers see it on their next page.")
            return go(campaign, "attribute", attribute_id)
    examples = list(found.examples.values_list("id", flat=True))
    offered = label_browser.search(campaign, attribute=found, limit=12).results
    return page(
        request,
        "attribute.html",
        title,
        attribute=found,
        form=form,
        types=vocabulary.TYPES,
        it=attribute_figures.of(campaign)[attribute_id],
        examples=examples,
        offered=[each.id for each in offered if each.has_photo and each.id not in examples],
    )


@campaign_view
@require_POST
def example(request: Request, campaign: Campaign, attribute_id: int) -> HttpResponseBase:
    found = get_object_or_404(campaign.attributes, pk=attribute_id)
    combine = chosen(request, {"add": set.union, "remove": set.difference})
    now = set(found.examples.values_list("id", flat=True))
    wanted = combine(now, [cleaned(Example(request.POST))["object"]])
    attribute_examples.choose(found, wanted, request.user)
    messages.success(request, f"Saved the examples of “{found}”.")
    return back(request)


@owner_view
def change(request: Request, campaign: Campaign) -> HttpResponseBase:
    """The address holds the change, so what is posted is exactly what was priced."""
    on_categories = "categor" in request.GET.get("action", "")
    listing = "categories" if on_categories else "attributes"
    subject: Any = Subject(request.GET)
    known = getattr(campaign, listing).in_bulk()
    subject.fields["ids"].choices = known
    action, subjects = cleaned(subject)["action"], [known[pk] for pk in subject.cleaned_data["ids"]]
    asks, quote = ASKS.get(action, []), None
    initial = {"ask_again": True, **(vars(subjects[0]) if subjects else {})}
    form = ChangeForm(request.GET if "price" in request.GET or not asks else None, initial=initial)
    form.fields = {name: form.fields[name] for name in asks}
    if form.is_valid():
        wanted = changes.Change(action, tuple(each.pk for each in subjects), **form.cleaned_data)
        with errors_on(form):
            quote = changes.quote(campaign, wanted)
            if request.method == "POST":
                changes.apply(campaign, wanted, request.user)
                messages.success(request, "The change is made.")
                return go(campaign, listing)
    return page(
        request,
        "change.html",
        changes.ACTIONS[action],
        form=form,
        action=action,
        subjects=subjects,
        quote=quote,
        listing=listing,
        types=vocabulary.TYPES,
    )
