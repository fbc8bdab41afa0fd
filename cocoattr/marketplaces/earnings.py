"""What workers really earned per hour, topping it up to the target, and a team's payroll."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from statistics import median
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import Count, Sum

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd.models import Assignment, Sitting, Worker
from cocoattr.jobs import queue
from cocoattr.jobs.models import Job
from cocoattr.marketplaces import adapters, budget, money, owing, pay
from cocoattr.marketplaces.models import UNSETTLED, Payment, Recruitment, Visit

PAYROLL_HEADER = ("name", "pages", "hours", "hourly_wage", "amount", "currency")
# A top-up covers time up to this multiple of what was paid for, so idling earns little.
MOST_TOP_UP = 2
# Below this, the fee would be out of proportion.
LEAST_TOP_UP = 5


@dataclass(frozen=True)
class Earning:
    worker: Worker
    hours: float
    paid: Decimal
    owed: Decimal
    hourly: Decimal | None
    shortfall: Decimal


@dataclass(frozen=True)
class Report:
    currency: str
    target: Decimal
    median_hourly: Decimal | None
    shortfall: Decimal
    top_up_cost: Decimal
    rows: list[Earning]


def _team_rows(campaign: Campaign) -> Iterator[Earning]:
    nothing = money.amount(0)
    for worker in campaign.workers.filter(pages__gt=0):
        owed = money.amount(pay.for_time(campaign, worker.seconds))
        yield Earning(worker, worker.seconds / 3600, nothing, owed, campaign.hourly_wage, nothing)


def _paid_rows(campaign: Campaign) -> Iterator[Earning]:
    over = Visit.objects.filter(batch__campaign=campaign, sitting__status=Sitting.Status.CONFIRMED)
    # A visit that is undecided or was refused is no ground for a top-up.
    disputed = campaign.payments.filter(
        purpose="reward", state__in=["review", "refusing", "unpaid"]
    )
    over = over.exclude(state=Visit.State.HERE).exclude(
        state=Visit.State.SUBMITTED, pk__in=disputed.values("visit")
    )
    parts = ("sitting__seconds", "sitting__quiz_seconds", "reading_seconds")
    times = over.values_list("worker").annotate(*(Sum(part) for part in parts)).order_by()
    seconds = {worker: sum(filter(None, sums)) for worker, *sums in times}
    paid: dict[int, int] = defaultdict(int)
    owed: dict[int, int] = defaultdict(int)
    topped_up: dict[int, int] = defaultdict(int)
    counted = campaign.payments.filter(state__in=(*UNSETTLED, "paid")).exclude(pk__in=disputed)
    sums = counted.values_list("worker", "state", "purpose").annotate(Sum("cents")).order_by()
    for worker_id, state, purpose, cents in sums:
        (paid if state == Payment.State.PAID else owed)[worker_id] += cents
        topped_up[worker_id] += cents * (purpose == Payment.Purpose.TOP_UP)
    for worker in campaign.workers.all():
        time, earned = seconds.get(worker.pk, 0), paid[worker.pk] + owed[worker.pk]
        if earned:
            fair = min(pay.for_time(campaign, time), MOST_TOP_UP * (earned - topped_up[worker.pk]))
            short = fair - earned if fair - earned >= LEAST_TOP_UP else 0
            hourly = money.amount(round(earned * 3600 / time)) if time >= 1 else None
            amounts = money.amount(paid[worker.pk]), money.amount(owed[worker.pk])
            yield Earning(worker, time / 3600, *amounts, hourly, money.amount(short))


def report(campaign: Campaign) -> Report:
    """Each worker's time, the quiz and reading included, against all that they get for it."""
    is_team = campaign.marketplace == Campaign.Marketplace.TEAM
    rows = list(_team_rows(campaign) if is_team else _paid_rows(campaign))
    adapter = adapters.of(Recruitment.of(campaign))
    shortfalls = [money.to_cents(row.shortfall) for row in rows if row.shortfall]
    rates = [row.hourly for row in rows if row.hourly is not None]
    return Report(
        currency=campaign.currency,
        target=campaign.hourly_wage,
        median_hourly=round(median(rates), 2) if rates else None,
        shortfall=money.amount(sum(shortfalls)),
        top_up_cost=money.amount(sum(cents + adapter.most_fee(cents) for cents in shortfalls)),
        rows=rows,
    )


def start_top_up(campaign: Campaign, user: Any) -> Job:
    """`top_up` in the background, since it reads every visit and pays every worker."""
    asked = {"user": user.pk, "wage": str(campaign.hourly_wage)}
    return queue.enqueue(run_top_up, campaign, title="Top pay up", **asked)


@queue.job(long=False)
def run_top_up(campaign: Campaign, user: int, wage: str) -> dict[str, str]:
    if campaign.hourly_wage != Decimal(wage):
        raise UserError("The target wage changed after this top-up was asked for. Ask again.")
    amount = top_up(campaign, get_user_model().objects.filter(pk=user).first())
    return {"amount": str(amount), "currency": campaign.currency}


def top_up(campaign: Campaign, user: Any = None) -> Decimal:
    """Queue the bonuses that bring everyone to the target wage. Asking twice pays once."""
    Recruitment.of(campaign)
    with transaction.atomic():
        recruitment = Recruitment.lock(campaign)
        now, room = report(recruitment.campaign), budget.room(recruitment)
        left = max(0, room.spare - room.held)  # Those still unpaid come first.
        if not now.shortfall:
            return now.shortfall
        if money.to_cents(now.top_up_cost) > left:
            raise UserError(
                f"The top-up costs {now.top_up_cost} {now.currency} with fees, and the budget has "
                f"{money.amount(left)} left. Raise the budget, then try again."
            )
        adapter = adapters.of(recruitment)
        for row in (row for row in now.rows if row.shortfall):
            confirmed = row.worker.visits.filter(sitting__status=Sitting.Status.CONFIRMED)
            visit = confirmed.exclude(state=Visit.State.HERE).latest("id")
            cents, number = money.to_cents(row.shortfall), row.worker.payments.count()
            owing.payment(adapter, visit, Payment.Purpose.TOP_UP, cents, number=number).save()
        campaign.log(f"Topped pay up by {now.shortfall} {now.currency}", user)
        queue.wake(campaign)
    return now.shortfall


def payroll_rows(
    campaign: Campaign, since: date | None = None, until: date | None = None
) -> Iterator[tuple[Any, ...]]:
    """A row per team member, for pages sent in from `since` to `until`, both days included.

    Work is owed even if its votes were set aside.
    """
    team = campaign.workers.filter(marketplace=Campaign.Marketplace.TEAM)
    pages = Assignment.objects.filter(worker__in=team, submitted__isnull=False)
    if since:
        pages = pages.filter(submitted__date__gte=since)
    if until:
        pages = pages.filter(submitted__date__lte=until)
    people = pages.values_list("worker", "worker__name", "worker__external_id")
    totals = people.annotate(Count("id"), Sum("seconds")).order_by("worker__name", "worker")
    for _, name, external_id, count, seconds in totals:
        owed = money.amount(pay.for_time(campaign, seconds))
        hours = round(seconds / 3600, 3)
        yield name or external_id, count, hours, campaign.hourly_wage, owed, campaign.currency
