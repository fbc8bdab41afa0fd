"""A simulated crowd at work in a real campaign, through the same code as people."""

from collections.abc import Callable, Sequence

import numpy as np

from cocoattr.algorithms.crowds import Crowd
from cocoattr.algorithms.votes import Array
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import handout, kinds, sittings, submissions, workers
from cocoattr.crowd.models import Assignment, Sitting

# Fills in a page: the form, and the seconds that it would have taken a person.
Answerer = Callable[[Sitting, Assignment], tuple[kinds.Form, float]]


class Ticking:
    """Answers pages of yes-or-no slots as `crowd` would. `object_ids[i]` is the crowd's row i.

    The crowd's columns are the campaign's. Its workers are dealt out in order of first appearance.
    """

    def __init__(self, crowd: Crowd, object_ids: Array) -> None:
        self.crowd = crowd
        self.order = np.argsort(object_ids)
        self.ids = object_ids[self.order]
        self.cast: dict[int, int] = {}

    def __call__(self, sitting: Sitting, assignment: Assignment) -> tuple[kinds.Form, float]:
        turn = self.cast.setdefault(sitting.worker_id, len(self.cast))
        worker, slots = self.crowd.workers[turn % len(self.crowd.workers)], assignment.slots
        rows = self.order[np.searchsorted(self.ids, slots["object"])]
        answers = self.crowd.answer(worker, rows, slots["attribute"])
        return {"yes": list(map(str, np.flatnonzero(answers)))}, self.seconds(assignment)

    def seconds(self, assignment: Assignment) -> float:
        typical = kinds.registry[assignment.kind].typical_seconds
        return typical * float(np.random.default_rng(assignment.pk).lognormal(0, 0.25))


def hire(campaign: Campaign, names: Sequence[str]) -> list[Sitting]:
    team = [workers.join(campaign, "team", name, name, simulated=True) for name in names]
    return [sittings.begin(worker, "simulated", confirmed=True) for worker in team]


def work(team: Sequence[Sitting], answer: Answerer) -> int:
    """Let the team take pages in turn until none of them gets one, and say how many they did."""
    pages, busy = 0, list(team)
    while busy:
        for member in list(busy):
            sitting, assignment = handout.current(member.pk)
            if assignment is None:
                busy.remove(member)
            else:
                submissions.submit(sitting.pk, assignment.pk, *answer(sitting, assignment))
                pages += 1
    return pages
