"""Training classifiers, reading their report, and describing a photo with them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase

from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import pages
from cocoattr.dashboard.pages import Request, campaign_view, member_view, page
from cocoattr.recognition import backbone, comparisons, descriptions, jobs, reports
from cocoattr.recognition.models import FeatureSet, Recogniser


class TrainingForm(forms.Form):
    feature_kind = forms.ChoiceField(label="Features")
    method = forms.ChoiceField(choices=Recogniser.Method.choices)
    unasked = forms.ChoiceField(
        label="An unasked question counts as",
        required=False,
        choices=[
            ("", "What suits the method"),
            ("probability", "The planner’s probability"),
            ("no", "No, as in the paper"),
            ("mask", "Nothing: leave it out"),
        ],
    )
    compare = forms.BooleanField(label="Compare economic with exhaustive labels", required=False)

    def __init__(self, *data: Any, campaign: Campaign) -> None:
        super().__init__(*data)
        stored = set(campaign.feature_sets.values_list("kind", flat=True))
        kinds = {"backbone": "Pretrained backbone", "simple": "Colours and gradients"}
        if FeatureSet.Kind.IMPORTED in stored:
            kinds = {"imported": "Imported", **kinds}
        field: Any = self.fields["feature_kind"]
        field.choices = kinds
        if not backbone.installed():
            field.help_text = "For the backbone, run pip install '.[vision]' in the checkout."
        usable = [k for k in kinds if k != "backbone" or k in stored or backbone.installed()]
        field.initial = usable[0]


class ComparisonForm(forms.Form):
    attribute: Any = forms.ModelChoiceField(None)
    pairs = forms.IntegerField(
        initial=comparisons.PAIRS, min_value=1, max_value=comparisons.MAX_PAIRS
    )

    def __init__(self, *data: Any, campaign: Campaign) -> None:
        super().__init__(*data)
        field: Any = self.fields["attribute"]
        field.queryset = campaign.attributes.filter(retired=False).order_by("name")


class PhotoForm(forms.Form):
    photo = forms.FileField(widget=forms.FileInput(attrs={"accept": "image/*"}))
    box = forms.CharField(
        required=False,
        max_length=100,
        help_text="x,y,width,height in pixels. Empty: the whole photo.",
    )
    category = forms.CharField(required=False, max_length=200, help_text="Empty: predict it.")


def _train(request: Request, campaign: Campaign) -> None:
    jobs.start_training(campaign, **pages.cleaned(TrainingForm(request.POST, campaign=campaign)))


def _compare(request: Request, campaign: Campaign) -> None:
    form = ComparisonForm(request.POST, campaign=campaign)
    posted = comparisons.request(**pages.cleaned(form), user=request.user)
    messages.success(request, f"Asked for {posted['pairs']:,} pairs. Train again once they are in.")


def _withdraw(request: Request, campaign: Campaign) -> None:
    comparisons.withdraw(campaign, request.user)


@campaign_view
def classifiers(request: Request, campaign: Campaign) -> HttpResponseBase:
    if request.method == "POST":
        actions = {"train": _train, "compare": _compare, "withdraw": _withdraw}
        pages.chosen(request, actions)(request, campaign)
        return pages.go(campaign, "classifiers")
    return page(
        request,
        "recognition/classifiers.html",
        "Classifiers",
        recogniser=_recogniser(campaign),
        job=jobs.latest_training(campaign),
        training_form=TrainingForm(campaign=campaign),
        comparison_form=ComparisonForm(campaign=campaign),
        comparisons=comparisons.status(campaign),
    )


@campaign_view
def chart(request: Request, campaign: Campaign) -> HttpResponseBase:
    if (recogniser := _recogniser(campaign)) is None:
        raise Http404
    return HttpResponse(reports.chart(recogniser.report), content_type="image/png")


@member_view
def describe(request: Request, campaign: Campaign) -> HttpResponseBase:
    form, described = pages.posted(request, PhotoForm), None
    if form.is_valid():
        with pages.errors_on(form):
            described = descriptions.describe_upload(campaign, **form.cleaned_data)
    template = "recognition/describe.html"
    return page(request, template, "Describe a photo", form=form, described=described)


def _recogniser(campaign: Campaign) -> Recogniser | None:
    return Recogniser.objects.filter(campaign=campaign).defer("arrays", "network").first()
