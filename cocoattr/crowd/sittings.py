"""A worker's visit, as a marketplace sees it: begun, ended, and confirmed or found false."""

from decimal import Decimal

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cocoattr.base import prepared
from cocoattr.crowd import counting, hits, workers
from cocoattr.crowd.models import Assignment, Hit, Sitting, Worker


def begin(
    worker: Worker,
    key: str,
    *,
    confirmed: bool,
    allowance: float | None = None,
    patience: float | None = None,
    hand_back: str = "",
    reward: Decimal | None = None,
) -> Sitting:
    """The worker's sitting with this key, made if it is new. `tokens.work_url` opens it."""
    status = Sitting.Status.CONFIRMED if confirmed else Sitting.Status.UNCONFIRMED
    terms = {"allowance": allowance, "patience": patience, "hand_back": hand_back, "reward": reward}
    return worker.sittings.get_or_create(key=key, defaults={"status": status, **terms})[0]


def lock(sitting_id: int) -> Sitting:
    """The sitting, with its worker locked: one worker's requests take turns."""
    for sitting in _locked(sitting_id):
        return sitting
    raise Sitting.DoesNotExist


@prepared.query
def _locked(pk: int) -> QuerySet:
    found = Sitting.objects.select_related("worker__campaign").filter(pk=pk)
    return found.select_for_update(no_key=True, of=["self", "worker"])


@transaction.atomic
def end(sitting: Sitting, why: str) -> None:
    """Give the sitting no more pages. One still in hand returns to the pool, but may be sent in."""
    close(lock(sitting.pk), why)
    sitting.refresh_from_db()


def close(locked: Sitting, why: str) -> None:
    if locked.ended is None:
        locked.ended, locked.end = timezone.now(), why
        locked.save(update_fields=["ended", "end"])
    release(locked, Assignment.State.OPEN, into=Assignment.State.EXPIRED)


def release(locked: Sitting, *states: str, into: str) -> None:
    for assignment in locked.assignments.filter(state__in=states).order_by("hit_id"):
        hits.free_place(assignment)
        assignment.state = into
        assignment.save(update_fields=["state"])


def confirm(sitting: Sitting) -> None:
    """The marketplace vouches for this worker and visit, so its answers become votes.

    This may come late: after `void`, the answers count all the same.
    """
    # A transaction per page: holding one page's sheets while waiting for the next could deadlock.
    while _confirm_a_page(sitting.pk):
        pass
    sitting.refresh_from_db()


@transaction.atomic
def _confirm_a_page(sitting_id: int) -> bool:
    locked = lock(sitting_id)
    waiting = [Assignment.State.SUBMITTED, Assignment.State.VOID]
    assignment = locked.assignments.filter(state__in=waiting).order_by("id").first()
    if assignment is None:
        if locked.status == Sitting.Status.VOID:
            workers.requalify(locked.worker)
        Sitting.objects.filter(pk=sitting_id).update(status=Sitting.Status.CONFIRMED)
        return False
    if assignment.state == Assignment.State.SUBMITTED or retake_place(assignment, locked.worker):
        counting.count(assignment, locked.worker)
        locked.worker.save(update_fields=workers.TOTALS)
    else:
        assignment.state = Assignment.State.SURPLUS
    assignment.save(update_fields=["state"])
    return True


def retake_place(late: Assignment, worker: Worker) -> bool:
    """Claim back the place of an answer that comes late. False if the worker has another turn."""
    hit = Hit.objects.select_for_update(no_key=True).get(pk=late.hit_id)
    if f",{worker.pk}," in hit.closed_to:
        return False
    hits.take_place(hit, worker)
    return True


@transaction.atomic
def void(sitting: Sitting) -> None:
    """The marketplace does not know this visit: free its pages and forget its quiz."""
    locked = lock(sitting.pk)
    if locked.status == Sitting.Status.UNCONFIRMED:
        close(locked, Sitting.End.EXPIRED)
        release(locked, Assignment.State.SUBMITTED, into=Assignment.State.VOID)
        Sitting.objects.filter(pk=sitting.pk).update(status=Sitting.Status.VOID)
        workers.requalify(locked.worker)
    sitting.refresh_from_db()
