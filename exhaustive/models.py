from django.db import models

from cocoattr.catalog.models import Campaign


class SeedState(models.Model):
    """What the exhaustive stage remembers between ticks."""

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="seed_state")
    # Raised by whoever starts to post grids, which stops anyone else who still is.
    round = models.PositiveIntegerField(default=0)
    # Summaries of the campaign when the seed was last found complete, and workers last compared.
    complete_as_of = models.TextField(blank=True)
    compared_as_of = models.TextField(blank=True)
