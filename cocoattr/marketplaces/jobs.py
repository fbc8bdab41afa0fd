"""The marketplaces' background work."""

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.marketplaces import cycle


@queue.duty(every=5)
def tend(campaign: Campaign) -> None:
    cycle.run(campaign)
