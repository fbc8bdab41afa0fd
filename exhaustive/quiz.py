"""The quiz: a grid of gold that looks like a real HIT and is graded on the server."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cocoattr.algorithms.votes import UNASKED, Array
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, kinds, slots, workers
from cocoattr.crowd.models import Assignment, Gold, Hit, Worker
from cocoattr.crowd.slots import SKIPPED
from exhaustive.kind import Grid

# Someone who may meet the same grid again is shown only a few of their mistakes.
HINTS = 3
MISTAKES_SHOWN = 24


@dataclass(frozen=True)
class Grade:
    found: int
    positives: int
    ticks: int

    @classmethod
    def of(cls, expected: Array, answers: Array) -> "Grade":
        """Unsure cells are left out, and a skipped one is a no."""
        ticked = (answers == 1) & (expected != UNASKED)
        positive = expected == 1
        return cls(int((ticked & positive).sum()), int(positive.sum()), int(ticked.sum()))

    def passes(self, campaign: Campaign) -> bool:
        slack = 1e-9
        return (
            self.found >= campaign.quiz_recall * self.positives - slack
            and self.found >= campaign.quiz_precision * self.ticks - slack
        )


def discriminates(campaign: Campaign, expected: Array) -> bool:
    """Whether ticking nothing and ticking everything would both fail on these cells."""
    lazy = [np.full(len(expected), answer) for answer in (0, 1)]
    marks = (campaign.quiz_recall, campaign.quiz_precision)
    return not any(
        mark and Grade.of(expected, answers).passes(campaign)
        for mark, answers in zip(marks, lazy, strict=True)
    )


def _to_find(assignment: Assignment, answers: Array) -> Array:
    """The answers to grade against, which leave out one reported image.

    Any more count as unticked, and so does one that the quiz cannot do without: reporting must
    not be a way to pass.
    """
    page, skipped = assignment.slots, answers == SKIPPED
    rest = np.where(skipped, UNASKED, page["expected"])
    excused = len(set(page["object"][skipped])) == 1 and discriminates(assignment.campaign, rest)
    return rest if excused else page["expected"]


def grids(campaign: Campaign) -> dict[int, Array]:
    """The slots of each gold grid that can serve as a quiz now."""
    cells = campaign.gold.filter(pool=Gold.Pool.QUIZ, attribute__retired=False)
    cells = cells.filter(object__in=hits.askable(campaign)).order_by("id")
    found: dict[int, list[tuple[int, int, int, int]]] = {}
    for grid, pk, column, answer in cells.values_list(
        "grid", "object", "attribute__column", "answer"
    ):
        expected = UNASKED if answer is None else int(answer)
        found.setdefault(grid, []).append((pk, column, slots.Why.GOLD, expected))
    pages = {grid: np.array(rows, slots.SLOT) for grid, rows in found.items()}
    return {grid: page for grid, page in pages.items() if discriminates(campaign, page["expected"])}


class Quiz(Grid):
    name = "quiz"
    needs_quiz = False
    is_quiz = True

    def can_compose(self, campaign: Campaign, worker: Worker) -> bool:
        untested = worker.qualification == Worker.Qualification.UNTESTED
        return campaign.quiz and untested and bool(grids(campaign))

    def compose(self, worker: Worker) -> Hit | None:
        """The grid that the worker has seen least, with its objects in a new order."""
        choices = grids(worker.campaign)
        if not choices:
            return None
        taken = worker.assignments.filter(kind=self.name).values_list("hit__payload", flat=True)
        seen = Counter(payload["grid"] for payload in taken)
        rng = np.random.default_rng([worker.campaign.random_seed, worker.pk, seen.total()])
        grid = min(rng.permutation(list(choices)).tolist(), key=seen.__getitem__)
        page = choices[grid]
        objects, row = np.unique(page["object"], return_inverse=True)
        page = page[np.argsort(rng.permutation(len(objects))[row], kind="stable")]
        return Hit.objects.create(
            campaign=worker.campaign,
            kind=self.name,
            packed_slots=page.tobytes(),
            payload={"grid": grid},
            places=1,
        )

    def check(
        self, assignment: Assignment, form: kinds.Form, skipped: Sequence[int]
    ) -> kinds.Answer:
        answer = super().check(assignment, form, skipped)
        grade = Grade.of(_to_find(assignment, answer.answers), answer.answers)
        answer.passed = grade.passes(assignment.campaign)
        return answer

    def feedback(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        campaign, worker = assignment.campaign, assignment.worker
        page, answers = assignment.slots, assignment.answers
        grade = Grade.of(_to_find(assignment, answers), answers)
        tries_left = 0
        if worker.qualification == Worker.Qualification.UNTESTED:
            tries_left = campaign.quiz_attempts - len(workers.quiz_results(worker))
        graded = (page["expected"] != UNASKED) & (answers != SKIPPED)
        wrong = page[graded & (answers != page["expected"])]
        shown = wrong[: HINTS if tries_left else MISTAKES_SHOWN]
        attributes = {attribute.column: attribute for attribute in campaign.attributes.all()}
        mistakes = [
            {"picture": picture(pk), "attribute": attributes[column], "expected": expected}
            for pk, column, _, expected in shown.tolist()
        ]
        return {
            "passed": assignment.passed,
            "found": grade.found,
            "positives": grade.positives,
            "ticks": grade.ticks,
            "tries_left": tries_left,
            "mistakes": mistakes,
            "more_mistakes": len(shown) < len(wrong),
        }
