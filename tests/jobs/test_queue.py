from datetime import timedelta

import pytest
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.jobs import health, queue, running, tasks
from cocoattr.jobs.models import Job
from cocoattr.pipeline import lifecycle

PAST = timezone.now() - timedelta(hours=1)
runs = []


@queue.job(long=True)
def work(campaign, outcome="fine"):
    runs.append(outcome)
    if outcome != "fine":
        raise {"mistake": UserError, "bug": KeyError}[outcome]("the cause")
    return {"ran": len(runs)}


@pytest.fixture
def campaign(db):
    runs.clear()
    return lifecycle.create("jobs")


def test_a_job_asked_for_twice_and_delivered_twice_runs_once(campaign):
    job = queue.enqueue(work, campaign, title="Work")
    assert queue.enqueue(work, campaign).pk == job.pk
    running.run(job.pk)
    running.run(job.pk)
    job.refresh_from_db()
    assert (job.state, job.result) == ("done", {"ran": 1})


def test_a_job_whose_message_was_lost_is_sent_again(campaign):
    job = queue.enqueue(work, campaign)
    assert running.take_due(True, 5) == [job.pk]
    assert running.take_due(True, 5) == []
    Job.objects.update(sent=PAST)
    assert running.take_due(True, 5) == [job.pk]


def test_a_job_whose_process_died_runs_again_once_its_lease_is_out(campaign):
    queue.enqueue(work, campaign)
    Job.objects.update(state="running", due=timezone.now() + timedelta(minutes=1))
    tasks.tick()
    assert runs == []
    Job.objects.update(due=PAST)
    tasks.tick()
    assert runs == ["fine"]


def test_a_mistake_ends_a_job_but_a_fault_is_retried_and_jams_nothing(campaign):
    mistake = queue.enqueue(work, campaign, key="1", title="Import", outcome="mistake")
    bug = queue.enqueue(work, campaign, key="2", outcome="bug")
    queue.enqueue(work, campaign, key="3")
    tasks.tick()
    mistake.refresh_from_db()
    bug.refresh_from_db()
    assert runs == ["mistake", "bug", "fine"]
    assert (mistake.state, mistake.error) == ("failed", "the cause")
    assert bug.state == "waiting" and bug.due > timezone.now()


def test_long_jobs_cannot_take_all_of_a_workers_processes(campaign):
    first, second = (queue.enqueue(work, campaign, key=key) for key in "12")
    later = timezone.now() + timedelta(minutes=1)
    Job.objects.filter(pk=first.pk).update(state="running", runner="one", due=later)
    assert running.run(second.pk, "one", long_places=1) is None
    assert running.run(second.pk, "two", long_places=1)


def test_a_stopped_tick_is_noticed(campaign):
    queue.enqueue(work, campaign, outcome="bug")
    assert not health.tick_stopped(campaign)
    Job.objects.update(due=PAST)
    assert health.tick_stopped(campaign)
    tasks.tick(long=False)
    assert not health.tick_stopped(campaign)
