"""A campaign at a glance: how far it is, what it costs, how good it is and what it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal

from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces import budget
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import needs, snapshots
from cocoattr.pipeline.activity import Activity, Period
from cocoattr.pipeline.needs import Need, Step
from cocoattr.pipeline.prospects import Prospects
from discovery.kind import Comparison
from economic.estimates import Report
from economic.models import KIND
from exhaustive.kind import Grid

Stage = Campaign.Stage
# Each stage's title, and its kind of HIT.
STAGES = {
    Stage.DISCOVERY: ("Discovery", Comparison.name),
    Stage.EXHAUSTIVE: ("Exhaustive seed", Grid.name),
    Stage.ECONOMIC: ("Economic", KIND),
}
LONGEST_PROJECTION = timedelta(days=3650)


@dataclass(frozen=True)
class StageProgress:
    stage: str
    title: str
    status: Literal["done", "current", "to come", "skipped"]
    pages_done: int
    pages_waiting: int
    share: float


@dataclass(frozen=True)
class Alternative:
    """What the whole campaign costs one way. Other ways are forecasts at this campaign's prices."""

    strategy: str
    title: str
    cost: Decimal
    # The share of that cost which this campaign saves. Negative if it costs more.
    saving: float | None


@dataclass(frozen=True)
class Overview:
    state: str
    stage: str
    simulated: bool
    recruiting: str
    # Counts and statistics are a few seconds old, or some minutes on a very large campaign.
    counted: datetime | None
    stages: list[StageProgress]
    objects: int
    seed_objects: int
    votes: int
    yes_labels: int
    no_labels: int
    kappa: float | None
    money: budget.Position
    budget_used: float | None
    projected_cost: Decimal
    seconds_to_go: float
    projected_finish: datetime | None
    costs: list[Alternative]
    costs_basis: str
    recall: Report | None
    notices: list[str]
    needs: list[Need]
    checklist: list[Step]
    period_minutes: int
    history: list[Period]


@dataclass(frozen=True)
class Glance:
    campaign: Campaign
    objects: int | None  # None until they are first counted.
    pages: int
    spent: Decimal


def glances(campaigns: Sequence[Campaign]) -> list[Glance]:
    activities = snapshots.ACTIVITY.of_many(campaigns)
    return [
        Glance(campaign, it.objects if it.taken else None, sum(it.done.values()), it.spent)
        for campaign, it in zip(campaigns, activities, strict=True)
    ]


def of(campaign: Campaign) -> Overview:
    activity, labels = snapshots.ACTIVITY.read(campaign), snapshots.LABELS.read(campaign)
    prospects, money = snapshots.PROSPECTS.read_current(campaign), budget.position(campaign)
    ahead = prospects.outlook
    projected = money.spent + ahead.cost_to_go
    return Overview(
        state=campaign.state,
        stage=campaign.stage,
        simulated=campaign.simulated,
        recruiting=Recruitment.of(campaign).phase,
        counted=activity.taken,
        stages=_stages(campaign, activity, ahead.slots_to_go),
        objects=activity.objects,
        seed_objects=activity.seed,
        votes=labels.votes,
        yes_labels=labels.yes,
        no_labels=labels.no,
        kappa=labels.kappa,
        money=money,
        budget_used=_budget_used(money),
        projected_cost=projected,
        seconds_to_go=ahead.seconds_to_go,
        projected_finish=_finish(campaign, activity, ahead.seconds_to_go),
        costs=_alternatives(campaign, prospects, projected),
        costs_basis=prospects.forecast.basis,
        recall=ahead.recall,
        notices=ahead.notices,
        needs=needs.of(campaign, activity, labels, ahead),
        checklist=[] if campaign.started else needs.checklist(campaign),
        period_minutes=activity.period_minutes,
        history=activity.history,
    )


def _stages(campaign: Campaign, activity: Activity, slots_to_go: float) -> list[StageProgress]:
    now = Stage.values.index(campaign.stage) if campaign.started else -1
    found = []
    for place, (stage, (title, kind)) in enumerate(STAGES.items()):
        done, waiting = activity.done.get(kind, 0), activity.to_do.get(kind, 0)
        # The planner posts a round at a time, so the pool holds only a part of what is to come.
        left = max(waiting, slots_to_go / campaign.page_size * (stage == Stage.ECONOMIC))
        if place == now:
            share = min(done / max(done + left, 1), 0.99)
            found.append(StageProgress(stage, title, "current", done, waiting, share))
        elif place < now and done:
            found.append(StageProgress(stage, title, "done", done, waiting, 1))
        elif place < now or (stage == Stage.ECONOMIC and campaign.strategy == "exhaustive"):
            found.append(StageProgress(stage, title, "skipped", done, waiting, 0))
        else:
            found.append(StageProgress(stage, title, "to come", done, waiting, 0))
    return found


def _budget_used(money: budget.Position) -> float | None:
    limits = [(float(money.spent), money.budget), (money.hours, money.budget_hours)]
    return max((used / float(limit) for used, limit in limits if limit), default=None)


def _finish(campaign: Campaign, activity: Activity, seconds_to_go: float) -> datetime | None:
    if campaign.state != Campaign.State.RUNNING or campaign.stage == Stage.DONE:
        return None
    if not 0 < seconds_to_go < activity.throughput * LONGEST_PROJECTION.total_seconds():
        return None
    return timezone.now() + timedelta(seconds=seconds_to_go / activity.throughput)


def _alternatives(
    campaign: Campaign, prospects: Prospects, projected: Decimal
) -> list[Alternative]:
    title = "This campaign"
    if shortfall := prospects.outlook.shortfall:
        # Stopping short of the target is no saving.
        title, projected = "This campaign, if taken to its target", shortfall.budget_needed
    others = [
        Alternative(row.strategy, row.label, row.cost, float(1 - projected / row.cost))
        for row in prospects.forecast.rows
        if row.strategy != Campaign.Strategy.LEARNED and row.cost
    ]
    ours = Alternative(campaign.strategy, title, projected, None)
    return [ours, *reversed(others)] if others and projected else []
