"""What was offered on a marketplace, who came, and what they are owed.

A row is written before the call that it leads to, so a crash leaves an intent to reconcile.
"""

import secrets
from datetime import timedelta
from decimal import Decimal
from typing import Any, NoReturn

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.crowd.models import Sitting, Worker
from cocoattr.marketplaces import money
from cocoattr.marketplaces.endpoints import Endpoint, configured

CONSENT = (
    "You will look at photos of everyday scenes and say which descriptions fit the marked object. "
    "We keep your answers, how long they took, and your marketplace id, which we use to pay you. "
    "Answers may be published for research, without that id. You may stop at any time."
)
# How long a submission is waited for after its visit was finished here.
LATE_NEWS = timedelta(days=1)


def new_key() -> str:
    return secrets.token_hex(12)


def _within(low: float, high: float) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


def keep_if_real(collector: Any, field: Any, rows: Any, using: str) -> None:
    """A rehearsal goes with its campaign. A record of real money keeps the campaign."""
    rule = models.PROTECT if rows.filter(real_money=True).exists() else models.CASCADE
    rule(collector, field, rows, using)


class Recruitment(models.Model):
    """A campaign's dealings with its marketplace. Every promise of money locks this row."""

    class Phase(models.TextChoices):
        DRAFT = "draft", "Not launched"
        PILOT = "pilot"
        REVIEW = "review", "Paused for you"
        OPEN = "open", "Recruiting"
        STOPPED = "stopped"

    EDITABLE = (
        "title",
        "consent",
        "sitting_minutes",
        "open_places",
        "pilot_places",
        "reserve_share",
        "passers_only",
    )

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="recruitment")
    title = models.CharField(
        max_length=100, default="Describe objects in photos", help_text="What workers see listed."
    )
    consent = models.TextField(
        max_length=1500, default=CONSENT, help_text="Workers agree to this before they start."
    )
    sitting_minutes = models.PositiveSmallIntegerField(
        default=10, validators=_within(1, 60), help_text="Length of one paid visit."
    )
    open_places = models.PositiveSmallIntegerField(
        default=20, validators=_within(1, 500), help_text="Most places on offer or in use at once."
    )
    pilot_places = models.PositiveSmallIntegerField(
        default=10, validators=_within(1, 100), help_text="Most visits before the first pause."
    )
    reserve_share = models.FloatField(
        default=0.05,
        validators=_within(0.02, 0.5),
        help_text="Share of the budget kept for top-ups and compensation.",
    )
    passers_only = models.BooleanField(
        default=False, help_text="Offer new places only to people who have passed the quiz."
    )

    phase = models.CharField(max_length=7, choices=Phase, default=Phase.DRAFT)
    note = models.TextField(blank=True)
    problem = models.TextField(blank=True)
    resumed = models.DateTimeField(null=True)
    # When it was last restored from a backup, and whether later batches are still to be found.
    restored = models.DateTimeField(null=True)
    behind = models.BooleanField(default=False)
    # Visits that the pilot may use; None once the researcher has seen its results.
    pilot_cap = models.PositiveSmallIntegerField(null=True)
    # Median time of a visit spent off the pages, which a sitting's pay has to cover too.
    reading_seconds = models.FloatField(default=0)

    # Fixed at launch, so that no later setting can move a campaign to another marketplace.
    marketplace = models.CharField(max_length=10, choices=Campaign.Marketplace, blank=True)
    url = models.TextField(blank=True)
    currency = models.CharField(max_length=3, blank=True)
    account = models.JSONField(default=dict)
    key = models.CharField(max_length=24, default=new_key)
    groups = models.JSONField(default=dict)

    @classmethod
    def of(cls, campaign: Campaign) -> "Recruitment":
        found = cls.objects.get_or_create(campaign=campaign)[0]
        found.campaign = campaign
        return found

    @classmethod
    def lock(cls, campaign: Campaign) -> "Recruitment":
        """This row, locked until the transaction ends, with its campaign as it is now."""
        locked = cls.objects.select_for_update(no_key=True).get(campaign=campaign)
        locked.campaign = Campaign.objects.get(pk=campaign.pk)
        return locked

    @property
    def endpoint(self) -> Endpoint:
        if self.phase == self.Phase.DRAFT:
            return configured(self.campaign.marketplace)
        return Endpoint(self.marketplace, self.url)

    @property
    def where(self) -> str:
        return str(self.endpoint)

    @property
    def real_money(self) -> bool:
        return self.endpoint.real_money

    @property
    def recruiting(self) -> bool:
        return self.phase in (self.Phase.PILOT, self.Phase.OPEN)


class Priced(models.Model):
    """An amount for a worker, and the marketplace's fee and tax on top of it."""

    cents = models.IntegerField()
    fee_cents = models.IntegerField()
    currency = models.CharField(max_length=3)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    @property
    def cost(self) -> int:
        return self.cents + self.fee_cents

    @property
    def amount(self) -> Decimal:
        return money.amount(self.cents)

    @property
    def fee(self) -> Decimal:
        return money.amount(self.fee_cents)


class Intent(Priced):
    """Something to be done at a marketplace. `attempts.claim` lets one process try at a time."""

    key = models.CharField(max_length=24, default=new_key, unique=True)
    attempts = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField(default=timezone.now)
    problem = models.TextField(blank=True)

    class Meta:
        abstract = True


class Batch(Intent):
    """Places on equal terms: one MTurk HIT or one Prolific study. `cents` is a place's reward."""

    class Wanted(models.TextChoices):
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"  # Never undone.

    campaign = models.ForeignKey(Campaign, keep_if_real, related_name="batches")
    endpoint = models.TextField()
    real_money = models.BooleanField()
    external_id = models.CharField(max_length=64, blank=True)
    minutes = models.PositiveSmallIntegerField()
    # Pay for one try at the quiz, and what a place sets aside for all tries with their fee.
    quiz_cents = models.PositiveIntegerField()
    quiz_tries = models.PositiveSmallIntegerField()
    quiz_reserve = models.PositiveIntegerField()
    passers_only = models.BooleanField(default=False)
    # A place with no work, for one person who is owed money and has nothing to receive it on.
    invitee = models.ForeignKey(Worker, models.CASCADE, null=True, related_name="invitations")

    wanted = models.CharField(max_length=6, choices=Wanted, default=Wanted.OPEN)
    places = models.PositiveIntegerField()
    # As the marketplace last showed it.
    shown = models.CharField(max_length=7, blank=True)
    taken = models.PositiveIntegerField(default=0)
    working = models.PositiveIntegerField(default=0)
    looked = models.DateTimeField(null=True)
    # When it last gained places, or the marketplace showed someone taking one.
    active = models.DateTimeField(default=timezone.now)
    # Nobody can take a place any more, so the unused ones are back in the budget.
    released = models.BooleanField(default=False)
    settled = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["campaign"], condition=models.Q(settled=False), name="unsettled")
        ]

    @property
    def seconds(self) -> int:
        return self.minutes * 60

    @property
    def free(self) -> int:
        return max(0, self.places - self.taken - self.working)

    @property
    def place_cost(self) -> int:
        return self.cost + self.quiz_reserve

    @property
    def time_limit(self) -> int:
        """Minutes allowed: room for a slow worker, the quiz and a lull."""
        return 3 * self.minutes + 15

    @staticmethod
    def minutes_within(time_limit: int) -> int:
        return (time_limit - 15) // 3


class Visit(models.Model):
    """One MTurk assignment or Prolific submission. Its id alone can pass between workers."""

    class State(models.TextChoices):
        HERE = "here"
        SUBMITTED = "submitted"
        LEFT = "left"  # Returned, timed out, or never known to the marketplace.

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="visits")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="visits")
    external_id = models.CharField(max_length=64)
    # None: they submitted on the marketplace without ever starting here.
    sitting = models.OneToOneField(Sitting, models.CASCADE, null=True, related_name="visit")
    state = models.CharField(max_length=9, choices=State, default=State.HERE)
    arrived = models.DateTimeField(default=timezone.now)
    reading_seconds = models.FloatField(null=True)
    # Set at the first hand-back, so that a reload gives the same completion code.
    asked_to_return = models.BooleanField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["batch", "external_id", "worker"],
                condition=~models.Q(state="left"),
                name="one_visit",
            )
        ]

    @classmethod
    def awaited(cls, campaign: Campaign) -> models.QuerySet["Visit"]:
        """Visits that were finished here and given up for lost, whose submission may yet show."""
        lost = cls.objects.filter(
            batch__in=campaign.batches.filter(settled=False),
            state=cls.State.LEFT,
            sitting__ended__gt=timezone.now() - LATE_NEWS,
        )
        return lost.exclude(sitting__end=Sitting.End.EXPIRED).exclude(asked_to_return=True)


class Payment(Intent):
    class Purpose(models.TextChoices):
        REWARD = "reward"  # Paid by approving. The others are bonuses.
        QUIZ = "quiz"
        TOP_UP = "top_up", "Top-up"
        COMPENSATION = "compensation"

    class State(models.TextChoices):
        DUE = "due"
        SENDING = "sending", "Sent, not confirmed"
        PAID = "paid"
        UNKNOWN = "unknown", "Outcome unknown"
        REVIEW = "review", "For you to decide"
        HELD = "held", "Waiting for room in the budget"
        REFUSING = "refusing"
        UNPAID = "unpaid", "Refused or returned"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="payments")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="payments")
    visit = models.ForeignKey(Visit, models.CASCADE, related_name="payments")
    # The visit that a bonus is sent on: one that the marketplace knows. Usually `visit`.
    carrier = models.ForeignKey(Visit, models.CASCADE, null=True, related_name="+")
    purpose = models.CharField(max_length=12, choices=Purpose)
    number = models.PositiveIntegerField(default=0)
    state = models.CharField(max_length=8, choices=State, default=State.DUE)
    note = models.TextField(blank=True)
    sent = models.DateTimeField(null=True)
    # The researcher has seen for themselves that it was not paid.
    checked = models.BooleanField(default=False)
    # How many bonuses like this one the marketplace showed before it was first sent.
    lookalikes = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["visit", "purpose", "number"], name="one_payment"),
            models.UniqueConstraint(
                fields=["worker"], condition=models.Q(purpose="quiz"), name="one_quiz_payment"
            ),
        ]
        indexes = [
            models.Index(fields=["campaign", "state"]),
            models.Index(fields=["campaign", "purpose"]),
        ]

    @property
    def choices(self) -> tuple[str, ...]:
        """What the researcher can decide about this payment."""
        if self.state == self.State.UNKNOWN:
            return ("was_paid", "send_again")
        if self.state == self.State.DUE and not self.carrier_id:
            return ("send_again", "refuse")
        return ("pay", "refuse") if self.state == self.State.REVIEW else ()


# States in which a payment is still to be settled. In all but the last, its money is set aside.
UNSETTLED = ("due", "sending", "unknown", "review", "refusing", "held")


def _append_only(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("The ledger is append-only. Correct an entry by adding another.")


class LedgerQuerySet(models.QuerySet["LedgerEntry"]):
    update = delete = _append_only


class LedgerEntry(Priced):
    """Money that the marketplace has confirmed it took. Never changed or removed."""

    campaign = models.ForeignKey(Campaign, keep_if_real, related_name="ledger")
    real_money = models.BooleanField()
    batch = models.ForeignKey(Batch, models.RESTRICT, related_name="ledger")
    # None on an entry that brings a batch's fees into line with the marketplace's own total.
    payment = models.OneToOneField(Payment, models.RESTRICT, null=True, related_name="entry")
    worker = models.ForeignKey(Worker, models.RESTRICT, null=True, related_name="ledger")
    purpose = models.CharField(max_length=14)
    # All that the campaign has spent, up to and including this entry.
    total_cents = models.BigIntegerField()

    objects = LedgerQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "ledger entries"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            _append_only()
        super().save(*args, **kwargs)

    delete = _append_only


class GroupPlace(models.Model):
    """Whether the marketplace has a worker in one of the campaign's groups. No row means no."""

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="group_places")
    group = models.CharField(max_length=7)
    # None while a change is on its way, and after one that went unanswered.
    member = models.BooleanField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "group"], name="one_group_place")]
