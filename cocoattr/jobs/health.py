"""Whether background work is getting done."""

from datetime import timedelta

from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.jobs.models import UNFINISHED, Job

PATIENCE = timedelta(seconds=90)


def tick_stopped(campaign: Campaign) -> bool:
    """True when work has long been due and nothing has picked it up."""
    late = timezone.now() - PATIENCE
    jobs = Job.objects.filter(campaign=campaign, state__in=UNFINISHED)
    if campaign.started and campaign.started < late and not jobs.filter(recurring=True).exists():
        return True
    # A long job may fairly wait behind another, so it counts only while none is running.
    alive = Job.objects.filter(state=Job.State.RUNNING, due__gt=timezone.now()).exists()
    return (jobs.filter(long=False) if alive else jobs).filter(due__lt=late).exists()


def failing(campaign: Campaign) -> list[Job]:
    """Jobs that keep raising errors and are still being retried."""
    return list(Job.objects.filter(campaign=campaign, state__in=UNFINISHED, failures__gte=3)[:10])
