"""The tick, and the Celery task that runs one job."""

import gc
from typing import Any

from celery.signals import task_prerun, worker_init
from django.db import close_old_connections

from cocoattr.base import home
from cocoattr.celery import KEPT_FOR_QUICK_JOBS, app
from cocoattr.jobs import health, running


@app.task
def tick(long: bool = True) -> None:
    """Send due jobs to Celery, the long ones too unless told not to. Two ticks may overlap."""
    health.note_tick()
    running.add_duties()
    send(long=False)
    if long:
        send(long=True)


def send(long: bool, most: int = 16) -> int:
    due = running.take_due(long, most)
    for job_id in due:
        run_job.delay(job_id)
    return len(due)


@app.task(bind=True)
def run_job(task: Any, job_id: int) -> None:
    if task.request.is_eager:
        running.run(job_id)
        return
    job = running.run(job_id, task.request.hostname, app.conf.long_places)
    # A chain of jobs should not wait for the tick between its links.
    if job and not job.recurring:
        send(long=True)


@task_prerun.connect
def check_connection(task: Any, **_: Any) -> None:
    """As Django does before a request, so that a restart of the database fails no task."""
    if not task.request.is_eager:
        close_old_connections()


@worker_init.connect
def start_worker(sender: Any, **_: Any) -> None:
    app.conf.long_places = max(1, sender.concurrency - KEPT_FOR_QUICK_JOBS)
    home.prepare()
    # What is loaded by now lives for ever, and the collector need not walk it again in each job.
    gc.freeze()
