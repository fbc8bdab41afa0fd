"""How long a page takes."""

import time
from statistics import median

from django.db.models import QuerySet

from cocoattr.base import prepared
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import kinds
from cocoattr.crowd.models import Assignment, Worker

# A longer silence than this on one page is a break, not work.
LONGEST_PAUSE = 300
RECENT_PAGES = 200
FEWEST_PAGES = 10
# A median of so many pages moves slowly, so each process keeps it for this many seconds.
KEPT_FOR = 5
_kept: dict[tuple, tuple[float, float]] = {}


def measured(campaign: Campaign, kind: str) -> float | None:
    """Median seconds over recent pages of this kind, or None while there are too few.

    Pages of workers who were stopped or discarded are left out: rushing must not lower the pay.
    """
    key, now = (campaign.pk, campaign.created, kind), time.monotonic()
    until, value = _kept.get(key, (0, 0))
    if now < until:
        return value
    times = [seconds for (seconds,) in _recent(campaign.pk, kind)]
    if len(times) == RECENT_PAGES:
        _kept[key] = now + KEPT_FOR, median(times)
    return median(times) if len(times) >= FEWEST_PAGES else None


@prepared.query
def _recent(campaign_id: int, kind: str) -> QuerySet:
    # With `kind=kind`, PostgreSQL walks back through all assignments instead of using the index.
    recent = Assignment.objects.filter(
        campaign=campaign_id,
        kind__gte=kind,
        kind__lte=kind,
        state=Assignment.State.COUNTED,
        worker__standing__in=[Worker.Standing.ACTIVE, Worker.Standing.TRUSTED],
    )
    return recent.order_by("-kind", "-id").values_list("seconds")[:RECENT_PAGES]


def seconds(campaign: Campaign, kind: str) -> float:
    """Seconds to expect for a page: as measured, or until then as is typical of its kind."""
    return max(measured(campaign, kind) or kinds.registry[kind].typical_seconds, 1.0)
