"""A team's budget. A page goes out only while there is time left for it and for all in hand."""

from django.db.models import QuerySet, Sum, Value

from cocoattr.base import prepared
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import kinds, pace
from cocoattr.crowd.models import Assignment, Worker


def budgeted(campaign: Campaign) -> float | None:
    """The hours that a team's budget allows, whether it was given in hours or in money."""
    limits = [campaign.budget_hours, campaign.budget and campaign.budget / campaign.hourly_wage]
    return min((float(limit) for limit in limits if limit), default=None)


def worked(campaign: Campaign) -> float:
    return campaign.workers.aggregate(total=Sum("seconds", default=0.0))["total"] / 3600


def seconds_left(campaign: Campaign) -> float | None:
    """Seconds of work before the last page goes out. None without a budget."""
    if (limit := budgeted(campaign)) is None:
        return None
    return max(0, (limit - worked(campaign)) * 3600 - _set_aside(campaign))


def allow_a_page(campaign: Campaign) -> bool:
    """Whether one more page fits. Hand it out in the same transaction."""
    if campaign.marketplace != Campaign.Marketplace.TEAM or (limit := budgeted(campaign)) is None:
        return True
    seconds, in_hand, members = _use(campaign)
    # Until the last hours, all the members can take a page at once, so none waits for a lock.
    if seconds + (in_hand + members) * _most_set_aside(campaign) < limit * 3600:
        return True
    # Waiting for the lock while holding the worker's could deadlock. Their page will ask again.
    row = Campaign.objects.filter(pk=campaign.pk).select_for_update(skip_locked=True, no_key=True)
    if not row.exists():
        return False
    seconds, in_hand, _ = _use(campaign)
    return seconds + (in_hand + 1) * _set_aside(campaign) < limit * 3600


def _set_aside(campaign: Campaign) -> float:
    """Seconds kept for a page in hand, on top of those it has taken so far."""
    slowest = max(pace.seconds(campaign, kind) for kind in kinds.registry)
    return min(max(2 * slowest, pace.LONGEST_PAUSE), _most_set_aside(campaign))


def _most_set_aside(campaign: Campaign) -> float:
    return max(campaign.page_minutes * 60, pace.LONGEST_PAUSE)


def _use(campaign: Campaign) -> tuple[float, int, int]:
    """Seconds worked, those on pages in hand included; the pages in hand; the members."""
    rows = _clocks(campaign.pk)
    in_hand = sum(is_page for _, is_page in rows)
    return sum(seconds for seconds, _ in rows), in_hand, len(rows) - in_hand


@prepared.query
def _clocks(campaign_id: int) -> QuerySet:
    # One statement, so that a page being submitted cannot be missed in both tables.
    members = Worker.objects.filter(campaign=campaign_id).order_by()
    pages = Assignment.objects.filter(campaign=campaign_id, state=Assignment.State.OPEN)
    clocks = members.values_list("seconds", Value(0))
    return clocks.union(pages.values_list("seconds", Value(1)), all=True)
