"""The pairwise HIT: its page, and the check of its answers."""

from collections.abc import Sequence
from typing import Any

from cocoattr.algorithms.votes import Array
from cocoattr.base.errors import UserError
from cocoattr.crowd import kinds
from cocoattr.crowd.models import Assignment, Hit
from cocoattr.recognition.comparisons import KIND

SIGNS = {"left": 1, "equal": 0, "right": -1}


class Comparison(kinds.Kind):
    """The form has `pair0`, `pair1`…, each one of `SIGNS`."""

    name = KIND
    template = "recognition/comparison.html"
    typical_seconds = 45

    def objects(self, hit: Hit, slots: Array) -> list[int]:
        return list(dict.fromkeys(pk for pair in hit.payload["pairs"] for pk in pair))

    def context(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        hit = assignment.hit
        category = dict(kinds.category_names(self.objects(hit, assignment.slots)))
        return {
            "attribute": assignment.campaign.attributes.get(pk=hit.payload["attribute"]),
            "pairs": [
                [picture(pk, category.get(pk, "")) for pk in pair[:: _order(assignment, at)]]
                for at, pair in enumerate(hit.payload["pairs"])
            ],
        }

    def check(
        self, assignment: Assignment, form: kinds.Form, skipped: Sequence[int]
    ) -> kinds.Answer:
        signs: list[int | None] = []
        for at, pair in enumerate(assignment.hit.payload["pairs"]):
            given = form.get(f"pair{at}", ())
            if set(pair) & set(skipped):
                signs.append(None)
            elif len(given) == 1 and given[0] in SIGNS:
                signs.append(SIGNS[given[0]] * _order(assignment, at))
            else:
                raise UserError(f"Pair {at + 1} has no answer. Choose left, equal or right.")
        return kinds.Answer(payload={"version": 1, "signs": signs})


def _order(assignment: Assignment, at: int) -> int:
    """-1 where this worker sees the pair swapped, so that a liking for one side cancels out."""
    return -1 if (assignment.worker_id + at) % 2 else 1
