"""The kinds of HIT. Each stage app registers its own, from `AppConfig.ready`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.utils.safestring import SafeString

from cocoattr.algorithms.votes import Array
from cocoattr.base import prepared
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Campaign, Image, Object
from cocoattr.crowd.models import Assignment, Hit, Worker
from cocoattr.crowd.slots import SKIPPED

# A submitted form: each field's name, and its values.
Form = Mapping[str, Sequence[str]]
MOST_EXAMPLES = 3


@dataclass
class Answer:
    answers: Array = field(default_factory=lambda: np.zeros(0, np.int8))
    payload: dict[str, Any] = field(default_factory=dict)
    passed: bool | None = None


@dataclass(frozen=True)
class Picture:
    """An object as a page shows it. The addresses are our own, and need no escaping."""

    id: int
    tile: str
    large: str
    category: str = ""

    @property
    def html(self) -> SafeString:
        """Not a template, which would be slow to render fifty times for every page."""
        return SafeString(
            f'<span class="picture" data-object="{self.id:d}"><img src="{self.tile}" '
            f'alt="{escape(self.category or "object")}, outlined in white" draggable="false">'
            f'<button type="button" class="enlarge" data-large="{self.large}" '
            'tabindex="-1" aria-label="Enlarge or report this image">+</button></span>'
        )


class Kind:
    """By default, a page of yes-or-no slots whose form lists the ticked positions under `yes`."""

    name: str
    template: str  # Extends crowd/page.html.
    typical_seconds: float  # Stands in for the measured pace until there is one.
    picture_size = "tile"  # The crop that the page shows, to be drawn and loaded ahead.
    needs_quiz = True
    is_quiz = False

    def issue(self, hit: Hit, worker: Worker, slots: Array) -> Array:
        """This worker's copy of the page, from the HIT's slots that can still be asked."""
        return slots

    def compose(self, worker: Worker) -> Hit | None:
        """A saved HIT with one place, made for a worker to whom every open HIT is closed."""
        return None

    def can_compose(self, campaign: Campaign, worker: Worker) -> bool:
        """Whether `compose` would succeed, changing nothing."""
        return False

    def objects(self, hit: Hit, slots: Array) -> list[int]:
        """Ids of the objects that the page asks about."""
        return list(dict.fromkeys(slots["object"].tolist()))

    def context(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        """What the template needs. `picture(object_id, category="")` gives a `Picture`."""
        raise NotImplementedError

    def check(self, assignment: Assignment, form: Form, skipped: Sequence[int]) -> Answer:
        """Read the form, or raise `UserError`. `skipped` are the objects that were reported."""
        slots = assignment.slots
        answers = np.zeros(len(slots), np.int8)
        answers[positions(form.get("yes", ()), len(slots))] = 1
        if skipped:
            answers[np.isin(slots["object"], skipped)] = SKIPPED
        return Answer(answers)

    def count(self, assignment: Assignment) -> None:
        """Called once, when the assignment is confirmed and its slots have become votes."""

    def feedback(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        """For a quiz: the context of crowd/quiz_result.html."""
        raise NotImplementedError


def positions(values: Sequence[str], count: int) -> list[int]:
    """Form values as positions on a page of `count` slots."""
    known = {str(position): position for position in range(count)}
    if not known.keys() >= set(values):
        raise UserError("The answers do not match this page. Reload it and try again.")
    return [known[value] for value in values]


def examples(
    attributes: Sequence[Attribute], picture: Any, but: Sequence[int] = ()
) -> dict[int, list[Picture]]:
    """Example pictures by attribute id, leaving out the objects that the page asks about."""
    found: dict[int, list[Picture]] = {attribute.pk: [] for attribute in attributes}
    for attribute_id, object_id in _example_links(list(found)):
        if object_id not in but and len(found[attribute_id]) < MOST_EXAMPLES:
            found[attribute_id].append(picture(object_id))
    return found


@prepared.query
def _example_links(attribute_ids: list[int]) -> QuerySet:
    links = Attribute.examples.through.objects.filter(
        attribute__in=attribute_ids, object__image__status=Image.Status.OK
    )
    links = links.exclude(object__reports__resolved=False)
    return links.order_by("id").values_list("attribute", "object")


@prepared.query
def category_names(object_ids: list[int]) -> QuerySet:
    """Pairs of an object's id and its category's name."""
    return Object.objects.filter(id__in=object_ids).values_list("id", "category__name")


registry: dict[str, Kind] = {}


def register(kind: Kind) -> None:
    registry[kind.name] = kind


def quiz() -> Kind:
    return next(kind for kind in registry.values() if kind.is_quiz)
