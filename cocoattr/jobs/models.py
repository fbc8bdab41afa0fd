from django.db import models
from django.utils import timezone

from cocoattr.catalog.models import Campaign


class Job(models.Model):
    """Work to be done outside a request. Redis only carries ids, so losing it loses nothing."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="jobs")
    name = models.CharField(max_length=200)
    # Unfinished jobs of a campaign differ in name or key.
    key = models.CharField(max_length=200, blank=True)
    arguments = models.JSONField(default=dict)
    long = models.BooleanField(default=False)
    recurring = models.BooleanField(default=False)
    # A job with a title is shown to researchers and kept when it ends.
    title = models.CharField(max_length=300, blank=True)

    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    # When a waiting job may start, or when a running one is taken for dead.
    due = models.DateTimeField(default=timezone.now)
    sent = models.DateTimeField(null=True)
    # Counts claims, so that a process that lost its claim cannot write its outcome.
    run = models.PositiveBigIntegerField(default=0)
    runner = models.CharField(max_length=200, blank=True)
    # Asked for again while running: what it read may be out of date already.
    again = models.BooleanField(default=False)
    failures = models.PositiveIntegerField(default=0)

    progress = models.FloatField(default=0)
    note = models.CharField(max_length=300, blank=True)
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)
    finished = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["campaign", "name", "key"],
                condition=models.Q(state__in=["waiting", "running"]),
                name="one_unfinished_job",
            )
        ]
        indexes = [models.Index(fields=["state", "due"])]


class Pulse(models.Model):
    """The one row that says when the tick last ran."""

    time = models.DateTimeField()


UNFINISHED = [Job.State.WAITING, Job.State.RUNNING]
