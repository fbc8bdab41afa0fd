"""What a strategy would cost and find, rehearsed on a held-out part of a campaign's own seed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cocoattr.algorithms import packing, planners
from cocoattr.algorithms.crowds import Crowd
from cocoattr.algorithms.learned import fitting
from cocoattr.algorithms.learned.answers import AnswerModel, softmax
from cocoattr.algorithms.planning import Objects, Planner, Settings, luck
from cocoattr.algorithms.scoring import quality
from cocoattr.algorithms.simulator import Outcome, Scenario, Simulation
from cocoattr.algorithms.votes import ANONYMOUS, Array
from cocoattr.algorithms.workers import Tally
from cocoattr.base.errors import UserError

SMALLEST_SEED = 8
MOST_HELD_OUT = 1000
TARGETS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Point:
    slots: float  # Per object, with padding and gold.
    answers: float  # Per object, real questions only.
    recall: float
    precision: float


@dataclass(frozen=True)
class Curve:
    points: list[Point]  # By rising cost.
    at_target: Point


class FittedCrowd(Crowd):
    """Votes like the seed's workers. With a panel, it hands out the recorded votes themselves."""

    def __init__(self, outcome: Array, model: AnswerModel, rng: np.random.Generator) -> None:
        super().__init__(model.share[outcome], rng)
        self.outcome, self.model = outcome, model
        self.workers, self.votes_cap = np.array([ANONYMOUS]), self.most_votes(model)
        self.given = np.zeros((2, *outcome.shape), np.uint8)

    @staticmethod
    def most_votes(model: AnswerModel) -> int:
        return model.panel or Crowd.votes_cap

    def answer(self, worker: ArrayLike, rows: ArrayLike, attribute: ArrayLike) -> Array:
        cells = np.asarray(rows), np.asarray(attribute)
        no, yes = self.given[:, cells[0], cells[1]]
        chance = self.model.next_yes[self.outcome[cells], yes, no]
        answers = (self.rng.random(chance.shape) < chance).astype(np.uint8)
        self.given[(answers, *cells)] += 1
        return answers


class Rehearsal:
    """A quarter of the seed, to be labelled again by a planner that learned from the rest.

    Pages shrink with the number of objects, so that padding is what a campaign of `objects` pays.
    """

    def __init__(self, seed: Objects, settings: Settings, objects: int) -> None:
        if len(seed) < SMALLEST_SEED:
            raise UserError(f"A forecast needs at least {SMALLEST_SEED} labelled seed objects.")
        order = np.argsort(luck(seed.ids, 1, settings.random_seed + 7).ravel())
        count = max(min(len(seed) // 4, MOST_HELD_OUT, objects), 1)
        held, self.rest = seed.take(order[:count]), seed.take(order[count:])
        self.blank = Objects.blank(
            np.arange(count), held.category, held.supercategory, seed.attributes
        )
        size = max(settings.page_size * count // max(objects, 1), count // 200, 1)
        self.settings = replace(settings, page_size=min(size, settings.page_size), gold=False)
        self.gold_factor = settings.page_size / packing.capacity(settings)

        self.learned = fitting.fit(self.rest, settings, Tally.none())
        model = self.learned.model
        held = model.heeded(held, Tally.none())
        counts = model.counts(held)
        belief = softmax(
            self.learned.prior(held, *counts) + model.evidence(held, *counts, Tally.none())
        )
        draws = np.random.default_rng([settings.random_seed, 5]).random(belief.shape[1:])
        self.outcome = (draws > belief.cumsum(axis=0)[:-1]).sum(axis=0)
        self.shares = model.share[self.outcome][:, settings.active(seed.attributes)]

    def start(self, planner: Planner) -> Simulation:
        rng = np.random.default_rng([self.settings.random_seed, 6])
        crowd = FittedCrowd(self.outcome, self.learned.model, rng)
        scenario = Scenario(self.blank.take(np.arange(0)), self.blank, crowd)
        return Simulation(scenario, self.settings, planner, refits=False)

    def point(self, outcome: Outcome, times: float = 1.0) -> Point:
        """`times` scales the cost."""
        scores = quality(
            outcome.labels[:, self.settings.active(self.blank.attributes)], self.shares
        )
        return Point(
            times * outcome.slots * self.gold_factor / len(self.blank),
            times * len(outcome.answers) / len(self.blank),
            scores["recall"] or 0.0,
            1.0 if scores["precision"] is None else scores["precision"],
        )

    def curve(self, strategy: str) -> Curve:
        settings = replace(self.settings, strategy=strategy)
        planner: Planner = self.learned
        times = 1.0
        if strategy == "learned":
            steps = [replace(settings, target_recall=target) for target in TARGETS]
        else:
            # A fixed strategy pays its whole panel, even one larger than this crowd can play.
            panel = min(settings.votes_needed, FittedCrowd.most_votes(self.learned.model))
            settings, times = replace(settings, votes_cap=panel), settings.votes_needed / panel
            planner = planners.fit(self.rest, settings)
            counts = np.unique(np.geomspace(1, self.blank.attributes, 16).round().astype(int))
            steps = [replace(settings, questions=int(count)) for count in counts]
        points = [self.point(self.start(planner).run(settings), times)]
        simulation = self.start(planner)
        for step in steps:
            points.append(self.point(simulation.run(step), times))
            if points[-1].recall >= TARGETS[-1]:
                break
        return Curve(points[1:], points[0])


def forecast(
    seed: Objects,
    settings: Settings,
    objects: int,
    strategies: Sequence[str] = ("distance", "learned"),
) -> dict[str, Curve]:
    """Cost against recall for labelling this many more objects."""
    rehearsal = Rehearsal(seed, settings, objects)
    return {strategy: rehearsal.curve(strategy) for strategy in strategies}
