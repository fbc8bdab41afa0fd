from django.db import models

from cocoattr.catalog.models import Campaign


class Snapshot(models.Model):
    """Figures that take too long to work out in a request. They can always be taken again."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="snapshots")
    part = models.CharField(max_length=20)
    version = models.PositiveSmallIntegerField()
    # Differs whenever the figures might.
    as_of = models.TextField()
    # Differs once a researcher has done something, or a job of theirs has ended.
    decisions = models.TextField()
    rest_until = models.DateTimeField()
    figures = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "part"], name="one_snapshot")]
