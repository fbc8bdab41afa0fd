"""Workers, their review, and their reports."""

from django import forms
from django.contrib import messages
from django.db.models import Case, When
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import reports as crowd_reports
from cocoattr.crowd import workers as crowd_workers
from cocoattr.dashboard import paging
from cocoattr.dashboard.pages import (
    Request,
    back,
    campaign_view,
    chosen,
    cleaned,
    go,
    page,
    show_link,
)
from cocoattr.marketplaces import team
from cocoattr.pipeline import disputes, lifecycle, snapshots, worker_figures

DECISIONS = {
    "trust": (crowd_workers.trust, "{} is trusted, and now a yardstick for others."),
    "discard": (crowd_workers.discard, "The votes of {} are set aside, and will be asked again."),
    "restore": (crowd_workers.restore, "{} is an ordinary worker, and their votes count."),
    "revoke": (crowd_workers.revoke, "The link of {} no longer works. Their votes stay."),
    "renew": (team.renew, "{} has a new link. Older ones no longer work."),
}


class Invitation(forms.Form):
    name = forms.CharField()


class FewerVotes(forms.Form):
    votes_needed = forms.IntegerField()


class Search(forms.Form):
    search = forms.CharField(required=False)


@campaign_view
def workers(request: Request, campaign: Campaign) -> HttpResponseBase:
    if request.method == "POST":
        new = team.invite(campaign, cleaned(Invitation(request.POST))["name"], request.user)
        show_link(request, f"Send {new} this link. It is theirs alone.", team.link(new))
        return go(campaign, "workers")
    found = worker_figures.named(campaign.workers.all(), cleaned(Search(request.GET))["search"])
    rows = paging.in_order(request, found.order_by(Case(When(flag="", then=1), default=0), "id"))
    figures = worker_figures.of(campaign, rows.items)
    return page(
        request,
        "workers.html",
        "Workers",
        rows=rows,
        workers=[(worker, figures[worker.pk]) for worker in rows.items],
        short=snapshots.ACTIVITY.read(campaign).short_of_people,
    )


@campaign_view
@require_POST
def make_do(request: Request, campaign: Campaign) -> HttpResponseBase:
    """Two ways on when the team lacks a person. The third is to invite one."""
    if chosen(request, {"decide": True, "fewer_votes": False}):
        link = lifecycle.decide_myself(campaign, request.user)
        show_link(request, "Open this link to settle the questions that are still open.", link)
    else:
        votes = cleaned(FewerVotes(request.POST))["votes_needed"]
        lifecycle.configure(campaign, request.user, votes_needed=votes)
        messages.success(request, f"Votes needed for each question: {votes}.")
    return go(campaign, "workers")


@campaign_view
def worker(request: Request, campaign: Campaign, worker_id: int) -> HttpResponseBase:
    found = get_object_or_404(campaign.workers, pk=worker_id)
    if request.method == "POST":
        decide, outcome = chosen(request, DECISIONS)
        decide(found, request.user)
        messages.success(request, outcome.format(found))
        return go(campaign, "worker", worker_id)
    return page(
        request,
        "worker.html",
        str(found),
        worker=found,
        figures=worker_figures.of(campaign, [found])[worker_id],
        disputes=disputes.of(found),
        link=worker_figures.link(found) if request.is_owner else "",
    )


@campaign_view
def reports(request: Request, campaign: Campaign) -> HttpResponseBase:
    resolved = "resolved" in request.GET
    found = campaign.reports.filter(resolved=resolved)
    rows = paging.newest_first(request, found.select_related("worker", "object__image"))
    return page(request, "reports.html", "Reports", rows=rows, resolved=resolved)


@campaign_view
@require_POST
def report(request: Request, campaign: Campaign, report_id: int) -> HttpResponseBase:
    found = get_object_or_404(campaign.reports, pk=report_id)
    decisions = {"dismiss": crowd_reports.dismiss, "withdraw": crowd_reports.withdraw_image}
    chosen(request, decisions)(found, request.user)
    return back(request)
