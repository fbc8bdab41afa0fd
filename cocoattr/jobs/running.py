"""Finding due jobs, and running one under a lease."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F, Q
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.jobs.models import UNFINISHED, Job

log = logging.getLogger(__name__)

# A job that a researcher is waiting for gives up after this many failures; others never do.
MOST_FAILURES = 5


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def add_duties() -> None:
    """Give each started campaign a row for each duty."""
    duties = {name: entry for name, entry in queue.registry.items() if entry.every}
    started = Campaign.objects.exclude(state=Campaign.State.DRAFT).values_list("id", flat=True)
    present = set(Job.objects.filter(recurring=True).values_list("campaign", "name"))
    missing = [
        Job(campaign_id=campaign, name=name, long=entry.long, recurring=True)
        for campaign in started
        for name, entry in duties.items()
        if (campaign, name) not in present
    ]
    Job.objects.bulk_create(missing, ignore_conflicts=True)


def take_due(long: bool, most: int) -> list[int]:
    """Ids of due jobs, marked as sent. One whose message was lost is sent again after a lease."""
    now = timezone.now()
    unsent = Q(sent=None) | Q(sent__lt=_after(-settings.JOB_LEASE_SECONDS))
    due = Job.objects.filter(unsent, state__in=UNFINISHED, due__lte=now, long=long)
    ids = list(due.order_by("due", "id").values_list("id", flat=True)[:most])
    if ids:
        due.filter(id__in=ids).update(sent=now)
    return ids


def run(job_id: int, runner: str = "", long_places: int | None = None) -> Job | None:
    """Claim a due job and run it. `runner` may hold at most `long_places` long jobs at once."""
    job = _claim(job_id, runner, long_places)
    if job is None:
        return None
    claim = Job.objects.filter(pk=job.pk, run=job.run)
    entry = queue.registry.get(job.name)
    if entry is None:  # Left by a release that had this job.
        claim.delete()
        return job
    try:
        with _lease(claim, job.long):
            result = entry.function(job.campaign, **job.arguments)
    except Exception as error:
        if not isinstance(error, UserError):
            log.exception("%s failed for campaign %s", job.name, job.campaign_id)
        if not connection.is_usable():
            connection.close()
        _failed(job, claim, error)
    else:
        _succeeded(job, claim, entry, result)
    return job


def _claim(job_id: int, runner: str, long_places: int | None) -> Job | None:
    now = timezone.now()
    due = Job.objects.filter(pk=job_id, state__in=UNFINISHED, due__lte=now)
    job = due.select_related("campaign").first()
    if job is None:
        Job.objects.filter(pk=job_id).update(sent=None)
        return None
    # A job found running has lost its process, perhaps by using up its memory.
    job.failures += job.state == Job.State.RUNNING
    claimed = due.filter(run=job.run).update(
        state=Job.State.RUNNING,
        run=job.run + 1,
        runner=runner,
        due=_after(settings.JOB_LEASE_SECONDS),
        sent=None,
        again=False,
        failures=job.failures,
    )
    if not claimed:
        return None
    job.run += 1
    claim = Job.objects.filter(pk=job.pk, run=job.run)
    if job.title and job.failures > MOST_FAILURES:
        _failed(job, claim, UserError("Its process kept dying, perhaps for lack of memory."))
        return None
    if job.long and long_places is not None:
        held = Job.objects.filter(state=Job.State.RUNNING, long=True, runner=runner, due__gt=now)
        if held.count() > long_places:
            claim.update(state=Job.State.WAITING, due=job.due)
            return None
    return job


@contextmanager
def _lease(claim: Any, long: bool) -> Iterator[None]:
    """Keep the claim alive, and its progress current, from a thread."""
    report, finished = queue.Report(), threading.Event()
    pause = min(settings.JOB_LEASE_SECONDS / 4, 1 if long else 5)

    def renew() -> None:
        while not finished.wait(pause):
            # The database may be restarting; the next beat reconnects.
            with suppress(DatabaseError):
                connection.close_if_unusable_or_obsolete()
                claim.filter(state=Job.State.RUNNING).update(
                    due=_after(settings.JOB_LEASE_SECONDS),
                    sent=None,
                    progress=report.share,
                    note=report.note[:300],
                )
        connection.close()

    token = queue.current_report.set(report)
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        queue.current_report.reset(token)


def _succeeded(job: Job, claim: Any, entry: queue.Entry, result: Any) -> None:
    now = timezone.now()
    if entry.every:
        rest = {"state": Job.State.WAITING, "finished": now, "failures": 0, "error": ""}
        with transaction.atomic():
            pause = entry.every if result is None else result
            if not claim.filter(again=False).update(due=_after(pause), **rest):
                claim.update(due=now, **rest)
    elif job.title:
        claim.update(state=Job.State.DONE, finished=now, result=result, progress=1, error="")
    else:
        claim.delete()


def _failed(job: Job, claim: Any, error: Exception) -> None:
    mistake = isinstance(error, UserError)
    message = str(error) if mistake else f"{type(error).__name__}: {error}"
    if not job.recurring and (mistake or (job.title and job.failures >= MOST_FAILURES)):
        claim.update(state=Job.State.FAILED, finished=timezone.now(), error=message)
    else:
        claim.update(
            state=Job.State.WAITING,
            due=_after(min(2 ** min(job.failures, 9), 300)),
            failures=F("failures") + 1,
            error=message,
        )
