"""The budget, the ledger, unsettled payments, wages and payroll."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from django import forms
from django.contrib import messages
from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from cocoattr.base.tables import format_row
from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import paging
from cocoattr.dashboard.pages import Request, campaign_view, chosen, cleaned, go, page
from cocoattr.jobs import queue
from cocoattr.marketplaces import budget, earnings, ledger, pay, settling
from cocoattr.marketplaces.models import Recruitment, Visit
from cocoattr.pipeline import snapshots

CHOICES = {
    "pay": "Pay",
    "refuse": "Refuse",
    "was_paid": "It was paid",
    "send_again": "Send again",
    "compensate": "Compensate",
    "dismiss": "Dismiss",
}


class Decision(forms.Form):
    do = forms.ChoiceField(choices=CHOICES)
    reason = forms.CharField(required=False)


class Period(forms.Form):
    since = forms.DateField(required=False)
    until = forms.DateField(required=False)


@campaign_view
def money(request: Request, campaign: Campaign) -> HttpResponseBase:
    return page(
        request,
        "money.html",
        "Money",
        position=budget.position(campaign),
        recruitment=Recruitment.of(campaign),
        activity=snapshots.ACTIVITY.read(campaign),
        prices=pay.prices(campaign),
        jobs=campaign.jobs.filter(name=queue.name_of(earnings.run_top_up))[:1],
        rows=paging.newest_first(request, campaign.ledger.select_related("worker")),
    )


@campaign_view
@require_POST
def top_up(request: Request, campaign: Campaign) -> HttpResponseBase:
    earnings.start_top_up(campaign, request.user)
    return go(campaign, "money")


@campaign_view
def unsettled(request: Request, campaign: Campaign) -> HttpResponseBase:
    waiting = sorted(settling.unpaid(campaign), key=lambda row: not row.choices)
    rows = paging.in_order(request, waiting)
    return page(request, "unsettled.html", "Unsettled payments", rows=rows, choices=CHOICES)


@campaign_view
@require_POST
def decide(request: Request, campaign: Campaign, payment_id: int) -> HttpResponseBase:
    payment = get_object_or_404(campaign.payments, pk=payment_id)
    decision = cleaned(Decision(request.POST))
    settling.decide(payment, decision["do"], request.user, decision["reason"])
    messages.success(request, f"The payment is now “{payment.get_state_display()}”.")
    return go(campaign, "unsettled")


@campaign_view
@require_POST
def visit(request: Request, campaign: Campaign, visit_id: int) -> HttpResponseBase:
    found = get_object_or_404(Visit, batch__campaign=campaign, pk=visit_id)
    settle = chosen(request, {"compensate": settling.compensate, "dismiss": settling.dismiss})
    if owed := settle(found, request.user):
        messages.success(request, f"{found.worker} will get {owed.amount} {owed.currency}.")
    return go(campaign, "unsettled")


@campaign_view
def ledger_file(request: Request, campaign: Campaign) -> HttpResponseBase:
    return _table("ledger.csv", ledger.HEADER, ledger.rows(campaign))


@campaign_view
def payroll_file(request: Request, campaign: Campaign) -> HttpResponseBase:
    rows = earnings.payroll_rows(campaign, **cleaned(Period(request.GET)))
    return _table("payroll.csv", earnings.PAYROLL_HEADER, rows)


def _table(name: str, header: Sequence[str], rows: Iterable[Any]) -> HttpResponseBase:
    return StreamingHttpResponse(
        map(format_row, chain([header], rows)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
