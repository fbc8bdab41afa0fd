"""The label browser, one object's labels, and corrections."""

from typing import Any

from django import forms
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import gold
from cocoattr.dashboard.pages import IdField, Request, back, campaign_view, chosen, cleaned, page
from cocoattr.pipeline import label_browser

CONFIDENCE = {
    "": ("Any", 0, 1),
    "low": ("Under 70%", 0, 0.699),
    "middle": ("70% to 90%", 0.7, 0.899),
    "high": ("90% and over", 0.9, 1),
}


class Filter(forms.Form):
    attribute: Any = forms.ModelChoiceField(None, required=False, empty_label="All")
    category: Any = forms.ModelChoiceField(None, required=False, empty_label="All")
    label = forms.ChoiceField(choices=label_browser.LABELS, required=False)
    confidence = forms.ChoiceField(
        choices=[(key, title) for key, (title, *_) in CONFIDENCE.items()], required=False
    )
    after = IdField(required=False, widget=forms.HiddenInput)


@campaign_view
def labels(request: Request, campaign: Campaign) -> HttpResponseBase:
    form: Any = Filter(request.GET)
    form.fields["attribute"].queryset = campaign.attributes.filter(retired=False).order_by("name")
    form.fields["category"].queryset = campaign.categories.order_by("name").defer("coco")
    wanted = cleaned(form)
    _, least, most = CONFIDENCE[wanted["confidence"]]
    found = label_browser.search(
        campaign,
        attribute=wanted["attribute"],
        category=wanted["category"],
        label=wanted["label"] or "yes",
        least_confidence=least,
        most_confidence=most,
        after=wanted["after"] or 0,
    )
    return page(request, "labels.html", "Labels", form=form, found=found, **wanted)


@campaign_view
def instance(request: Request, campaign: Campaign, object_id: int) -> HttpResponseBase:
    found = get_object_or_404(campaign.instances.select_related("image", "source"), pk=object_id)
    (labelled,) = label_browser.describe(campaign, [object_id])
    order = ["yes", "undecided", "no", "unasked"]
    rows = sorted(labelled.labels, key=lambda label: (order.index(label.label), label.name))
    voters = {vote.worker for label in rows for vote in label.votes}
    names = {worker.pk: str(worker) for worker in campaign.workers.filter(id__in=voters - {None})}
    title = f"{labelled.category} {labelled.annotation_id}"
    return page(request, "object.html", title, it=labelled, instance=found, rows=rows, names=names)


@campaign_view
@require_POST
def correct(
    request: Request, campaign: Campaign, object_id: int, attribute_id: int
) -> HttpResponseBase:
    found = get_object_or_404(campaign.instances, pk=object_id)
    attribute = get_object_or_404(campaign.attributes, pk=attribute_id)
    (answer,) = chosen(request, {"yes": [True], "no": [False], "undo": [None]})
    gold.correct(found, attribute, answer, request.user)
    if "in_place" not in request.POST:
        return back(request)
    (labelled,) = label_browser.describe(campaign, [object_id], [attribute])
    return page(request, "parts/verdict.html", "", it=labelled, label=labelled.labels[0])
