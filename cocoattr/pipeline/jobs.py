"""The duty that moves a campaign along."""

import time

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.pipeline import forecast, removal, snapshots, stages, transfers  # noqa: F401 (their jobs)


@queue.duty(every=1, long=True)
def advance(campaign: Campaign) -> float:
    if campaign.state != Campaign.State.RUNNING:
        stages.catch_up(campaign)
        return 60
    started = time.monotonic()
    stages.advance(campaign)
    if campaign.stage == Campaign.Stage.DONE:
        return 30
    # Looking at a large campaign takes a while, so look less often.
    return min(max(0.5, 10 * (time.monotonic() - started)), 5)
