"""Keeping each worker's gold record, and stopping those who answer without looking."""

import numpy as np

from cocoattr.algorithms.votes import UNASKED, Array
from cocoattr.algorithms.workers import Tally, blindness, unreliable
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import slots, workers
from cocoattr.crowd.counting import GOLD_FIELDS
from cocoattr.crowd.models import Assignment, Worker
from economic.models import KIND, Record

# A worker is judged on their latest checks, so that one who stops looking after a good start is
# noticed: on this many together with their seed record, and on the last few alone.
WINDOW = 100
LATELY = (24, 48)
# What a researcher's trust or restoring counts for, so that the planner heeds that worker's votes.
VOUCHED = np.array([[500.0, 10.0], [20.0, 200.0]])


def review(campaign: Campaign, track_record: Tally) -> None:
    """Take in the latest gold answers, and stop whoever they show to be unreliable."""
    records = {r.pk: r for r in Record.objects.filter(worker__campaign=campaign)}
    everyone, changed = list(campaign.workers.order_by("id")), []
    seed = track_record.lookup([worker.pk for worker in everyone])
    for worker, earlier in zip(everyone, seed, strict=True):
        totals = [[getattr(worker, name) for name in GOLD_FIELDS], earlier.round(1).tolist()]
        if worker.pk not in records or records[worker.pk].totals != totals:
            records[worker.pk] = _record(worker, totals, earlier)
            changed.append(records[worker.pk])
    Record.objects.bulk_create(
        changed,
        update_conflicts=True,
        unique_fields=["worker"],
        update_fields=["totals", "recent", "evidence"],
    )
    blind = set(unreliable(_tally({pk: r.evidence for pk, r in records.items()})).tolist())
    # Nobody should be paid to go on giving votes that the planner ignores.
    recent = _tally({pk: r.recent for pk, r in records.items()})
    blind.update(unreliable(track_record + recent).tolist())
    for worker in everyone:
        if worker.pk in blind and worker.standing == Worker.Standing.ACTIVE:
            (nos, false_alarms), (misses, found) = records[worker.pk].evidence
            workers.stop(
                worker,
                "Their answers do not depend on the picture: they ticked "
                f"{found:.0f} of {found + misses:.0f} checks that apply, and "
                f"{false_alarms:.0f} of {nos + false_alarms:.0f} that do not.",
            )


def _record(worker: Worker, totals: list, seed: Array) -> Record:
    outcomes = _latest_checks(worker) if any(totals[0]) else np.zeros(0, np.intp)
    recent, *lately = (
        np.bincount(outcomes[:n], minlength=4).reshape(2, 2) for n in (WINDOW, *LATELY)
    )
    # The seed record fades as checks take its place.
    evidence = seed * (1 - recent.sum() / WINDOW) + recent
    # Doubt about the last few brings more gold, which soon settles it either way.
    worst = max(lately, key=blindness)
    if blindness(worst) > max(blindness(evidence), 0):
        evidence = worst
    return Record(worker=worker, totals=totals, recent=recent.tolist(), evidence=evidence.tolist())


def _latest_checks(worker: Worker) -> Array:
    """2 * truth + answer, newest first."""
    pages = worker.assignments.filter(kind=KIND, state=Assignment.State.COUNTED).order_by("-id")
    rows = list(pages.values_list("packed_slots", "packed_answers")[:WINDOW])
    expected = slots.unpack(b"".join(row[0] for row in rows))["expected"]
    answers = np.frombuffer(b"".join(row[1] for row in rows), np.int8)
    return (2 * expected + answers)[(expected != UNASKED) & (answers != slots.SKIPPED)]


def tally(campaign: Campaign, track_record: Tally) -> Tally:
    """The gold tally for the planner, which ignores the votes of whoever it finds unreliable."""
    records = Record.objects.filter(worker__campaign=campaign)
    gold = _tally(dict(records.values_list("worker_id", "recent")))
    doubted = campaign.workers.filter(id__in=unreliable(track_record + gold).tolist())
    vouched = [w.pk for w in doubted if w.standing == Worker.Standing.TRUSTED or _restored(w)]
    return gold + _tally(dict.fromkeys(vouched, VOUCHED))


def _restored(worker: Worker) -> bool:
    return worker.standing == Worker.Standing.ACTIVE and worker.reviewed_at > 0


def _tally(counts: dict) -> Tally:
    ids = sorted(counts)
    return Tally(np.array(ids, np.uint32), np.reshape([counts[pk] for pk in ids], (-1, 2, 2)))
