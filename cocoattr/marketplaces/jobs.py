"""The marketplaces' background work."""

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.marketplaces import cycle, earnings  # noqa: F401 (its job)


@queue.duty(every=5)
def tend(campaign: Campaign) -> float | None:
    cycle.run(campaign)
    # With nothing afoot, whatever the researcher does next will wake this duty.
    busy = campaign.state == Campaign.State.RUNNING and campaign.stage != Campaign.Stage.DONE
    return None if busy or campaign.batches.filter(settled=False).exists() else 60
