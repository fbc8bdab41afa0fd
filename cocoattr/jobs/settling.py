"""Driving the tick by hand, for simulated crowds that do not want to wait for the clock."""

import time

from django.db.models import Q
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue, tasks
from cocoattr.jobs.models import UNFINISHED, Job

NO_WORKER_SECONDS = 60


def settle(campaign: Campaign) -> None:
    """Tick until each of the campaign's duties has run afresh and no job is due.

    With `REDIS_URL` set, the work is done by Celery workers and this waits for them.
    """
    jobs = campaign.jobs.filter(state__in=UNFINISHED)
    queue.wake(campaign)
    asked = alive = timezone.now()
    while True:
        tasks.tick()
        now = timezone.now()
        if broken := jobs.exclude(error="").filter(state=Job.State.WAITING, due__gt=now).first():
            raise UserError(f"{broken.name} failed: {broken.error}")
        unrun = Q(recurring=True) & (Q(finished=None) | Q(finished__lt=asked) | Q(due__lte=asked))
        once = Q(recurring=False) & (Q(state=Job.State.RUNNING) | Q(due__lte=now))
        if not jobs.filter(unrun | once | Q(again=True)).exists():
            return
        if tasks.app.conf.task_always_eager:
            continue
        if jobs.filter(Q(state=Job.State.RUNNING) | Q(finished__gt=alive)).exists():
            alive = now
        elif (now - alive).total_seconds() > NO_WORKER_SECONDS:
            raise UserError("No Celery worker is taking jobs. Run: celery -A cocoattr worker")
        time.sleep(0.05)
