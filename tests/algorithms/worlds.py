"""Small made-up label tables with structure for a planner to find."""

import numpy as np

from cocoattr.algorithms.simulator import Scenario


def world(objects, attributes=24, categories=6, seed=0, votes=False):
    """Shares, categories and supercategories. Each category has a few distinct kinds."""
    rng = np.random.default_rng(seed)
    category, kind = rng.integers(categories, size=objects), rng.integers(3, size=objects)
    log_odds = rng.normal(-3.5, 2.5, (categories, 1, attributes))
    log_odds = (log_odds + rng.normal(0, 1.5, (categories, 3, attributes)))[category, kind]
    truth = rng.random(log_odds.shape) < 1 / (1 + np.exp(-log_odds))
    shares = rng.binomial(3, np.where(truth, 0.85, 0.03)) / 3 if votes else truth
    return shares.astype(np.float32), category, category % 2


def scenario(crowd, seed_rows=400, objects=600, crowd_size=60, **shape):
    """A scenario and the true shares of its objects."""
    table = world(seed_rows + objects, votes=crowd == "replay", **shape)
    return Scenario.build(*table, seed_rows, crowd, crowd_size=crowd_size), table[0][seed_rows:]
