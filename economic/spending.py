"""What the budget still buys, and how many objects it can take to the target."""

import numpy as np

from cocoattr.algorithms.planning import luck
from cocoattr.algorithms.votes import Array
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, pace
from cocoattr.marketplaces import budget
from economic.models import KIND

# Objects are taken up in waves. The first rests on the planner's guess at the cost of an object, so
# it leaves a wide margin; the later ones rest on what the earlier ones cost.
FIRST_WAVE, LATER_WAVES = 0.5, 0.8
FEWEST_PAGES = 20
# The pace is a median, and a mean is longer. What this holds back is spent by the next round.
MARGIN = 0.95


def pages_affordable(campaign: Campaign) -> int | None:
    """Pages that the rest of the budget pays for, those in the pool among them."""
    page = pace.seconds(campaign, KIND)
    seconds = budget.seconds_left(campaign, page)
    return None if seconds is None else int(seconds / page)


def slots_left(campaign: Campaign) -> int | None:
    """Slots that may be added to the pool. None without a budget."""
    if (pages := pages_affordable(campaign)) is None:
        return None
    promised = hits.open_work(campaign).assignments + hits.out(campaign).count()
    return max(round(MARGIN * pages) - promised, 0) * campaign.page_size


def slots_posted(campaign: Campaign) -> int:
    """Slots bought or on offer. Pages that were withdrawn or abandoned cost nothing."""
    taken = campaign.assignments.filter(kind=KIND).exclude(state__in=["expired", "void"]).count()
    free = hits.free_places(campaign, KIND)
    return (taken + free) * campaign.page_size


def withdraw_unaffordable(campaign: Campaign) -> None:
    """Work can prove slower than planned. Pages that nobody can be paid for leave the pool."""
    if (pages := pages_affordable(campaign)) is None or not hits.waiting(campaign, KIND).exists():
        return
    if pages <= hits.out(campaign, KIND).filter(state="open").count():
        hits.withdraw(campaign, KIND)


def in_turn(campaign: Campaign, object_ids: Array) -> Array:
    """Indices that put objects in the random order in which a short budget takes them up."""
    return np.argsort(luck(object_ids, 1, campaign.random_seed + 1).ravel())


def buys_a_wave(slots: int, page_size: int) -> bool:
    return slots >= FEWEST_PAGES * page_size


def first_wave(objects: int, slots_for_all: float, slots: int) -> int:
    """How many objects to start on, with `slots` to spend."""
    affordable = objects * slots / max(slots_for_all, 1)
    return int(np.clip(FIRST_WAVE * affordable, 1, objects))


def next_wave(objects: int, covered: int, spent: int, slots: int, page_size: int) -> int:
    """How many objects to cover in all, now that `covered` have reached the target for `spent`."""
    if not buys_a_wave(slots, page_size):
        return covered
    return min(objects, covered + int(LATER_WAVES * covered * slots / max(spent, 1)))
