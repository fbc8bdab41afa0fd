"""The crowd's background work."""

import time

from cocoattr.catalog import crops
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import counting, handout, hits, kinds
from cocoattr.jobs import queue

PAGES_AHEAD = 200
RENDERING_SECONDS = 10


@queue.duty(every=15)
def expire_pages(campaign: Campaign) -> None:
    handout.expire(campaign)


@queue.duty(every=10, long=True)
def render_ahead(campaign: Campaign) -> float | None:
    """Render the crops of the pages next in line, for a few seconds at a time."""
    if campaign.state != Campaign.State.RUNNING or not campaign.images.exists():
        return 60
    until = time.monotonic() + RENDERING_SECONDS
    seen: dict[str, set[int]] = {size: set() for size in crops.SIZES}
    for hit in hits.waiting(campaign).order_by("id")[:PAGES_AHEAD]:
        kind = kinds.registry[hit.kind]
        fresh = set(kind.objects(hit, hit.slots)) - seen[kind.picture_size]
        crops.render_ahead(sorted(fresh), kind.picture_size)
        seen[kind.picture_size] |= fresh
        if time.monotonic() > until:
            return 0
    return None


@queue.job(long=True)
def relabel(campaign: Campaign) -> None:
    counting.relabel(campaign, queue.progress)
    queue.wake(campaign)
