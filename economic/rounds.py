"""One round: read every object's record, let the planner choose, and post the pages once."""

from dataclasses import replace

import numpy as np
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from cocoattr.algorithms.planning import Round
from cocoattr.algorithms.votes import Array
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits
from cocoattr.crowd.slots import Why
from economic import blocks, estimates, pages, spending
from economic.models import KIND, Plan, Policy
from economic.rules import Rules, digest

DECISION = [
    *("version", "round", "state", "aims", "as_of", "decided", "finished", "places", "slots"),
    *("slots_to_go", "limited", "objects_in_all", "covered", "estimate"),
]
ENDINGS: dict[str, str] = {
    Plan.Finished.BUDGET: "The budget ran out before the target recall. Raise it to go on.",
    Plan.Finished.EXHAUSTED: (
        "No further question would bring the targets closer. More workers or a larger seed may."
    ),
}


def askable_ids(campaign: Campaign) -> Array:
    return np.array(hits.askable(campaign).values_list("id", flat=True), np.int64)


def situation(campaign: Campaign, scorer: blocks.Scorer, askable: Array, left: int | None) -> str:
    """Changes whenever the planner might decide differently."""
    return digest(
        scorer.key,
        scorer.rules.for_pages,
        campaign.blocks.aggregate(Sum("version")),
        (len(askable), int(askable.sum())),
        hits.unfinished(campaign, KIND),
        left,
    )


def decide(campaign: Campaign, scorer: blocks.Scorer, plan: Plan, *, buy: bool) -> bool:
    """Plan a round, or without `buy` only update the estimate. False if it came too late to count.

    The order of the reads matters: an object that is on no unfinished HIT, and then has no news,
    has all its votes in the record that is read after that.
    """
    askable, left = askable_ids(campaign), spending.slots_left(campaign)
    as_of = situation(campaign, scorer, askable, left)
    rules, pending = scorer.rules, pages.pending_slots(campaign)
    news = np.array(blocks.with_news(campaign).values_list("pk", flat=True), np.int64)
    if (contents := blocks.read(campaign, scorer)) is None:
        return False
    spare = pending["why"] == Why.GOLD
    busy = np.concatenate([pending["object"][~spare], news])
    keep = np.isin(contents.records["id"], askable)
    records = contents.records if keep.all() else contents.records.compress(keep)
    plan.objects_in_all = len(records)

    plan.slots = spending.slots_posted(campaign)
    chosen = _choose(campaign, scorer, plan, records, busy, left)
    plan.limited = left is not None and chosen.slots_to_go >= 0.9 * left - campaign.page_size
    made: list[pages.Made] = []
    if buy or chosen.finished:
        gold = contents.gold
        usable = np.isin(gold["object"], askable) & ~np.isin(gold["object"], news)
        out = blocks.question(pending["object"], pending["attribute"])
        usable &= ~np.isin(blocks.question(gold["object"], gold["attribute"]), out[~spare])
        gold = gold.compress(usable)
        made = pages.make(campaign, rules, chosen.pages, contents, gold, out[spare], plan.round + 1)
        plan.state, plan.as_of = chosen.state, "" if made else as_of
    places = sum(hit.places for hit in made)
    if made:
        plan.round, plan.places, plan.aims = plan.round + 1, places, rules.for_pages
        plan.slots += places * rules.settings.page_size
    was_finished = plan.finished
    plan.finished = "" if len(busy) else chosen.finished or ""
    plan.slots_to_go = max(chosen.slots_to_go - places * rules.settings.page_size, 0)
    plan.estimate = estimates.overall(chosen.estimate)
    plan.decided, plan.version = timezone.now(), plan.version + 1
    return _store(campaign, rules, plan, made, announce=plan.finished != was_finished)


def _choose(
    campaign: Campaign,
    scorer: blocks.Scorer,
    plan: Plan,
    records: Array,
    busy: Array,
    left: int | None,
) -> Round:
    """The planner's round, on all objects or on as many as the budget takes to the target."""

    def on(count: int | None, slots_left: int | None) -> Round:
        some = records
        if count is not None and count < len(records):
            some = records[np.sort(spending.in_turn(campaign, records["id"])[:count])]
        if not len(some):
            return Round([], plan.state, Plan.Finished.TARGET)
        waiting = np.isin(some["id"], busy)
        return scorer.planner.choose(some, scorer.rules.settings, plan.state, waiting, slots_left)

    if left is None or scorer.rules.shortfall == Policy.Shortfall.THIN or not len(records):
        plan.covered = None
        return on(None, left)
    # A wave sized for a budget that has since been raised would buy pages that are mostly padding.
    raised = plan.finished == Plan.Finished.BUDGET and spending.buys_a_wave(
        left, campaign.page_size
    )
    if plan.covered is None or raised:
        whole = on(None, None)
        if whole.finished:
            return whole
        wave = spending.first_wave(len(records), whole.slots_to_go, left)
        plan.covered = min((plan.covered or 0) + wave, len(records))
    chosen = on(plan.covered, left)
    if chosen.finished and chosen.finished != Plan.Finished.BUDGET:
        more = spending.next_wave(len(records), plan.covered, plan.slots, left, campaign.page_size)
        if more > plan.covered:
            plan.covered = more
            return on(more, left)
        if plan.covered < len(records):
            return replace(chosen, finished=Plan.Finished.BUDGET)
    return chosen


@transaction.atomic
def _store(
    campaign: Campaign, rules: Rules, plan: Plan, made: list[pages.Made], announce: bool
) -> bool:
    """Pages and the planner's memory of them are stored together, by one process, or not at all."""
    latest = Campaign.objects.select_for_update(no_key=True).get(pk=campaign.pk)
    mine = Plan.objects.filter(pk=plan.pk, version=plan.version - 1)
    if Rules.of(latest) != rules or not mine.update(**{n: getattr(plan, n) for n in DECISION}):
        return False
    pages.post(campaign, plan.round, made)
    if announce and plan.finished in ENDINGS:
        campaign.log(ENDINGS[plan.finished])
    return True
