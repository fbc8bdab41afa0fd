"""Moving the economic stage along: fit, score the blocks with news, then plan one round.

`advance` only looks, and asks for the next job. Each job asks for the one after it; where a killed
process breaks that chain, the next `advance` takes it up again.
"""

from datetime import timedelta
from functools import cache

from django.utils import timezone
from threadpoolctl import ThreadpoolController

from cocoattr.algorithms.workers import Tally
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits
from cocoattr.crowd.models import Sitting
from cocoattr.jobs import queue
from economic import blocks, checks, estimates, fits, rounds, spending
from economic.models import KIND, Plan
from economic.rules import Rules

# The next round is planned when this share of the last is left, so that nobody waits for it.
LOW_WATER = 0.1
# Between rounds, labels and the estimate are brought up to date this often.
REFRESH = timedelta(minutes=2)
PRESENT = timedelta(seconds=30)


def advance(campaign: Campaign) -> bool:
    """Ask for whatever work is due. True once nothing more will be asked and all labels stand."""
    rules, plan = Rules.of(campaign), Plan.of(campaign)
    if plan.aims and plan.aims != rules.for_pages:
        hits.withdraw(campaign, KIND)
        Plan.objects.filter(pk=plan.pk, version=plan.version).update(aims="")
    spending.withdraw_unaffordable(campaign)
    scorer = blocks.Scorer.of(campaign, rules)
    if scorer is None:
        if not hits.askable(campaign).exclude(sheet__seed=True).exists():
            return True
        queue.enqueue(fit, campaign)
        return False
    if any(queue.unfinished(job, campaign).exists() for job in (score, plan_round)):
        return False
    overdue = not plan.decided or plan.decided < timezone.now() - REFRESH
    low = _runs_low(campaign, plan)
    if not (low or overdue):
        return False
    if fits.outdated(campaign, scorer.fit) or fits.outgrown(scorer.fit, plan, rules):
        queue.enqueue(fit, campaign)
        # Workers go on with the old fit, but the stage does not end on it.
        if plan.finished:
            return False
    checks.review(campaign, scorer.planner.track_record)
    scorer = blocks.Scorer.of(campaign, rules) or scorer
    if _score_stale(campaign, scorer):
        return False
    if not low:
        Plan.objects.filter(pk=plan.pk).update(decided=timezone.now())
        return False
    askable, left = rounds.askable_ids(campaign), spending.slots_left(campaign)
    if plan.as_of != rounds.situation(campaign, scorer, askable, left):
        queue.enqueue(plan_round, campaign)
        return False
    return bool(plan.finished)


def relabel(campaign: Campaign) -> None:
    """Bring labels and the estimate up to date with the votes."""
    if scorer := blocks.Scorer.of(campaign, Rules.of(campaign)):
        _score_stale(campaign, scorer)


def _score_stale(campaign: Campaign, scorer: blocks.Scorer) -> bool:
    stale = blocks.want_stale(campaign, scorer.key)
    queue.enqueue_each(score, campaign, "number", stale)
    return bool(stale)


def _runs_low(campaign: Campaign, plan: Plan) -> bool:
    """Whether the pool is nearly empty, or holds nothing for someone who is waiting."""
    few = int(LOW_WATER * plan.places)
    if not hits.waiting(campaign, KIND).values("id")[few : few + 1]:
        return True
    return Sitting.objects.filter(
        worker__campaign=campaign,
        worker__last_seen__gt=timezone.now() - PRESENT,
        idle_since__gt=plan.decided or timezone.now(),
        ended=None,
    ).exists()


@queue.job(long=True)
def fit(campaign: Campaign) -> None:
    if campaign.strategy == Campaign.Strategy.EXHAUSTIVE:
        return
    fits.make(campaign, Rules.of(campaign), checks.tally(campaign, Tally.none()))
    campaign.refresh_from_db()
    if fits.current(campaign, Rules.of(campaign)):
        advance(campaign)


_thread_pools = cache(ThreadpoolController)


@queue.job(long=True)
def score(campaign: Campaign, number: int) -> None:
    if scorer := blocks.Scorer.of(campaign, Rules.of(campaign)):
        # Blocks are scored side by side, a core each. More threads only get in each other's way.
        with _thread_pools().limit(limits=1, user_api="blas"):
            blocks.score(campaign, scorer, number)
        if not campaign.blocks.filter(wanted=True).exists():
            queue.enqueue(plan_round, campaign)


@queue.job(long=True)
def plan_round(campaign: Campaign) -> None:
    plan, scorer = Plan.of(campaign), blocks.Scorer.of(campaign, Rules.of(campaign))
    buy = campaign.state == Campaign.State.RUNNING and _runs_low(campaign, plan)
    if scorer and rounds.decide(campaign, scorer, plan, buy=buy):
        if estimates.due(plan, scorer.rules):
            queue.enqueue(estimate, campaign)
        if plan.finished:
            queue.wake(campaign)


@queue.job(long=True)
def estimate(campaign: Campaign) -> None:
    if scorer := blocks.Scorer.of(campaign, Rules.of(campaign)):
        estimates.per_attribute(campaign, scorer)
