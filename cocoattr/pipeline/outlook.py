"""What is still to be bought, whether the budget covers it, and the researcher's say in that."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from django.db import transaction

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, pace
from cocoattr.marketplaces import budget
from cocoattr.pipeline import edits, forecast
from cocoattr.pipeline.forecast_costs import Prices, Work
from economic import estimates, rounds
from economic.models import KIND, Plan, Policy
from exhaustive.kind import Grid

Stage = Campaign.Stage


@dataclass(frozen=True)
class Shortfall:
    """The budget is too small for the target. The two ways on, and what would be enough."""

    chosen: str
    # Objects outside the seed, and how many of them the budget takes to the target.
    objects: int
    objects_at_target: int
    recall_if_thin: float | None
    budget_needed: Decimal
    hours_needed: float


@dataclass(frozen=True)
class Outlook:
    round: int
    finished: str
    recall: estimates.Report | None
    # What the campaign will go on to buy, which a short budget limits.
    slots_to_go: int
    seconds_to_go: float
    cost_to_go: Decimal
    currency: str
    notices: list[str]
    shortfall: Shortfall | None


@dataclass(frozen=True)
class Needs:
    """What stands between the campaign and its target, whatever the budget."""

    grids: Work
    objects: int  # Outside the seed.
    slots_each: float
    slots_bought: float
    advice: str = ""

    @property
    def slots(self) -> float:
        return max(self.objects * self.slots_each - self.slots_bought, 0)


def needs(campaign: Campaign, prices: Prices, target: float | None = None) -> Needs:
    """From the planner's own figures once it has some, and until then from the forecast."""
    plan, target = Plan.of(campaign), target or campaign.target_recall
    bought = max(plan.slots - hits.free_places(campaign, KIND) * campaign.page_size, 0)
    planned = campaign.stage in (Stage.ECONOMIC, Stage.DONE) and campaign.strategy != "exhaustive"
    if planned and (each := _planned_slots(campaign, plan, target)) is not None:
        return Needs(Work(), plan.objects_in_all, each, bought)

    scale = replace(forecast.scale_of(campaign), target=target)
    trials = forecast.stored_trials(campaign)
    each, _ = forecast.per_object(campaign.strategy, scale, prices.votes, trials)
    in_seed = scale.objects if campaign.strategy == "exhaustive" else scale.seed
    if campaign.stage in (Stage.ECONOMIC, Stage.DONE):
        return Needs(Work(), scale.objects - in_seed, each, bought)
    posted = campaign.sheets.filter(seed=True, object__in=hits.askable(campaign).values("id"))
    grids = prices.grids(max(in_seed - posted.count(), 0), scale.attributes)
    seconds = hits.free_places(campaign, Grid.name) * pace.seconds(campaign, Grid.name)
    grids += prices.grid * (seconds / prices.grid.seconds)
    advice = forecast.compare(scale, prices, trials, campaign.strategy).advice
    return Needs(grids, scale.objects - in_seed, each, bought, advice)


def _planned_slots(campaign: Campaign, plan: Plan, target: float) -> float | None:
    """Slots per object for the target, judging by the campaign so far. None if it cannot tell."""
    if not plan.slots or not plan.objects_in_all:
        return None
    covered, reached = min(plan.covered or math.inf, plan.objects_in_all), campaign.target_recall
    learned = campaign.strategy == Campaign.Strategy.LEARNED
    if learned and plan.limited:
        # The planner's own count of slots to go stops at the budget.
        if not plan.estimate or plan.slots < 3 * plan.slots_to_go:
            return None
        return plan.slots / covered * _more(plan.estimate["recall"], target)
    if learned and plan.finished and plan.estimate:
        reached = max(plan.estimate["recall"], reached)
    more = 1 if campaign.questions and not learned else _more(reached, target)
    return (plan.slots + plan.slots_to_go) / covered * more


def _more(recall: float, target: float) -> float:
    return max(forecast.effort(target) / forecast.effort(recall), 1)


def outlook(campaign: Campaign) -> Outlook:
    prices, plan, report = Prices.of(campaign), Plan.of(campaign), estimates.report(campaign)
    needed, left = needs(campaign, prices), budget.seconds_left(campaign)
    done = campaign.stage == Stage.DONE
    finished = plan.finished if done else ""
    work, shortfall = needed.grids + prices.slot * needed.slots, None
    short = finished == Plan.Finished.BUDGET if done else left is not None and work.seconds > left
    notices = [needed.advice] if needed.advice else []
    if short and needed.objects:
        shortfall = _shortfall(campaign, needed, prices, left or 0, work)
    if finished in rounds.ENDINGS:
        notices.append(rounds.ENDINGS[finished])
    elif shortfall:
        notices.append(
            "The budget looks too small for the target recall: it would take about "
            f"{shortfall.budget_needed:,.0f} {campaign.currency} ({shortfall.hours_needed:,.0f} "
            f"hours). As it is, it buys {shortfall.objects_at_target:,} of {shortfall.objects:,} "
            "objects at the target, or all of them more thinly. Chosen now: "
            f"{Policy.Shortfall(shortfall.chosen).label.lower()}."
        )
    elif short:
        notices.append("The budget looks too small to ask everything. Work will stop when it ends.")
    share = 0 if done else (left or 0) / work.seconds if short else 1
    work *= share
    return Outlook(
        plan.round,
        finished,
        report,
        round(needed.slots * share),
        work.seconds,
        work.amount,
        campaign.currency,
        notices,
        shortfall,
    )


def _shortfall(
    campaign: Campaign, needed: Needs, prices: Prices, seconds: float, work: Work
) -> Shortfall:
    plan = Plan.of(campaign)
    more = max(seconds - needed.grids.seconds, 0) / prices.slot.seconds
    share = min((needed.slots_bought + more) / max(needed.objects * needed.slots_each, 1), 1)
    thin = round(1 - (1 - campaign.target_recall) ** share, 2)
    at_target = int(share * needed.objects)
    if plan.covered is None and needed.slots:
        # What was spread over all objects cannot be gathered back onto a few.
        at_target = int(min(more / needed.slots, 1) * needed.objects)
    spent = budget.position(campaign)
    reserve = 1 / (1 - float(spent.reserve / campaign.budget)) if campaign.budget else 1
    return Shortfall(
        chosen=Policy.of(campaign).shortfall,
        objects=needed.objects,
        objects_at_target=at_target,
        recall_if_thin=thin,
        budget_needed=Decimal(math.ceil((float(spent.spent) + work.cost) * reserve)),
        hours_needed=math.ceil(spent.hours + work.hours),
    )


@transaction.atomic
def configure(campaign: Campaign, user: Any = None, **choices: Any) -> None:
    """Change any of `Policy.EDITABLE`. The stage follows at its next tick."""
    policy = Policy.of(campaign)
    edits.save(campaign, policy, edits.assign(policy, Policy.EDITABLE, choices), user)
