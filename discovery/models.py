"""Words that may become attributes, and where they were found."""

from django.db import models

from cocoattr.catalog.models import Attribute, Campaign, Category


class Candidate(models.Model):
    class State(models.TextChoices):
        PENDING = "pending"
        ACCEPTED = "accepted"  # It made its attribute.
        MERGED = "merged"  # It joined an attribute that was there.
        REJECTED = "rejected"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="candidates")
    word = models.CharField(max_length=100)
    # The same for a word's spellings and inflections.
    group = models.CharField(max_length=100)
    # Times found near a category's name in a corpus, and times typed by a worker.
    mined = models.PositiveIntegerField(default=0)
    suggested = models.PositiveIntegerField(default=0)
    type = models.CharField(max_length=50, blank=True)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    attribute = models.ForeignKey(Attribute, models.SET_NULL, null=True, related_name="candidates")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "word"], name="one_candidate")]
        indexes = [models.Index(fields=["campaign", "state", "group"])]

    def __str__(self) -> str:
        return self.word


class Mention(models.Model):
    """How often a word came up for one category, in one corpus or on one HIT."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="mentions")
    category = models.ForeignKey(Category, models.CASCADE, related_name="mentions")
    # The corpus's checksum, so that mining it again replaces its counts. Empty for a HIT.
    corpus = models.CharField(max_length=64, blank=True)
    count = models.PositiveIntegerField(default=1)
