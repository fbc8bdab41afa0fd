"""The economic HIT: one attribute, and many objects to tick it for."""

from html import escape
from typing import Any

from django.db.models import QuerySet
from django.utils.safestring import SafeString

from cocoattr.algorithms.votes import Array
from cocoattr.base import bulk, prepared
from cocoattr.catalog.models import Attribute, Campaign
from cocoattr.crowd import kinds
from cocoattr.crowd.models import Assignment, Hit, Worker
from economic import hidden_gold, pages
from economic.models import KIND

KEYS = "1234567890"


@prepared.query
def _attribute(campaign_id: int, column: int) -> QuerySet:
    return Attribute.objects.filter(campaign=campaign_id, column=column)


def _tile(position: int, picture: kinds.Picture) -> str:
    """Not a template, for the same reason as `Picture.html`."""
    key = KEYS[position % len(KEYS)]
    return (
        f'<div class="tile"><input type="checkbox" name="yes" value="{position}" data-key="{key}" '
        f'aria-label="{escape(picture.category)} {key}">{picture.html}'
        f'<kbd aria-hidden="true">{key}</kbd></div>\n'
    )


class Tiles(kinds.Kind):
    name = KIND
    template = "economic/tiles.html"
    typical_seconds = 60

    def issue(self, hit: Hit, worker: Worker, slots: Array) -> Array:
        slots = pages.unanswered_by(worker, hit, slots)
        if not len(slots):
            return slots
        return hidden_gold.mix(worker, hit, slots)

    def compose(self, worker: Worker) -> Hit | None:
        return pages.compose(worker)

    def can_compose(self, campaign: Campaign, worker: Worker) -> bool:
        return bool(pages.sources(worker))

    def context(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        slots = assignment.slots
        ids = slots["object"].tolist()
        column = int(slots["attribute"][0]) if ids else assignment.hit.payload["group"][0]
        [attribute] = _attribute(assignment.campaign_id, column)
        names = dict(kinds.category_names(ids))
        tiles = [_tile(position, picture(pk, names[pk])) for position, pk in enumerate(ids)]
        categories = set(names.values())
        return {
            "attribute": attribute,
            "examples": kinds.examples([attribute], picture, but=ids)[attribute.pk],
            "category": categories.pop() if len(categories) == 1 else "",
            "groups": [SafeString("".join(group)) for group in bulk.chunks(tiles, len(KEYS))],
        }
