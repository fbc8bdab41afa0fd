"""Turning confirmed answers into votes, setting votes aside, and rebuilding them all."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from django.db import transaction

from cocoattr.algorithms.votes import ANONYMOUS, UNASKED, Array, Votes
from cocoattr.base import bulk
from cocoattr.base.progress import Progress, silent
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import kinds, sheets
from cocoattr.crowd.models import Assignment, Report, Worker
from cocoattr.crowd.slots import SKIPPED, Why, unpack

GOLD_FIELDS = ["gold_correct_nos", "gold_false_alarms", "gold_misses", "gold_hits"]
# An answer with all that a sheet needs to know about it.
CAST = np.dtype(
    [("object", "<i8"), ("attribute", "<u2"), ("worker", "<u4"), ("answer", "u1"), ("why", "u1")]
)


def count(assignment: Assignment, worker: Worker) -> None:
    """Count a confirmed assignment. The caller holds the worker's lock, and saves both rows."""
    kind = kinds.registry[assignment.kind]
    slots, answers = assignment.slots, assignment.answers
    assignment.state = Assignment.State.COUNTED
    worker.pages += 1
    worker.slots += len(slots)
    worker.seconds += assignment.seconds
    if len(answers) and not kind.is_quiz:
        gold = (slots["expected"] != UNASKED) & (answers != SKIPPED)
        tally = np.bincount(slots["expected"][gold] * 2 + answers[gold], minlength=4)
        for name, more in zip(GOLD_FIELDS, tally.tolist(), strict=True):
            setattr(worker, name, getattr(worker, name) + more)
        if worker.standing != Worker.Standing.DISCARDED:
            _add(worker.campaign, cast([(worker.pk, assignment.packed_slots, answers.tobytes())]))
    if reports := assignment.payload.get("reports"):
        Report.objects.bulk_create(
            Report(campaign=worker.campaign, worker=worker, assignment=assignment, **report)
            for report in reports
        )
    kind.count(assignment)


def cast(pages: Iterable[tuple[int, Any, Any]]) -> Array:
    """The votes on pages of (worker id, packed slots, packed answers). Gold answers are none."""
    pages = [page for page in pages if len(page[2])]
    slots = unpack(b"".join(page[1] for page in pages))
    answers = np.frombuffer(b"".join(page[2] for page in pages), np.int8)
    votes = np.empty(len(slots), CAST)
    for name in ("object", "attribute", "why"):
        votes[name] = slots[name]
    votes["worker"] = np.repeat([page[0] for page in pages], [len(page[2]) for page in pages])
    votes["answer"] = answers
    return votes[(slots["why"] != Why.GOLD) & (answers != SKIPPED)]


def counted(campaign: Campaign, **which: Any) -> Any:
    """Rows for `cast`, from the campaign's counted assignments, oldest first."""
    pages = Assignment.objects.filter(campaign=campaign, state=Assignment.State.COUNTED, **which)
    return pages.order_by("submitted", "id").values_list(
        "worker_id", "packed_slots", "packed_answers"
    )


def _add(campaign: Campaign, votes: Array) -> None:
    if len(votes):
        with sheets.editing(campaign, votes["object"], int(votes["attribute"].max()) + 1) as batch:
            enter(batch, votes)


def enter(batch: sheets.Batch, votes: Array) -> None:
    rows, columns = batch.rows(votes["object"]), votes["attribute"]
    batch.add(Votes.of(rows, columns, votes["worker"], votes["answer"]))
    # The first reason stays. Of several writes to a cell the last wins, hence the reversal.
    first = np.flatnonzero(batch.why[rows, columns] == Why.NEVER)[::-1]
    batch.why[rows[first], columns[first]] = votes["why"][first]


def by_object(votes: Array, ids: Array) -> Iterable[tuple[Array, Array]]:
    """A few hundred of the sorted `ids` at a time, each time with their votes."""
    order = np.argsort(votes["object"], kind="stable")
    objects = votes["object"][order]
    for chunk in bulk.chunks(ids, 500):
        start, stop = np.searchsorted(objects, [chunk[0], chunk[-1] + 1])
        yield chunk, votes[order[start:stop]]


def recount_worker(campaign: Campaign, worker_id: int) -> None:
    """Take a worker's votes out of the sheets, or put them back, as their standing now says."""
    votes = cast(counted(campaign, worker_id=worker_id).iterator())
    for ids, theirs in by_object(votes, np.unique(votes["object"])):
        with transaction.atomic():
            worker = Worker.objects.select_for_update(no_key=True).get(pk=worker_id)
            with sheets.editing(campaign, ids) as batch:
                if worker.standing == Worker.Standing.DISCARDED:
                    batch.remove(batch.votes.worker == worker_id)
                else:
                    enter(batch, theirs)


def relabel(campaign: Campaign, progress: Progress = silent) -> None:
    """Conclude every label again, after a change to the number of votes needed."""
    ids = list(campaign.sheets.order_by("pk").values_list("pk", flat=True))
    for done, chunk in enumerate(bulk.chunks(ids, 500)):
        progress(done * 500 / len(ids), "Concluding labels")
        campaign.refresh_from_db(fields=["votes_needed"])
        with sheets.editing(campaign, chunk) as batch:
            batch.verdicts[:] = UNASKED


def rebuild(campaign: Campaign, *, repair: bool, progress: Progress = silent) -> int:
    """Count the objects whose stored votes or labels differ from what the assignments give.

    An answer that arrives meanwhile is no difference: it is left as it is.
    """
    discarded = set(
        campaign.workers.filter(standing=Worker.Standing.DISCARDED).values_list("id", flat=True)
    )
    ids = np.array(campaign.sheets.order_by("pk").values_list("pk", "news"), np.int64)
    ids, news = ids.reshape(-1, 2).T
    pages = (page for page in counted(campaign).iterator() if page[0] not in discarded)
    wrong = 0
    for chunk, votes in by_object(cast(pages), ids):
        at = np.searchsorted(ids, chunk)
        progress(at[0] / len(ids), "Rebuilding labels")
        stored = sheets.load(campaign, chunk)
        differ = _differences(campaign, stored, votes) & (stored.news == news[at])
        wrong += int(differ.sum())
        if repair and differ.any():
            with sheets.editing(campaign, chunk[differ]) as batch:
                still = batch.news == news[at][differ]
                batch.remove(still[batch.votes.object] & (batch.votes.worker != ANONYMOUS))
                enter(batch, votes[np.isin(votes["object"], batch.ids[still])])
    return wrong


def _differences(campaign: Campaign, batch: sheets.Batch, votes: Array) -> Array:
    def in_order(votes: Votes) -> list[bytes]:
        return votes[np.lexsort(votes.columns[::-1])].pack(len(batch))

    stored, verdicts = in_order(batch.votes), batch.verdicts.copy()
    batch.remove(batch.votes.worker != ANONYMOUS)
    enter(batch, votes)
    batch.verdicts = verdicts
    other_votes = np.array([a != b for a, b in zip(stored, in_order(batch.votes), strict=True)])
    return other_votes | (batch.conclude(campaign.votes_needed) != batch.labels).any(axis=1)
