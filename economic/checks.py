"""Keeping each worker's gold record, and stopping those who answer without looking."""

import numpy as np
from django.db import transaction

from cocoattr.algorithms.votes import Array
from cocoattr.algorithms.workers import Tally, unreliable
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import workers
from cocoattr.crowd.counting import GOLD_FIELDS
from cocoattr.crowd.models import Worker
from economic.models import Record

# Older checks fade beyond this many positives, and as many negatives, so that someone who stops
# looking after a good start is noticed.
WINDOW = 50
# What a researcher's trust or restoring counts for, so that the planner heeds that worker's votes.
VOUCHED = np.array([[500.0, 10.0], [20.0, 200.0]])


def review(campaign: Campaign, track_record: Tally) -> None:
    """Take in the latest gold answers, and stop whoever they show to be unreliable."""
    with transaction.atomic():
        records = {r.pk: r for r in Record.objects.filter(worker__campaign=campaign)}
        everyone, changed = list(campaign.workers.order_by("id")), []
        seed = track_record.lookup([worker.pk for worker in everyone])
        for worker, earlier in zip(everyone, seed, strict=True):
            totals = np.reshape([getattr(worker, name) for name in GOLD_FIELDS], (2, 2))
            blank = np.zeros((2, 2)).tolist()
            record = records.setdefault(
                worker.pk, Record(worker=worker, totals=blank, recent=blank)
            )
            recent = _faded(np.array(record.recent), totals - record.totals)
            # The seed record fades too, as checks take its place.
            evidence = _faded(earlier, recent)
            if (totals.tolist(), evidence.tolist()) != (record.totals, record.evidence):
                record.totals = totals.tolist()
                record.recent, record.evidence = recent.tolist(), evidence.tolist()
                changed.append(record)
        Record.objects.bulk_create(
            changed,
            update_conflicts=True,
            unique_fields=["worker"],
            update_fields=["totals", "recent", "evidence"],
        )
    blind = set(unreliable(_tally({pk: r.evidence for pk, r in records.items()})).tolist())
    for worker in everyone:
        if worker.pk in blind and worker.standing == Worker.Standing.ACTIVE:
            (nos, false_alarms), (misses, found) = records[worker.pk].evidence
            workers.stop(
                worker,
                "Their answers do not depend on the picture: they ticked "
                f"{found:.0f} of {found + misses:.0f} checks that apply, and "
                f"{false_alarms:.0f} of {nos + false_alarms:.0f} that do not.",
            )


def tally(campaign: Campaign, track_record: Tally) -> Tally:
    """The gold tally for the planner, which ignores the votes of whoever it finds unreliable."""
    records = Record.objects.filter(worker__campaign=campaign)
    gold = _tally(dict(records.values_list("worker_id", "recent")))
    doubted = campaign.workers.filter(id__in=unreliable(track_record + gold).tolist())
    vouched = [w.pk for w in doubted if w.standing == Worker.Standing.TRUSTED or _restored(w)]
    return gold + _tally(dict.fromkeys(vouched, VOUCHED))


def _restored(worker: Worker) -> bool:
    return worker.standing == Worker.Standing.ACTIVE and worker.reviewed_at > 0


def _faded(old: Array, new: Array) -> Array:
    room = np.maximum(WINDOW - new.sum(axis=1, keepdims=True), 0)
    return np.round(old * np.minimum(1, room / np.maximum(old.sum(1, keepdims=True), 1)) + new, 3)


def _tally(counts: dict) -> Tally:
    ids = sorted(counts)
    return Tally(np.array(ids, np.uint32), np.reshape([counts[pk] for pk in ids], (-1, 2, 2)))
