"""Whether background work is getting done."""

import math
from datetime import timedelta

from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.jobs.models import UNFINISHED, Job, Pulse

PATIENCE = timedelta(seconds=90)
PULSE_SECONDS = 10


def note_tick() -> None:
    if seconds_since_tick() > PULSE_SECONDS:
        Pulse.objects.update_or_create(pk=1, defaults={"time": timezone.now()})


def seconds_since_tick() -> float:
    pulse = Pulse.objects.first()
    return (timezone.now() - pulse.time).total_seconds() if pulse else math.inf


def tick_stopped(campaign: Campaign) -> bool:
    """True when the campaign has long had work due and the tick is not running."""
    late = timezone.now() - PATIENCE
    waiting = campaign.jobs.filter(state__in=UNFINISHED, due__lt=late).exists()
    unseen = campaign.started and campaign.started < late and not campaign.jobs.exists()
    return bool(waiting or unseen) and seconds_since_tick() > PATIENCE.total_seconds()


def failing(campaign: Campaign) -> list[Job]:
    """Jobs that keep raising errors and are still being retried."""
    return list(Job.objects.filter(campaign=campaign, state__in=UNFINISHED, failures__gte=3)[:10])
