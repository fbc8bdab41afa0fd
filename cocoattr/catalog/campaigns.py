"""A campaign, its settings, who may see it, and the log of what they did."""

from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from cocoattr.base.errors import UserError


def _count(default: int, low: int, high: int, help_text: str) -> Any:
    limits = [MinValueValidator(low), MaxValueValidator(high)]
    return models.PositiveIntegerField(default=default, validators=limits, help_text=help_text)


def _share(default: float, low: float, high: float, help_text: str) -> Any:
    limits = [MinValueValidator(low), MaxValueValidator(high)]
    return models.FloatField(default=default, validators=limits, help_text=help_text)


def _amount(help_text: str, **options: Any) -> Any:
    return models.DecimalField(
        max_digits=12,
        decimal_places=2,
        validators=[MinValueValidator(Decimal("0.01"))],
        help_text=help_text,
        **options,
    )


class CampaignQuerySet(models.QuerySet["Campaign"]):
    def visible_to(self, user: Any) -> "CampaignQuerySet":
        """A superuser runs the installation, and so sees campaigns made on the command line."""
        return self if user.is_superuser else self.filter(memberships__user=user.pk or 0)

    def owned_by(self, user: Any) -> "CampaignQuerySet":
        if user.is_superuser:
            return self
        return self.filter(memberships__user=user.pk or 0, memberships__role=Membership.Role.OWNER)

    def named(self, name: str) -> "Campaign":
        try:
            return self.get(name=name)
        except Campaign.DoesNotExist:
            known = ", ".join(self.values_list("name", flat=True)[:20]) or "none yet"
            raise UserError(f'There is no campaign named "{name}". Campaigns: {known}.') from None


class Campaign(models.Model):
    """One labelling effort. Where the paper gives a number, that number is the default."""

    class State(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        PAUSED = "paused"

    class Stage(models.TextChoices):
        DISCOVERY = "discovery"
        EXHAUSTIVE = "exhaustive"
        ECONOMIC = "economic"
        DONE = "done"

    class Marketplace(models.TextChoices):
        TEAM = "team"
        MTURK = "mturk", "MTurk"
        PROLIFIC = "prolific"

    class Strategy(models.TextChoices):
        LEARNED = "learned", "Learned (cheapest)"
        DISTANCE = "distance", "ELA, Distance"
        BACKOFF = "backoff", "ELA, Backoff"
        POPULATION = "population", "ELA, Population"
        RANDOM = "random", "ELA, Random"
        CATEGORY = "category", "By frequency in the category"
        EXHAUSTIVE = "exhaustive", "Exhaustive only"

    name = models.CharField(max_length=100, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    simulated = models.BooleanField(default=False, editable=False)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT, editable=False)
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.DISCOVERY, editable=False)
    started = models.DateTimeField(null=True, editable=False)
    random_seed = models.PositiveIntegerField(default=0, editable=False)
    instructions = models.TextField(
        blank=True, max_length=2000, help_text="Shown to workers below the standard instructions."
    )

    marketplace = models.CharField(max_length=10, choices=Marketplace, default=Marketplace.TEAM)
    currency = models.CharField(max_length=3, default="USD")
    budget = _amount("The most to spend on all stages, fees included.", null=True, blank=True)
    budget_hours = _amount("For a team: the most hours to work.", null=True, blank=True)
    hourly_wage = _amount("What a worker should earn in an hour.", default=Decimal(12))

    discovery_pages = _count(10, 1, 1000, "Discovery HITs per category.")

    seed_share = _share(0.1, 0.001, 1, "Share of each category to label exhaustively.")
    seed_floor = _count(10, 0, 100_000, "Fewest seed objects per category.")
    seed_cap = _count(5000, 1, 1_000_000, "Most seed objects per category.")
    grid_objects = _count(10, 1, 50, "Objects on an exhaustive HIT.")
    grid_attributes = _count(20, 1, 40, "Attributes on an exhaustive HIT.")
    votes_needed = _count(3, 1, 9, "Different workers who answer each question.")

    quiz = models.BooleanField(default=True, help_text="Workers must pass a quiz first.")
    quiz_recall = _share(0.9, 0, 1, "Share of the true attributes that a worker must find.")
    quiz_precision = _share(0.7, 0, 1, "Share of a worker's ticks that must be right.")
    quiz_attempts = _count(2, 1, 10, "Tries at the quiz.")
    flag_evidence = _count(100, 10, 100_000, "Answers to compare before a worker can be flagged.")
    researcher_decides = models.BooleanField(
        default=False, help_text="Ask for missing votes only where the label is still undecided."
    )

    strategy = models.CharField(max_length=12, choices=Strategy, default=Strategy.LEARNED)
    target_recall = _share(0.8, 0.3, 0.99, "Share of the true attributes to find.")
    questions = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text="For the paper's strategies: questions per object, instead of a target recall.",
    )
    hybrid = models.BooleanField(
        default=False, help_text="For the ELA: ask the ten most popular attributes first."
    )
    page_size = _count(50, 5, 100, "Objects on an economic HIT.")
    page_minutes = _count(20, 1, 600, "An untouched HIT returns to the pool after this long.")

    objects = CampaignQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def log(self, text: str, user: Any = None) -> None:
        Event.objects.create(campaign=self, user=user, text=text)


class Membership(models.Model):
    class Role(models.TextChoices):
        OWNER = "owner"
        VIEWER = "viewer"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=6, choices=Role, default=Role.VIEWER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "user"], name="one_role")]


class Event(models.Model):
    """A line in a campaign's log. Without a user, the campaign did it by itself."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="events")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    class Meta:
        ordering = ["-id"]
