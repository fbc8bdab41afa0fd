"""The discovery HIT: two objects of one category, and the words that tell them apart."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cocoattr.algorithms.votes import Array
from cocoattr.base.errors import UserError
from cocoattr.base.tables import quoted, tidy
from cocoattr.catalog.models import Category
from cocoattr.catalog.vocabulary import CONTROL_CHARACTER
from cocoattr.crowd import kinds
from cocoattr.crowd.models import Assignment, Hit
from discovery import candidates

SIDES = ("left", "right")
MOST_WORDS = 10
LONGEST_WORD = 40
# A comma with a symbol right after it, as in a,"b", is taken as part of the word.
_BETWEEN_WORDS = re.compile(r"[,;](?=[\s\w,;]|$)|[\n，、]")


class Comparison(kinds.Kind):
    """The HIT's payload has `category` and two `objects`; the answer's has the words per side."""

    name = "discovery"
    template = "discovery/comparison.html"
    typical_seconds = 40
    needs_quiz = False
    picture_size = "large"

    def objects(self, hit: Hit, slots: Array) -> list[int]:
        return list(hit.payload["objects"])

    def context(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        payload = assignment.hit.payload
        category = Category.objects.get(pk=payload["category"])
        pictures = [picture(pk, category.name) for pk in payload["objects"]]
        # There are only two, so both are shown at full size.
        pictures = [replace(shown, tile=shown.large) for shown in pictures]
        return {
            "category": category.name,
            "sides": list(zip(SIDES, pictures, strict=True)),
            "hints": candidates.hints(assignment.campaign, category.pk, seed=assignment.pk),
        }

    def check(
        self, assignment: Assignment, form: kinds.Form, skipped: Sequence[int]
    ) -> kinds.Answer:
        left, right = (_words("\n".join(form.get(side, ()))) for side in SIDES)
        if both := [word for word in left if word in right]:
            raise UserError(
                f"{quoted(both[0])} is under both objects. Keep it for one, or neither."
            )
        if not (left or right or skipped or form.get("alike")):
            raise UserError("Type at least one word, or tick that you see no difference.")
        return kinds.Answer(payload={"left": left, "right": right})

    def count(self, assignment: Assignment) -> None:
        if words := assignment.payload["left"] + assignment.payload["right"]:
            candidates.suggest(assignment.campaign, assignment.hit.payload["category"], words)


def _words(text: str) -> list[str]:
    typed = (tidy(part.lower()).rstrip(". ") for part in _BETWEEN_WORDS.split(text))
    words = list(dict.fromkeys(filter(None, typed)))
    if len(words) > MOST_WORDS:
        raise UserError(f"Please keep to the best {MOST_WORDS} words for each object.")
    for word in words:
        if len(word) > LONGEST_WORD:
            raise UserError(f"{quoted(word)} is too long. Use short words, with commas between.")
        if CONTROL_CHARACTER.search(word):
            raise UserError(f"{quoted(word)} has a character that cannot be stored. Retype it.")
    return words
