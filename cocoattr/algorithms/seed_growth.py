"""How large a seed to buy: double it for as long as the next doubling should pay for itself."""

import math
from dataclasses import replace

import numpy as np

from cocoattr.algorithms import planners
from cocoattr.algorithms.forecasting import SMALLEST_SEED, Point, Rehearsal
from cocoattr.algorithms.planning import Objects, Settings

# Each doubling saves about this share of what the one before it saved.
DIMINISHING = 0.6


def first_size(objects: int, categories: int) -> int:
    """Enough to meet every category and to measure a learning curve, but at most a quarter."""
    size = min(max(round(5 * math.sqrt(objects)), 2 * categories), objects // 4)
    return min(max(size, 10), objects)


def next_size(
    seed: Objects, settings: Settings, remaining: int, seed_object_slots: float
) -> int | None:
    """The size to grow the seed to, or None to stop.

    `remaining` objects are still to be labelled, and labelling one exhaustively costs as much as
    `seed_object_slots` economic slots. Planners that learned from most of the seed and from half
    of that label the same held-out objects; the gap is what the last doubling saved.
    """
    extra = min(len(seed), remaining // 2)
    if extra < 1 or len(seed) < SMALLEST_SEED:
        return None
    settings = replace(settings, strategy="learned")
    rehearsal = Rehearsal(seed, settings, remaining)
    smaller = planners.fit(rehearsal.rest.take(np.arange(len(rehearsal.rest) // 2)), settings)
    now, before = (
        _at_target(rehearsal.point(rehearsal.start(planner).run(rehearsal.settings)), settings)
        for planner in (rehearsal.learned, smaller)
    )
    saved = DIMINISHING * (before - now) * math.log2(1 + extra / len(seed)) * (remaining - extra)
    return len(seed) + extra if saved > extra * (seed_object_slots - now) else None


def _at_target(point: Point, settings: Settings) -> float:
    """Slots per object had recall hit the target exactly. Cost is near linear in -log(misses)."""
    reached, wanted = (np.clip(r, 0.2, 0.99) for r in (point.recall, settings.target_recall))
    return point.slots * math.log1p(-wanted) / math.log1p(-reached)
