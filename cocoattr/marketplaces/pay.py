"""Prices, from the target wage and the measured pace, and what work has really cost."""

import math
from dataclasses import dataclass
from decimal import Decimal
from statistics import median
from typing import Any

from django.db.models import F, Sum

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import kinds, pace
from cocoattr.crowd.models import Sitting
from cocoattr.marketplaces import adapters, money
from cocoattr.marketplaces.adapters.base import Adapter
from cocoattr.marketplaces.models import Batch, Payment, Recruitment, Visit

# Dollars per HIT in Patterson and Hays (2016), before MTurk's fee.
PAPER_PRICES = {"grid": Decimal("0.10"), "economic": Decimal("0.07")}
RECENT_VISITS = 200
FEWEST_VISITS = 3
# Until it is measured: quizzes, reading and unfilled sittings, as a share of the pay for work.
ASSUMED_OVERHEAD = 0.15


def for_time(campaign: Campaign, seconds: float) -> int:
    """Cents for so much time at the target wage, rounded in the worker's favour."""
    return math.ceil(campaign.hourly_wage * round(seconds * 1000) / 36_000)


def for_a_quiz_try(campaign: Campaign) -> int:
    if not campaign.quiz:
        return 0
    return for_time(campaign, pace.seconds(campaign, kinds.quiz().name))


def lengths(usual: int, page_seconds: float) -> list[int]:
    """Minutes that a sitting may last, longest first.

    Shorter ones finish off a round without paying for minutes that have no work. Each holds a few
    pages, since a sitting ends on a whole page and its pay would otherwise be far off the wage.
    """
    full = max(usual, math.ceil(page_seconds / 60))
    shorter = {math.ceil(full / 2), math.ceil(full / 5)}
    return sorted({full, *(m for m in shorter if m * 60 >= 2.5 * page_seconds)}, reverse=True)


def new_batch(recruitment: Recruitment, minutes: int) -> Batch:
    """An unsaved batch with no places. Its fee is an upper bound until the marketplace quotes."""
    campaign = recruitment.campaign
    batch = Batch(
        campaign=campaign,
        endpoint=recruitment.endpoint.url,
        real_money=recruitment.real_money,
        currency=recruitment.currency,
        minutes=minutes,
        cents=for_time(campaign, minutes * 60),
        quiz_cents=for_a_quiz_try(campaign),
        quiz_tries=campaign.quiz_attempts,
        passers_only=recruitment.passers_only,
        places=0,
    )
    set_fees(adapters.of(recruitment), batch)
    return batch


def set_fees(adapter: Adapter, batch: Batch) -> None:
    all_tries = batch.quiz_cents * batch.quiz_tries
    batch.fee_cents = adapter.most_fee(batch.cents)
    batch.quiz_reserve = all_tries and all_tries + adapter.most_fee(all_tries)


@dataclass(frozen=True)
class Price:
    kind: str
    seconds: float
    measured: bool
    pay: Decimal
    paper_pay: Decimal | None
    paper_hourly: Decimal | None


def prices(campaign: Campaign) -> list[Price]:
    """What a page of each kind earns here, beside the paper's price at the same pace."""
    rows = []
    for kind in kinds.registry:
        seconds, paper = pace.seconds(campaign, kind), PAPER_PRICES.get(kind)
        hourly = paper and money.amount(round(float(paper) * 360_000 / seconds))
        known = pace.measured(campaign, kind) is not None
        ours = money.amount(for_time(campaign, seconds))
        rows.append(Price(kind, seconds, known, ours, paper, hourly))
    return rows


@dataclass(frozen=True)
class Measured:
    sittings: int
    quiz_takers: int
    quiz_failures: int
    reading_seconds: float
    work_seconds: float
    cost: Decimal
    cost_per_work_hour: Decimal | None


def reading_seconds(campaign: Campaign) -> float:
    """Median time of a visit spent off the pages: on the consent, and on the way back."""
    timed = Visit.objects.filter(batch__campaign=campaign, reading_seconds__isnull=False)
    times: list[Any] = list(
        timed.order_by("-id").values_list("reading_seconds", flat=True)[:RECENT_VISITS]
    )
    return median(times) if len(times) >= FEWEST_VISITS else 0


def measured(campaign: Campaign) -> Measured:
    """What recent paid visits cost, all in, and how much work they brought."""
    over = Visit.objects.filter(batch__campaign=campaign, sitting__status=Sitting.Status.CONFIRMED)
    over = over.exclude(state=Visit.State.HERE).select_related("sitting")
    visits = list(over.order_by("-id")[:RECENT_VISITS])
    sittings = [visit.sitting for visit in visits if visit.sitting]
    payments = Payment.objects.filter(visit__in=visits).exclude(state=Payment.State.UNPAID)
    cents = payments.aggregate(total=Sum(F("cents") + F("fee_cents"), default=0))["total"]
    work = sum(sitting.expected_seconds for sitting in sittings)
    return Measured(
        sittings=len(sittings),
        quiz_takers=len({sitting.worker_id for sitting in sittings if sitting.quiz_pages}),
        quiz_failures=sum(sitting.end == Sitting.End.FAILED_QUIZ for sitting in sittings),
        reading_seconds=reading_seconds(campaign),
        work_seconds=work,
        cost=money.amount(cents),
        cost_per_work_hour=money.amount(round(cents * 3600 / work)) if work else None,
    )


def cost_per_second(campaign: Campaign) -> float:
    """The whole price of a second of expected work: wage, fees, quizzes, reading and lulls."""
    wage = float(campaign.hourly_wage) / 3600
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        return wage
    with_fees = wage * (1 + adapters.of(Recruitment.of(campaign)).fee_rate)
    so_far = measured(campaign)
    if so_far.sittings >= FEWEST_VISITS and so_far.cost_per_work_hour:
        # Never below the plain price, which also follows a change of wage at once.
        return max(with_fees, float(so_far.cost_per_work_hour) / 3600)
    return with_fees * (1 + ASSUMED_OVERHEAD)
