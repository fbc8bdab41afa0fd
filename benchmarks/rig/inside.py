"""Steps that benchmarks run inside an installation, through `Installation.call`."""

import uuid
from datetime import timedelta

from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sittings, tokens, workers
from cocoattr.crowd.jobs import render_ahead
from cocoattr.jobs import queue, running
from cocoattr.jobs.models import Job
from cocoattr.marketplaces.models import Recruitment
from economic.models import Plan


def resume():
    """Point the copy at this run's sandbox, as if its last round had just been planned."""
    Recruitment.objects.update(url=settings.SANDBOX_ENDPOINT)
    Plan.objects.update(decided=timezone.now())


def make_a_round_overdue():
    Plan.objects.update(decided=timezone.now() - timedelta(hours=1))


def hire(count):
    """Work addresses for new workers, whose sittings are paid by time but do not run out."""
    campaign = Campaign.objects.get()
    names = [uuid.uuid4().hex for _ in range(count)]
    crowd = [workers.join(campaign, "mturk", name, "load", simulated=True) for name in names]
    for worker in crowd:
        # They tick without looking, and would otherwise soon be stopped.
        workers.trust(worker)
    visits = [sittings.begin(worker, "load", confirmed=True, allowance=1e9) for worker in crowd]
    return [tokens.work_url(sitting) for sitting in visits]


def counted_pages():
    return Campaign.objects.get().workers.filter(name="load").aggregate(n=Sum("pages"))["n"]


def leave_out_images():
    """Keep crops from being rendered ahead, for a load that asks for none."""
    running.add_duties()
    duty = Job.objects.filter(name=queue.name_of(render_ahead))
    duty.update(due=timezone.now() + timedelta(days=1))
