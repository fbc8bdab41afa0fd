"""The forecast, the confirmation of a launch, and afterwards the pilot and the budget's choices."""

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.views.decorators.http import require_POST

from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import charts
from cocoattr.dashboard.pages import Request, back, campaign_view, cleaned, go, page
from cocoattr.jobs.models import UNFINISHED
from cocoattr.marketplaces import pay, recruiting
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import changes, forecast, lifecycle, outlook, snapshots


class Confirmation(forms.Form):
    real_money = forms.BooleanField(required=False)
    discover = forms.BooleanField(required=False)
    # As the page showed them.
    budget = forms.DecimalField(required=False)
    budget_hours = forms.DecimalField(required=False)
    currency = forms.CharField(required=False)


class Target(forms.Form):
    target_recall = forms.FloatField()


class BudgetChoice(forms.Form):
    shortfall = forms.CharField()


@campaign_view
def launch(request: Request, campaign: Campaign) -> HttpResponseBase:
    if request.method == "POST":
        agreed = cleaned(Confirmation(request.POST))
        lifecycle.launch(campaign, request.user, discover=agreed.pop("discover") or None, **agreed)
        messages.success(request, "Launched.")
        return go(campaign, "overview")
    recruitment, ahead = Recruitment.of(campaign), snapshots.PROSPECTS.read_current(campaign)
    is_draft = recruitment.phase == Recruitment.Phase.DRAFT
    target = (
        cleaned(Target(request.GET))["target_recall"] if "target_recall" in request.GET else None
    )
    simulating = campaign.jobs.filter(name__startswith=forecast.__name__)
    return page(
        request,
        "launch.html",
        "Launch" if is_draft else "Launch and forecast",
        # It shows the account's balance, and calls the marketplace.
        review=is_draft and request.is_owner and lifecycle.review_launch(campaign),
        recruitment=recruitment,
        problems=recruiting.problems(campaign),
        measured=recruitment.url and pay.measured(campaign),
        batches=campaign.batches.filter(settled=False).order_by("-id")[:20],
        forecast=ahead.forecast,
        prices=recruitment.url and pay.prices(campaign),
        plot=charts.plot(ahead.forecast),
        can_simulate=forecast.can_simulate(campaign),
        jobs=[job for job in simulating[:1] if job.state in UNFINISHED or job.error],
        outlook=ahead.outlook,
        target=target,
        quote=target is not None and changes.quote_target(campaign, target),
    )


@campaign_view
@require_POST
def simulate(request: Request, campaign: Campaign) -> HttpResponseBase:
    forecast.start(campaign)
    return back(request)


@campaign_view
@require_POST
def aim(request: Request, campaign: Campaign) -> HttpResponseBase:
    """Set the target recall, or what to do when the budget falls short of it."""
    if "shortfall" in request.POST:
        outlook.configure(campaign, request.user, **cleaned(BudgetChoice(request.POST)))
    else:
        lifecycle.configure(campaign, request.user, **cleaned(Target(request.POST)))
    messages.success(request, "Saved.")
    return go(campaign, "launch")
