"""Fitting, storing and loading a planner of any strategy."""

import io

import numpy as np

from cocoattr.algorithms.fixed import FixedPlanner
from cocoattr.algorithms.learned import fitting
from cocoattr.algorithms.learned.planner import LearnedPlanner
from cocoattr.algorithms.planning import STRATEGIES, Objects, Planner, Settings
from cocoattr.algorithms.workers import Tally
from cocoattr.base.errors import UserError

FORMAT = 1
REFIT_ANSWERS = 4


def fit(
    seed: Objects, settings: Settings, economic: Objects | None = None, gold: Tally | None = None
) -> Planner:
    """Learn from the seed. `learned` also uses a random sample of the economic objects, if given.

    Records belong to the planner that made them: after a new fit, score every object again.
    """
    if settings.strategy not in STRATEGIES:
        raise UserError(f"Unknown strategy {settings.strategy!r}. Use {', '.join(STRATEGIES)}.")
    if not len(seed.votes) and not (seed.decided >= 0).any():
        raise UserError("The seed has no labels to learn from. Label or import some first.")
    if settings.strategy != "learned":
        return FixedPlanner.fit(seed, settings)
    planner = fitting.fit(seed, settings, gold or Tally.none())
    return planner if economic is None else refit(planner, seed, economic, settings, gold)


def refit(
    planner: Planner, seed: Objects, economic: Objects, settings: Settings, gold: Tally | None
) -> Planner:
    """What `fit` gives with these economic objects, faster, from a planner of the same seed."""
    if not isinstance(planner, LearnedPlanner) or not len(economic.votes):
        return planner
    return fitting.refit(planner, seed, economic, settings, gold or Tally.none())


def refit_due(settings: Settings, objects: int, answers: int, answers_at_last_fit: int) -> bool:
    """Whether to fit again, given counts of economic objects and of their answers.

    That is first at REFIT_ANSWERS answers an object, then each time the answers have doubled.
    """
    due = max(REFIT_ANSWERS * objects, 2 * answers_at_last_fit, 2000)
    return settings.strategy == "learned" and answers >= due


def dump(planner: Planner) -> bytes:
    buffer = io.BytesIO()
    header = {"format": np.array(FORMAT), "kind": np.array(type(planner).__name__)}
    np.savez_compressed(buffer, allow_pickle=False, **header, **planner.arrays())
    return buffer.getvalue()


def load(stored: bytes | memoryview) -> Planner:
    with np.load(io.BytesIO(stored), allow_pickle=False) as file:
        arrays = dict(file)
    if arrays.pop("format") > FORMAT:
        raise UserError("This planner was stored by a later release of cocoattr. Upgrade first.")
    if arrays.pop("kind") == "LearnedPlanner":
        return LearnedPlanner.from_arrays(arrays)
    return FixedPlanner(arrays)
