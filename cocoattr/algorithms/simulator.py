"""The economic stage in memory: the live pipeline's planner, packing and gold, with no database."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cocoattr.algorithms import gold, planners
from cocoattr.algorithms.crowds import Crowd, make_crowd
from cocoattr.algorithms.planning import Estimate, Objects, Page, Planner, Settings, State
from cocoattr.algorithms.scoring import quality
from cocoattr.algorithms.votes import ANONYMOUS, Array, Votes
from cocoattr.algorithms.workers import Tally, unreliable

NO_WORKERS = "workers"  # Nobody is left who may answer the pages that the planner wants.


@dataclass(frozen=True)
class Scenario:
    """A seed, the objects to label and a crowd. An object's id is its row in the crowd's table."""

    seed: Objects
    objects: Objects
    crowd: Crowd

    @classmethod
    def build(
        cls,
        shares: Array,
        category: Array,
        supercategory: Array,
        seed_rows: int,
        crowd: str,
        random_seed: int = 0,
        crowd_size: int = 60,
    ) -> Scenario:
        """From one table whose first `seed_rows` rows are the seed, which the crowd labels.

        Categories may be names or numbers; they become numbers in sorted order.
        """
        people = make_crowd(crowd, shares, np.random.default_rng([random_seed, 1]), crowd_size)
        rows = np.arange(len(shares))
        codes = (np.unique(names, return_inverse=True)[1] for names in (category, supercategory))
        everything = Objects.blank(rows, next(codes), next(codes), shares.shape[1])
        seed = people.seed(everything.take(rows[:seed_rows]))
        return cls(seed, everything.take(rows[seed_rows:]), people)

    def fitting(self, settings: Settings) -> Settings:
        """The settings, within what this crowd can do."""
        cap = min(settings.votes_cap, self.crowd.votes_cap)
        return replace(settings, votes_cap=cap, gold=settings.gold and self.crowd.gold)


@dataclass(frozen=True)
class Outcome:
    labels: Array  # A row per object to label.
    answers: Votes  # Every answer bought, gold included. `object` is the object's id.
    assignment: Array  # For each answer, from 0.
    slots: int
    rounds: int
    planner_seconds: float
    estimate: Estimate | None
    finished: str  # As in `Round`, or NO_WORKERS.

    def figures(self, shares: Array) -> dict[str, Any]:
        """What `simulate` reports, given the true shares of the labelled objects."""
        objects = len(self.labels)
        figures: dict[str, Any] = {
            "objects": objects,
            "answers_per_object": len(self.answers) / objects,
            "slots_per_object": self.slots / objects,
            "rounds": self.rounds,
            "finished": self.finished,
            **quality(self.labels, shares),
        }
        if self.estimate:
            figures["estimated_recall"] = self.estimate.recall
            figures["estimated_recall_interval"] = list(self.estimate.interval)
            figures["estimated_recall_is_of"] = self.estimate.reference
        return {**figures, "planner_seconds": self.planner_seconds}


class Workforce:
    """Hands pages to the crowd's workers, mixes in gold, and stops those who fail it."""

    def __init__(self, scenario: Scenario, settings: Settings, planner: Planner) -> None:
        self.crowd, self.seed = scenario.crowd, scenario.seed
        self.rng = np.random.default_rng([settings.random_seed, 2])
        self.track_record, self.gold = planner.track_record, Tally.none()
        self.assignments: list[Votes] = []
        self.category = np.zeros(len(self.crowd.truth), np.int64)
        for objects in (scenario.seed, scenario.objects):
            self.category[objects.ids] = objects.category
        # voted[attribute, worker] holds a bit per object.
        shape = (self.seed.attributes, self.crowd.workers.max() + 1, len(self.category) // 8 + 1)
        self.voted = np.zeros(shape, np.uint8)
        self._remember(replace(self.seed.votes, object=self.seed.ids[self.seed.votes.object]))
        self.gold_labels = gold.near_certain(self.seed) if settings.gold else None

    def stopped(self) -> Array:
        return unreliable(self.track_record + self.gold)

    def work(self, pages: list[Page], settings: Settings) -> Votes:
        """The real answers to these pages, by object id."""
        available = np.setdiff1d(self.crowd.workers, self.stopped())
        if not len(available):
            return Votes.none()
        return Votes.concatenate(
            [self._assign(page, available, settings) for page in pages for _ in range(page.workers)]
        )

    def _assign(self, page: Page, available: Array, settings: Settings) -> Votes:
        seen = self._seen(page.attribute, available[:, None], page.objects)
        conflicts = seen.sum(axis=1)
        taker = self.rng.choice(np.flatnonzero(conflicts == conflicts.min()))
        worker, checks = available[taker], np.zeros(0, np.intp)
        if self.gold_labels is not None:
            counts = self.track_record.lookup(worker) + self.gold.lookup(worker)
            fresh = ~self._seen(page.attribute, worker, self.seed.ids)
            pool = np.where(fresh, self.gold_labels[:, page.attribute], -1)
            alike = np.isin(self.seed.category, self.category[page.objects])
            checks = gold.draw_gold(pool, alike, gold.gold_slots(counts, page, settings), self.rng)
        real = page.objects[~seen[taker]][: settings.page_size - len(checks)]
        ids = np.concatenate([real, self.seed.ids[checks]])
        votes = Votes.of(
            ids, page.attribute, worker, self.crowd.answer(worker, ids, page.attribute)
        )
        if len(checks):
            self.gold += Tally.of(worker, pool[checks], votes.answer[len(real) :])
        self.assignments.append(votes)
        self._remember(votes)
        return votes[: len(real)]

    def _seen(self, attribute: int, worker: Array, ids: Array) -> Array:
        return (self.voted[attribute, worker, ids >> 3] >> (ids & 7)) & 1 > 0

    def _remember(self, votes: Votes) -> None:
        votes = votes[votes.worker != ANONYMOUS]
        bit = (1 << (votes.object & 7)).astype(np.uint8)
        np.bitwise_or.at(self.voted, (votes.attribute, votes.worker, votes.object >> 3), bit)


class Simulation:
    """One campaign's economic stage. `run` may be called again, with a higher target or budget."""

    def __init__(
        self,
        scenario: Scenario,
        settings: Settings,
        planner: Planner | None = None,
        *,
        refits: bool = True,
    ) -> None:
        started = time.perf_counter()
        self.scenario, self.objects = scenario, scenario.objects
        self.planner = planner or planners.fit(scenario.seed, scenario.fitting(settings))
        self.planner_seconds = time.perf_counter() - started
        self.workforce = Workforce(scenario, scenario.fitting(settings), self.planner)
        self.state: State = {}
        self.refits = refits
        self.rounds = self._answers_at_fit = 0
        self._row = np.zeros(len(scenario.crowd.truth), np.int32)
        self._row[self.objects.ids] = np.arange(len(self.objects))

    def run(
        self,
        settings: Settings,
        slot_budget: int | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Outcome:
        """Plan and answer rounds until the planner is done. `progress` gets the share done."""
        settings = self.scenario.fitting(settings)
        assignments = self.workforce.assignments
        while True:
            started = time.perf_counter()
            slots = len(assignments) * settings.page_size
            self._refit(settings)
            scores = self.planner.score(self.objects, settings, self.workforce.gold)
            left = None if slot_budget is None else slot_budget - slots
            plan = self.planner.choose(scores.records, settings, self.state, slots_left=left)
            self.planner_seconds += time.perf_counter() - started
            self.state = plan.state
            before = len(assignments)
            if plan.done or not len(answers := self.workforce.work(plan.pages, settings)):
                del assignments[before:]  # Pages of nothing but gold.
                break
            answers = replace(answers, object=self._row[answers.object])
            self.objects = replace(
                self.objects, votes=Votes.concatenate([self.objects.votes, answers])
            )
            self.rounds += 1
            if progress:
                progress(slots / max(slots + plan.slots_to_go, 1))
        return Outcome(
            scores.labels,
            Votes.concatenate(assignments),
            np.repeat(np.arange(len(assignments)), [len(votes) for votes in assignments]),
            slots,
            self.rounds,
            self.planner_seconds,
            self.planner.estimate(scores, settings, self.state),
            plan.finished or NO_WORKERS,
        )

    def _refit(self, settings: Settings) -> None:
        seed, answers = self.scenario.seed, len(self.objects.votes)
        if self.refits and planners.refit_due(
            settings, len(self.objects), answers, self._answers_at_fit
        ):
            self.planner = planners.refit(
                self.planner, seed, self.objects, settings, self.workforce.gold
            )
            self.workforce.track_record, self._answers_at_fit = self.planner.track_record, answers


def simulate(scenario: Scenario, settings: Settings, slot_budget: int | None = None) -> Outcome:
    return Simulation(scenario, settings).run(settings, slot_budget)
