import time

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from exhaustive import flags


@queue.duty(every=20, long=True)
def flag_workers(campaign: Campaign) -> float:
    started = time.monotonic()
    flags.review(campaign)
    # On a large seed, rest long enough that this takes a few percent of one core.
    return max(20, 30 * (time.monotonic() - started))
