"""Counts of a campaign's objects, pages and pay, for its snapshot."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Count, Max, Q, Sum
from django.utils import timezone

from cocoattr.catalog import photos
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits
from cocoattr.crowd.models import Assignment
from cocoattr.marketplaces import budget, earnings

PERIODS = 24
PERIOD_MINUTES = (1, 5, 15, 60, 180, 360, 1440, 7 * 1440)
# The pace to come is taken to be that of this much of the recent past.
RECENT = timedelta(days=3)


@dataclass(frozen=True)
class Period:
    start: datetime
    pages: int


@dataclass(frozen=True)
class Pay:
    hours: float
    paid: Decimal
    owed: Decimal
    hourly: Decimal | None
    shortfall: Decimal


@dataclass
class Activity:
    taken: datetime | None = None
    objects: int = 0
    askable: int = 0
    seed: int = 0
    by_category: dict[int, int] = field(default_factory=dict)
    photos: dict[str, int] = field(default_factory=dict)
    photo_problems: list[dict[str, str]] = field(default_factory=list)

    # Assignments by kind of HIT.
    done: dict[str, int] = field(default_factory=dict)
    to_do: dict[str, int] = field(default_factory=dict)
    open_seconds: float = 0
    short_of_people: int = 0
    # Expected seconds of work that the crowd has lately done in a second.
    throughput: float = 0
    period_minutes: int = 0
    history: list[Period] = field(default_factory=list)

    spent: Decimal = Decimal(0)
    median_hourly: Decimal | None = None
    shortfall: Decimal = Decimal(0)
    top_up_cost: Decimal = Decimal(0)
    pay: dict[int, Pay] = field(default_factory=dict)  # By worker id.


def as_of(campaign: Campaign) -> object:
    tables = (campaign.hits, campaign.ledger, campaign.payments)
    return (
        [rows.aggregate(last=Max("id"))["last"] for rows in tables],
        campaign.workers.aggregate(Count("id"), Sum("pages"), Max("last_seen")),
        f"{timezone.now():%F %H}",
    )


def take(campaign: Campaign) -> Activity:
    report = photos.photo_report(campaign)
    found = Activity(
        taken=timezone.now(),
        askable=hits.askable(campaign).count(),
        seed=campaign.sheets.filter(seed=True).count(),
        by_category=dict(campaign.instances.values_list("category").annotate(Count("id"))),
        photos=report["photos"],
        photo_problems=report["photo_problems"],
    )
    found.objects = sum(found.by_category.values())
    if campaign.started:
        _count_work(campaign, campaign.started, found)
        _count_pay(campaign, found)
    return found


def _count_work(campaign: Campaign, started: datetime, found: Activity) -> None:
    counted = campaign.assignments.filter(state=Assignment.State.COUNTED)
    found.done = dict(counted.values_list("kind").annotate(Count("id")))
    found.to_do = dict(hits.waiting(campaign).values_list("kind").annotate(Sum("places")))
    for kind, count in hits.out(campaign).values_list("kind").annotate(Count("id")):
        found.to_do[kind] = found.to_do.get(kind, 0) + count
    found.open_seconds = hits.open_work(campaign).seconds
    found.short_of_people = hits.short_of_people(campaign)

    now = timezone.now()
    since = max(started, now - RECENT)
    work = counted.aggregate(
        last=Max("submitted"), lately=Sum("expected_seconds", filter=Q(submitted__gte=since))
    )
    if work["last"] is None:
        return
    found.throughput = (work["lately"] or 0) / max((now - since).total_seconds(), 1)
    end = work["last"] if campaign.stage == Campaign.Stage.DONE else now
    needed = (end - started).total_seconds() / 60 / (PERIODS - 1)
    found.period_minutes = next((m for m in PERIOD_MINUTES if m >= needed), PERIOD_MINUTES[-1])
    step = timedelta(minutes=found.period_minutes)
    last = end - timedelta(seconds=end.timestamp() % step.total_seconds())
    starts = [last - step * back for back in reversed(range(PERIODS))]
    pages = counted.aggregate(
        **{
            f"period{i}": Count("id", filter=Q(submitted__gte=start, submitted__lt=start + step))
            for i, start in enumerate(starts)
        }
    )
    found.history = [Period(*period) for period in zip(starts, pages.values(), strict=True)]


def _count_pay(campaign: Campaign, found: Activity) -> None:
    report = earnings.report(campaign)
    found.spent, found.median_hourly = budget.position(campaign).spent, report.median_hourly
    found.shortfall, found.top_up_cost = report.shortfall, report.top_up_cost
    found.pay = {
        row.worker.pk: Pay(row.hours, row.paid, row.owed, row.hourly, row.shortfall)
        for row in report.rows
    }
