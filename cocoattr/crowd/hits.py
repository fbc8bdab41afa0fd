"""The pool of HITs: adding to it, finding a page for a worker, and what is left in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from cocoattr.algorithms.votes import Array
from cocoattr.base import prepared
from cocoattr.catalog.models import Campaign, Object
from cocoattr.crowd import kinds, pace
from cocoattr.crowd.models import Assignment, Hit, Report, Worker
from cocoattr.crowd.slots import unpack

# A team member who has not been seen for this long is no longer counted on.
ABSENT_AFTER = timedelta(days=3)


def askable(campaign: Campaign) -> QuerySet[Object]:
    """Objects that may go on a page: they have a photo, and no report on them is waiting."""
    reported = Report.objects.filter(campaign=campaign, resolved=False, object__isnull=False)
    return Object.objects.askable(campaign).exclude(id__in=reported.values("object"))


def askable_among(campaign: Campaign, object_ids: list[int]) -> list[int]:
    found = _askable_among(object_ids, campaign_id=campaign.pk, simulated=campaign.simulated)
    return [pk for (pk,) in found]


@prepared.query
def _askable_among(object_ids: list[int], *, campaign_id: int, simulated: bool) -> QuerySet:
    campaign = Campaign(pk=campaign_id, simulated=simulated)
    return askable(campaign).filter(id__in=object_ids).values_list("id")


def post(hits: Iterable[Hit]) -> list[Hit]:
    """Add HITs to the pool. Workers get them in this order."""
    return Hit.objects.bulk_create(hits, batch_size=1000)


def waiting(campaign: Campaign | int, *names: str) -> QuerySet[Hit]:
    """HITs of these kinds, or of any, that have a place free."""
    hits = Hit.objects.filter(campaign=campaign, places__gt=0)
    return hits.filter(kind__in=names) if names else hits


def out(campaign: Campaign, *names: str) -> QuerySet[Assignment]:
    """Assignments that are being worked on, or that wait for the marketplace's confirmation."""
    found = Assignment.objects.filter(campaign=campaign)
    # Two lookups, each served by a small partial index.
    ids = found.filter(state=Assignment.State.OPEN).values("id")
    ids = ids.union(found.filter(state=Assignment.State.SUBMITTED).values("id"), all=True)
    pending = Assignment.objects.filter(id__in=ids)
    return pending.filter(kind__in=names) if names else pending


def unfinished(campaign: Campaign, *names: str) -> bool:
    # One statement, so that a place moving between the two tables cannot be missed in both.
    places = waiting(campaign, *names).values("id")
    return bool(places.union(out(campaign, *names).values("id"), all=True)[:1])


def pending_slots(campaign: Campaign, *names: str) -> Array:
    """The slots of all unfinished HITs of these kinds.

    One statement, so that a place moving between the two tables cannot be missed in both.
    """
    pages = waiting(campaign, *names).values_list("packed_slots")
    pages = pages.union(out(campaign, *names).values_list("hit__packed_slots"), all=True)
    return unpack(b"".join(page for (page,) in pages))


def busy_objects(campaign: Campaign, *names: str) -> Array:
    """Ids of the objects with a question on an unfinished HIT of these kinds.

    Call it before reading their sheets: an object that is not busy then has all its votes in.
    """
    return np.unique(pending_slots(campaign, *names)["object"])


def withdraw(campaign: Campaign, *names: str) -> None:
    """Hand out no more of these HITs. Whoever has one may finish it."""
    taken = out(campaign, *names).values("hit")
    for hits in (waiting(campaign, *names), Hit.objects.filter(id__in=taken)):
        hits.update(places=0, withdrawn=True)


def open_to(worker: Worker, names: Sequence[str]) -> QuerySet[Hit]:
    return _open_to(worker.campaign_id, f",{worker.pk},", names)


def _open_to(campaign_id: int, mark: str, names: Sequence[str]) -> QuerySet[Hit]:
    return waiting(campaign_id, *names).exclude(closed_to__contains=mark)


def claim(worker: Worker, names: Sequence[str]) -> Hit | None:
    """Lock the next HIT of these kinds that is open to the worker."""
    # Starting after the worker's last HIT skips, in one step, all those they have done.
    for after in dict.fromkeys([worker.cursor, 0]):
        for hit in _claim(worker.campaign_id, f",{worker.pk},", after, names=tuple(names)):
            return hit
    return None


@prepared.query
def _claim(campaign_id: int, mark: str, after: int, *, names: tuple[str, ...]) -> QuerySet:
    candidates = _open_to(campaign_id, mark, names).filter(id__gt=after).order_by("id")
    return candidates.select_for_update(skip_locked=True, no_key=True)[:1]


@dataclass(frozen=True)
class OpenWork:
    assignments: int
    seconds: float
    each: float  # Nobody answers a question twice, so one person can do only this many seconds.
    longest_page: float


def free_places(campaign: Campaign, name: str) -> int:
    return waiting(campaign, name).aggregate(places=Sum("places", default=0))["places"]


def open_work(campaign: Campaign, *names: str) -> OpenWork:
    """Free places on HITs of these kinds, or of any, and how long they should take."""
    by_kind = waiting(campaign, *names).values_list("kind").annotate(Count("id"), Sum("places"))
    rows = [(pace.seconds(campaign, kind), pages, places) for kind, pages, places in by_kind]
    return OpenWork(
        assignments=sum(places for _, _, places in rows),
        seconds=sum(seconds * places for seconds, _, places in rows),
        each=sum(seconds * pages for seconds, pages, _ in rows),
        longest_page=max((seconds for seconds, _, _ in rows), default=0),
    )


def team(campaign: Campaign) -> list[Worker]:
    """The team members who can be counted on."""
    lately = timezone.now() - ABSENT_AFTER
    members = campaign.workers.filter(Q(last_seen__gt=lately) | Q(joined__gt=lately))
    return [member for member in members if member.welcome]


def short_of_people(campaign: Campaign) -> int:
    """How many HITs have more free places than there are team members left to take them."""
    if campaign.marketplace != Campaign.Marketplace.TEAM:
        return 0
    members = team(campaign)
    hits = waiting(campaign).filter(divisible=False) if members else waiting(campaign)
    # Few HITs differ in who they are closed to, so count by that.
    groups = hits.values_list("closed_to", "places").annotate(Count("id")).order_by()
    return sum(
        count
        for closed_to, places, count in groups
        if sum(f",{member.pk}," not in closed_to for member in members) < places
    )


def take_place(hit: Hit, worker: Worker) -> None:
    """The caller has locked the HIT, or has just made it."""
    hit.places, hit.closed_to = max(hit.places - 1, 0), f"{hit.closed_to}{worker.pk},"
    prepared.save(hit, "places", "closed_to")


def free_place(assignment: Assignment) -> None:
    hit = Hit.objects.select_for_update(no_key=True).get(pk=assignment.hit_id)
    if not hit.withdrawn and not kinds.registry[hit.kind].is_quiz:
        hit.places += 1
    hit.closed_to = hit.closed_to.replace(f",{assignment.worker_id},", ",")
    hit.save(update_fields=["places", "closed_to"])
