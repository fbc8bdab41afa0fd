"""What the economic stage remembers. `Fit`, `Block` and `Record` can be derived again."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from cocoattr.catalog.models import Campaign
from cocoattr.crowd.models import Worker

KIND = "economic"


class Policy(models.Model):
    """A researcher's choices for this stage, beside those on the campaign."""

    class Shortfall(models.TextChoices):
        THIN = "thin", "All objects, more thinly"
        FEWER = "fewer", "Fewer objects, at the target recall"

    class Seed(models.TextChoices):
        STEPS = "steps", "Grow it in steps, while more saves more than it costs"
        WHOLE = "whole", "Label the whole seed share"
        IMPORTED = "imported", "Use the imported labels, and ask for no more"

    EDITABLE = (
        *("shortfall", "seed", "seed_budget_share"),
        *("target_precision", "most_votes", "hidden_gold"),
    )

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="policy")
    shortfall = models.CharField(
        max_length=5,
        choices=Shortfall,
        default=Shortfall.THIN,
        help_text="What to label if the budget is too small for the target recall.",
    )
    seed = models.CharField(
        max_length=8,
        choices=Seed,
        default=Seed.STEPS,
        help_text="How to make the seed. Only the learned strategy stops short of the seed share.",
    )
    seed_budget_share = models.FloatField(
        default=0.3,
        validators=[MinValueValidator(0.01), MaxValueValidator(0.9)],
        help_text="The most that the seed may take of the budget.",
    )
    target_precision = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0.7), MaxValueValidator(0.995)],
        help_text=(
            "For the learned strategy: the share of yes labels that should be right. Optional."
        ),
    )
    most_votes = models.PositiveSmallIntegerField(
        default=5,
        validators=[MinValueValidator(1), MaxValueValidator(9)],
        help_text="For the learned strategy: the most votes on one question.",
    )
    hidden_gold = models.BooleanField(
        default=True, help_text="Check workers with a few questions whose answer is known."
    )

    @classmethod
    def of(cls, campaign: Campaign) -> "Policy":
        return cls.objects.get_or_create(campaign=campaign)[0]


class Fit(models.Model):
    """A fitted planner, as versioned arrays. The newest is in use."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="fits")
    # Digests of what it cannot be used without, and of what it would be better for knowing.
    requires = models.CharField(max_length=32)
    knows = models.CharField(max_length=32)
    # The size of the seed, and the slots planned, when it was made.
    seed = models.PositiveIntegerField()
    slots = models.PositiveBigIntegerField()
    arrays = models.BinaryField()
    created = models.DateTimeField(auto_now_add=True)


class Block(models.Model):
    """What the planner made of a run of object ids, in the packed forms of `blocks`."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="blocks", db_index=False)
    number = models.PositiveBigIntegerField()
    # A digest of the fit, settings and formats that it was scored under.
    rules = models.CharField(max_length=32, blank=True)
    # The next round waits for this block to be scored.
    wanted = models.BooleanField(default=False)
    # Counts writes, so that of two processes scoring at once only one stores its result.
    version = models.PositiveBigIntegerField(default=0)
    records = models.BinaryField(default=b"")
    voters = models.BinaryField(default=b"")
    gold = models.BinaryField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "number"], name="one_block")]


class Plan(models.Model):
    """Where the stage stands."""

    class Finished(models.TextChoices):
        TARGET = "target"
        BUDGET = "budget"
        EXHAUSTED = "exhausted"

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="plan")
    # Raised by every stored decision, which stops any other process that was making the same one.
    version = models.PositiveBigIntegerField(default=0)
    round = models.PositiveIntegerField(default=0)
    # The planner's own memory.
    state = models.JSONField(default=dict)
    # Digests of what the waiting pages were cut for, and of all that the last decision rested on.
    aims = models.CharField(max_length=32, blank=True)
    as_of = models.CharField(max_length=32, blank=True)
    decided = models.DateTimeField(null=True)
    finished = models.CharField(max_length=9, choices=Finished, blank=True)

    # Places posted in the last round, slots posted in all, and slots still to post.
    places = models.PositiveIntegerField(default=0)
    slots = models.PositiveBigIntegerField(default=0)
    slots_to_go = models.FloatField(default=0)
    # Whether it is the budget, and not the target, that sets `slots_to_go`.
    limited = models.BooleanField(default=False)
    # Objects outside the seed, and how many of them a short budget lets the planner work on.
    objects_in_all = models.PositiveIntegerField(default=0)
    covered = models.PositiveIntegerField(null=True)

    estimate = models.JSONField(null=True)
    attribute_estimates = models.JSONField(default=dict)
    estimated = models.DateTimeField(null=True)

    # The part of its full size that the seed has been asked to reach, and whether that is final.
    seed_step = models.FloatField(null=True)
    seed_final = models.CharField(max_length=32, blank=True)
    # What the strategies cost on a held-out part of the seed, in slots.
    rehearsal = models.JSONField(null=True)

    @classmethod
    def of(cls, campaign: Campaign) -> "Plan":
        return cls.objects.get_or_create(campaign=campaign)[0]


class Record(models.Model):
    """A worker's recent answers to gold."""

    worker = models.OneToOneField(Worker, models.CASCADE, primary_key=True, related_name="record")
    # What the rest was worked out from: the worker's lifetime totals, and their seed record.
    totals = models.JSONField()
    # As counts[truth][answer]: their latest checks, and what they are judged on.
    recent = models.JSONField()
    evidence = models.JSONField()


class Shown(models.Model):
    """The objects that a worker has had as gold for one attribute, as packed ids."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="+", db_index=False)
    column = models.PositiveSmallIntegerField()
    object_ids = models.BinaryField(default=b"")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "column"], name="one_shown")]
