"""The list of campaigns, and one campaign's overview, log and controls."""

from django import forms
from django.contrib import messages
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import charts, paging
from cocoattr.dashboard.pages import (
    Request,
    back,
    campaign_view,
    chosen,
    errors_on,
    go,
    page,
    posted,
    researcher_view,
)
from cocoattr.marketplaces import recruiting
from cocoattr.pipeline import access, lifecycle, removal
from cocoattr.pipeline import overview as overviews

# Where each need, and each step of the checklist, is seen to: page, button and icon.
PLACES = {
    "tick": ("log", "See the log", "heart_broken"),
    "job": ("log", "See the log", "error"),
    "recruiting": ("launch", "Review", "campaign"),
    "payments": ("unsettled", "Settle", "payments"),
    "budget": ("settings", "Set", "savings"),
    "budget_choice": ("launch", "Choose", "savings"),
    "people": ("workers", "Invite", "group_add"),
    "gold": ("gold", "Make gold", "verified"),
    "quiz": ("gold", "Make gold", "verified"),
    "words": ("words", "Curate", "spellcheck"),
    "discovery": ("words", "Curate", "spellcheck"),
    "flags": ("workers", "Review", "person_alert"),
    "reports": ("reports", "Read", "flag"),
    "objects": ("imports", "Import", "upload"),
    "photos": ("imports", "Find photos", "broken_image"),
    "vocabulary": ("imports", "Import", "sell"),
    "wages": ("money", "Top up", "paid"),
    "definitions": ("attributes", "Define", "help"),
    "launch": ("launch", "Review", "rocket_launch"),
}
CONTROLS = {
    "pause": (lifecycle.pause, "Paused. Pages in hand can still be sent in."),
    "resume": (lifecycle.start, "The campaign is running."),
    "stop_recruiting": (recruiting.stop, "Nobody new is let in. Those at work finish."),
    "resume_recruiting": (recruiting.resume, "Recruiting again."),
    "finish_discovery": (lifecycle.finish_discovery, "Discovery is over. The seed comes next."),
}


class NewCampaign(forms.ModelForm):
    class Meta:
        model = Campaign
        fields = ["name", "marketplace"]
        labels = {"marketplace": "Who labels"}
        help_texts = {"marketplace": "Your own team, by personal link, or a paid crowd."}


@researcher_view
def home(request: Request) -> HttpResponseBase:
    form = posted(request, NewCampaign)
    if form.is_bound:
        access.require_creator(request.user)
    if form.is_valid():
        with errors_on(form):
            return go(lifecycle.create(owner=request.user, **form.cleaned_data), "overview")
    rows = paging.newest_first(request, access.campaigns_of(request.user))
    return page(
        request,
        "home.html",
        "Campaigns",
        rows=rows,
        glances=overviews.glances(rows.items),
        form=form if access.may_create_campaigns(request.user) else None,
    )


@campaign_view
def overview(request: Request, campaign: Campaign) -> HttpResponseBase:
    now = overviews.of(campaign)
    return page(
        request,
        "overview.html",
        "Overview",
        now=now,
        needs=[(need, *PLACES[need.kind]) for need in now.needs],
        steps=[(step, *PLACES[step.kind]) for step in now.checklist],
        next_step=next((s for s in now.checklist if s.required and not s.done), None),
        costs=charts.scaled(now.costs, "cost"),
        history=charts.scaled(now.history, "pages"),
        events=campaign.events.select_related("user")[:5],
    )


@campaign_view
def log(request: Request, campaign: Campaign) -> HttpResponseBase:
    rows = paging.newest_first(request, campaign.events.select_related("user"))
    jobs = campaign.jobs.exclude(title="")[:10]
    return page(request, "log.html", "Log", rows=rows, jobs=jobs)


@campaign_view
@require_POST
def control(request: Request, campaign: Campaign) -> HttpResponseBase:
    act, outcome = chosen(request, CONTROLS)
    act(campaign, request.user)
    messages.success(request, outcome)
    return back(request)


@campaign_view
@require_POST
def delete(request: Request, campaign: Campaign) -> HttpResponseBase:
    removal.delete_draft(campaign)
    messages.success(request, f"Deleted “{campaign}”.")
    return redirect("dashboard:home")
