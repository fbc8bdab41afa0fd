"""A whole campaign in memory, the seed and its cost included."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cocoattr.algorithms import seed_growth
from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.scoring import quality
from cocoattr.algorithms.simulator import Outcome, Scenario, Simulation
from cocoattr.algorithms.votes import Array


@dataclass(frozen=True)
class WholeCampaign:
    seed_objects: int
    seed_answers: int
    economic: Outcome
    quality: dict[str, float | None]  # Over every object, those of the seed too.


def run(
    shares: Array,
    category: Array,
    supercategory: Array,
    crowd: str,
    settings: Settings,
    slots_per_seed_answer: float,
    seed_size: int | None = None,
) -> WholeCampaign:
    """Label every row. Without `seed_size`, the seed grows until more would not pay."""
    order = _spread(category, np.random.default_rng([settings.random_seed, 7]))
    shares, category, supercategory = shares[order], category[order], supercategory[order]
    # Every object's exhaustive votes are drawn once; only those of the seed are ever shown.
    voted = Scenario.build(
        shares, category, supercategory, len(shares), crowd, settings.random_seed
    )
    size = seed_size or seed_growth.first_size(len(shares), len(np.unique(category)))
    price = slots_per_seed_answer * len(voted.seed.votes) / len(shares)
    while not seed_size:
        seed = voted.seed.take(np.arange(size))
        if not (grown := seed_growth.next_size(seed, settings, len(shares) - size, price)):
            break
        size = grown
    scenario = Scenario.build(shares, category, supercategory, 0, crowd, settings.random_seed)
    rest = scenario.objects.take(np.arange(size, len(shares)))
    scenario = replace(scenario, seed=voted.seed.take(np.arange(size)), objects=rest)
    simulation = Simulation(scenario, settings)
    outcome = simulation.run(settings)
    seed_labels = simulation.planner.score(scenario.seed, scenario.fitting(settings)).labels
    labels = np.concatenate([seed_labels, outcome.labels])
    return WholeCampaign(size, len(scenario.seed.votes), outcome, quality(labels, shares))


def _spread(category: Array, rng: np.random.Generator) -> Array:
    """A random order in which any first part holds about the same share of every category."""
    place = np.empty(len(category))
    for name in np.unique(category):
        rows = np.flatnonzero(category == name)
        place[rows] = (rng.permutation(len(rows)) + rng.random()) / len(rows)
    return np.argsort(place)
