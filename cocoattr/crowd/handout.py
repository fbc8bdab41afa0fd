"""Giving pages to workers, and taking back those they abandon."""

from datetime import timedelta

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cocoattr.base import prepared
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, hours, kinds, pace, sittings
from cocoattr.crowd.models import Assignment, Hit, Sitting, Worker

# A page is held ahead only while this many more wait, so that nobody idles because of it.
PLENTY = 20


@transaction.atomic
def current(sitting_id: int) -> tuple[Sitting, Assignment | None]:
    """The page to show: the one in hand, or the next. None if there is none now, or at the end."""
    sitting = sittings.lock(sitting_id)
    worker, now = sitting.worker, timezone.now()
    if sitting.ended:
        return sitting, None
    held = _in_hand(sitting)
    if held and held[0].touched:
        return sitting, held[0]
    if why := _reason_to_end(sitting):
        sittings.close(sitting, why)
        return sitting, None
    assignment = None
    if worker.campaign.state == Campaign.State.RUNNING:
        assignment = (held and _still_fit(held[0])) or _next(sitting)
    if assignment:
        assignment.touched, assignment.deadline = now, now + lease(worker.campaign)
        prepared.save(assignment, "touched", "deadline")
    _note_lull(sitting, assignment is None)
    worker.last_seen = now
    prepared.save(worker, "last_seen", "cursor")
    return sitting, assignment


@transaction.atomic
def hold_next(sitting_id: int) -> Assignment | None:
    """Reserve the page after the one in hand, so that the browser can load its images."""
    sitting = sittings.lock(sitting_id)
    worker, held = sitting.worker, _in_hand(sitting)
    if len(held) != 1 or kinds.registry[held[0].kind].is_quiz:
        return held[1] if len(held) > 1 else None
    sitting.expected_seconds += held[0].expected_seconds
    if (
        _reason_to_end(sitting)
        or worker.campaign.state != Campaign.State.RUNNING
        or not _plenty(worker.campaign_id)
        or not hours.allow_a_page(worker.campaign)
    ):
        return None
    assignment = _from_pool(sitting, _kinds_for(worker))
    if assignment:
        prepared.save(assignment)
        prepared.save(worker, "cursor")
    return assignment


@prepared.query
def _plenty(campaign_id: int) -> QuerySet:
    return hits.waiting(campaign_id).values_list("id")[PLENTY : PLENTY + 1]


def has_work_for(worker: Worker) -> bool:
    """Whether the worker would get a page, or the quiz that leads to one, right now."""
    campaign = worker.campaign
    if not worker.welcome or campaign.state != Campaign.State.RUNNING:
        return False
    names = list(kinds.registry) if kinds.quiz().can_compose(campaign, worker) else []
    names = names or _kinds_for(worker)
    return hits.open_to(worker, names).exists() or any(
        kinds.registry[name].can_compose(campaign, worker)
        for name in names
        if not kinds.registry[name].is_quiz
    )


def expire(campaign: Campaign) -> None:
    """Return abandoned pages to the pool."""
    overdue = campaign.assignments.filter(state=Assignment.State.OPEN, deadline__lt=timezone.now())
    for pk, sitting_id in overdue.values_list("id", "sitting_id"):
        with transaction.atomic():
            sittings.lock(sitting_id)
            if assignment := overdue.filter(pk=pk).first():
                hits.free_place(assignment)
                overdue.filter(pk=pk).update(state=Assignment.State.EXPIRED)


def lease(campaign: Campaign) -> timedelta:
    return timedelta(minutes=campaign.page_minutes)


@prepared.query
def _open_pages(sitting_id: int) -> QuerySet:
    held = Assignment.objects.filter(sitting=sitting_id, state=Assignment.State.OPEN)
    return held.select_related("hit")


def _in_hand(sitting: Sitting) -> list[Assignment]:
    held = _open_pages(sitting.pk)
    for assignment in held:
        assignment.sitting = sitting
        assignment.worker, assignment.campaign = sitting.worker, sitting.worker.campaign
    return sorted(held, key=lambda assignment: (assignment.touched is None, assignment.pk))


def _still_fit(held: Assignment) -> Assignment | None:
    """The page held ahead. It is given back if one of its objects has been withdrawn since."""
    wanted = kinds.registry[held.kind].objects(held.hit, held.slots)
    if len(hits.askable_among(held.campaign, wanted)) == len(set(wanted)):
        return held
    sittings.release(held.sitting, Assignment.State.OPEN, into=Assignment.State.EXPIRED)
    return None


def _reason_to_end(sitting: Sitting) -> str:
    if sitting.worker.qualification == Worker.Qualification.FAILED:
        return Sitting.End.FAILED_QUIZ
    if not sitting.worker.welcome:
        return Sitting.End.EXCLUDED
    # Another page of the size of those so far must be at least half within the allowance.
    done = sitting.expected_seconds
    if (
        sitting.allowance is not None
        and done + done / max(sitting.pages, 1) / 2 > sitting.allowance
    ):
        return Sitting.End.DONE
    return ""


def _note_lull(sitting: Sitting, idle: bool) -> None:
    now = timezone.now()
    if idle != bool(sitting.idle_since):
        sitting.idle_since = now if idle else None
        sitting.save(update_fields=["idle_since"])
    if sitting.idle_since and sitting.patience is not None:
        campaign = sitting.worker.campaign
        hopeless = campaign.state != Campaign.State.RUNNING or campaign.stage == "done"
        if hopeless or (now - sitting.idle_since).total_seconds() >= sitting.patience:
            sittings.close(sitting, Sitting.End.NO_WORK)


def _needs_quiz(worker: Worker) -> bool:
    return worker.campaign.quiz and worker.qualification != Worker.Qualification.PASSED


def _kinds_for(worker: Worker) -> list[str]:
    return [
        name
        for name, kind in kinds.registry.items()
        if not kind.is_quiz and not (kind.needs_quiz and _needs_quiz(worker))
    ]


def _next(sitting: Sitting) -> Assignment | None:
    worker = sitting.worker
    if not hours.allow_a_page(worker.campaign):
        return None
    names = _kinds_for(worker)
    if assignment := _from_pool(sitting, names):
        return assignment
    if _needs_quiz(worker):
        # The quiz is paid, so it is set only when there is work to pass it for.
        guarded = [name for name, kind in kinds.registry.items() if kind.needs_quiz]
        names = [kinds.quiz().name] if hits.waiting(worker.campaign, *guarded).exists() else []
    for name in names:
        if (hit := kinds.registry[name].compose(worker)) and (assignment := _issue(sitting, hit)):
            return assignment
    return None


def _from_pool(sitting: Sitting, names: list[str]) -> Assignment | None:
    while names and (hit := hits.claim(sitting.worker, names)):
        if assignment := _issue(sitting, hit):
            sitting.worker.cursor = hit.pk
            return assignment
    return None


def _issue(sitting: Sitting, hit: Hit) -> Assignment | None:
    """An unsaved assignment, without objects that have been withdrawn since the HIT was made."""
    worker, kind, slots = sitting.worker, kinds.registry[hit.kind], hit.slots
    hit.campaign = campaign = worker.campaign
    wanted = kind.objects(hit, slots)
    shown = hits.askable_among(campaign, wanted)
    if len(shown) < len(set(wanted)):
        slots = slots[np.isin(slots["object"], shown)]
        if not len(slots):
            Hit.objects.filter(pk=hit.pk).update(places=0, withdrawn=True)
            return None
    hits.take_place(hit, worker)
    paid_by_time = sitting.allowance is not None and not kind.is_quiz
    return Assignment(
        campaign=campaign,
        kind=hit.kind,
        hit=hit,
        worker=worker,
        sitting=sitting,
        packed_slots=kind.issue(hit, worker, slots).tobytes(),
        deadline=timezone.now() + lease(campaign),
        expected_seconds=pace.seconds(campaign, hit.kind) if paid_by_time else 0,
    )
