"""The economic HIT: one attribute, and many objects to tick it for."""

from typing import Any

from cocoattr.algorithms.votes import Array
from cocoattr.base import bulk
from cocoattr.catalog.models import Attribute, Campaign, Object
from cocoattr.crowd import kinds
from cocoattr.crowd.models import Assignment, Hit, Worker
from economic import hidden_gold, pages
from economic.models import KIND

KEYS = "1234567890"


class Tiles(kinds.Kind):
    name = KIND
    template = "economic/tiles.html"
    typical_seconds = 60

    def issue(self, hit: Hit, worker: Worker, slots: Array) -> Array:
        slots = pages.unanswered_by(worker, hit, slots)
        if not len(slots):
            return slots
        return hidden_gold.mix(worker, slots, hit.payload["workers"], hit.campaign.page_size)

    def compose(self, worker: Worker) -> Hit | None:
        return pages.compose(worker)

    def can_compose(self, campaign: Campaign, worker: Worker) -> bool:
        return bool(pages.sources(worker))

    def context(self, assignment: Assignment, picture: Any) -> dict[str, Any]:
        slots = assignment.slots
        ids = slots["object"].tolist()
        column = int(slots["attribute"][0]) if ids else assignment.hit.payload["group"][0]
        attribute = Attribute.objects.get(campaign=assignment.campaign_id, column=column)
        names = dict(Object.objects.filter(id__in=ids).values_list("id", "category__name"))
        tiles = [
            (str(position), KEYS[position % len(KEYS)], picture(pk, names[pk]))
            for position, pk in enumerate(ids)
        ]
        categories = set(names.values())
        return {
            "attribute": attribute,
            "examples": kinds.examples([attribute], picture, but=ids)[attribute.pk],
            "category": categories.pop() if len(categories) == 1 else "",
            "groups": list(bulk.chunks(tiles, len(KEYS))),
        }
