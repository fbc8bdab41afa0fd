"""The exhaustive HIT: a few objects, each with the same list of attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from string import ascii_lowercase, digits
from typing import Any

from cocoattr.algorithms.votes import Array
from cocoattr.catalog.models import Attribute, Campaign, Object
from cocoattr.crowd import kinds
from cocoattr.crowd.models import Assignment

KEYS = ascii_lowercase + digits


@dataclass(frozen=True)
class Row:
    picture: kinds.Picture
    # Per type, its cells: position on the page, key, attribute name and definition.
    groups: list[tuple[str, list[tuple[str, str, str, str]]]]


class Grid(kinds.Kind):
    name = "grid"
    template = "exhaustive/grid.html"
    typical_seconds = 120

    def context(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        return layout(assignment.campaign, assignment.slots, picture)


def by_type(attributes: Sequence[Attribute]) -> list[Attribute]:
    return sorted(attributes, key=lambda a: (not a.type, a.type.casefold(), a.name.casefold()))


def layout(campaign: Campaign, slots: Array, picture: Any) -> dict[str, Any]:
    """The context of exhaustive/grid.html. A row leaves out the words that are not asked of it."""
    questions = slots[["object", "attribute"]].tolist()
    position = {question: str(place) for place, question in enumerate(questions)}
    object_ids = list(dict.fromkeys(slots["object"].tolist()))
    names = dict(Object.objects.filter(id__in=object_ids).values_list("id", "category__name"))
    attributes = by_type(
        list(campaign.attributes.filter(column__in=set(slots["attribute"].tolist())))
    )
    key = dict(zip(attributes, KEYS, strict=False))
    types = [list(group) for _, group in groupby(attributes, lambda a: a.type.casefold())]

    def row(pk: int) -> Row:
        groups = []
        for group in types:
            asked = [a for a in group if (pk, a.column) in position]
            cells = [(position[pk, a.column], key.get(a, ""), a.name, a.definition) for a in asked]
            if cells:
                groups.append((group[0].type, cells))
        return Row(picture(pk, names[pk]), groups)

    examples = kinds.examples(attributes, picture, but=object_ids)
    explained = [(a, examples[a.pk]) for a in attributes if a.definition or examples[a.pk]]
    return {"rows": [row(pk) for pk in object_ids], "explained": explained}
