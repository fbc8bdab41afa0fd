"""Who works, what they are given, and what they answered."""

import secrets
from collections.abc import Iterable

import numpy as np
from django.conf import settings
from django.db import models
from django.utils import timezone

from cocoattr.algorithms.votes import Array
from cocoattr.catalog.models import Attribute, Campaign, Object
from cocoattr.crowd import slots as packed


def new_pseudonym() -> str:
    return f"w{secrets.token_hex(5)}"


class Worker(models.Model):
    """One person in one campaign."""

    class Qualification(models.TextChoices):
        UNTESTED = "untested"
        PASSED = "passed"
        FAILED = "failed"

    class Standing(models.TextChoices):
        ACTIVE = "active"
        TRUSTED = "trusted"
        STOPPED = "stopped"  # Gets no more work. Their votes still count.
        DISCARDED = "discarded"  # Gets no more work, and their votes are set aside.

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="workers")
    marketplace = models.CharField(max_length=10, choices=Campaign.Marketplace)
    external_id = models.CharField(max_length=100)
    name = models.CharField(max_length=100, blank=True)
    # What exports show in place of a name or a marketplace id.
    pseudonym = models.CharField(max_length=11, default=new_pseudonym, editable=False)
    simulated = models.BooleanField(default=False)
    joined = models.DateTimeField(auto_now_add=True)
    last_seen = models.DateTimeField(null=True)

    qualification = models.CharField(
        max_length=8, choices=Qualification, default=Qualification.UNTESTED
    )
    standing = models.CharField(max_length=9, choices=Standing, default=Standing.ACTIVE)
    # Why a researcher should look at this worker; empty when there is no need.
    flag = models.TextField(blank=True)
    # `slots` at the last review. Only as much work again can raise a new flag.
    reviewed_at = models.PositiveIntegerField(default=0)
    revoked = models.BooleanField(default=False)
    # Part of every token, so raising it ends all links handed out so far.
    token_version = models.PositiveIntegerField(default=0)
    # The last HIT taken. The search for the next starts after it.
    cursor = models.BigIntegerField(default=0)

    pages = models.PositiveIntegerField(default=0)
    slots = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(default=0)
    # Answers to hidden gold slots.
    gold_hits = models.PositiveIntegerField(default=0)
    gold_misses = models.PositiveIntegerField(default=0)
    gold_false_alarms = models.PositiveIntegerField(default=0)
    gold_correct_nos = models.PositiveIntegerField(default=0)
    # Answers compared with gold or trusted workers, and how many of them differed.
    compared = models.PositiveIntegerField(default=0)
    disagreed = models.PositiveIntegerField(default=0)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["campaign", "marketplace", "external_id"], name="one_worker"
            )
        ]

    def __str__(self) -> str:
        return self.name or self.external_id

    @property
    def welcome(self) -> bool:
        """Whether this worker may be given work."""
        return (
            self.standing in (self.Standing.ACTIVE, self.Standing.TRUSTED)
            and self.qualification != self.Qualification.FAILED
            and not self.revoked
        )


class Sitting(models.Model):
    """One visit by a worker: what a marketplace sells, and pays for."""

    class Status(models.TextChoices):
        UNCONFIRMED = "unconfirmed"  # Its answers are kept, but are not yet votes.
        CONFIRMED = "confirmed"
        VOID = "void"

    class End(models.TextChoices):
        DONE = "done"
        NO_WORK = "no_work"
        FAILED_QUIZ = "failed_quiz"
        EXCLUDED = "excluded"
        EXPIRED = "expired"

    worker = models.ForeignKey(Worker, models.CASCADE, related_name="sittings")
    # The marketplace's id for the visit. It can pass from one worker to another.
    key = models.CharField(max_length=200)
    status = models.CharField(max_length=11, choices=Status)
    # Expected seconds of work, the quiz aside, after which the sitting ends. None: no end.
    allowance = models.FloatField(null=True)
    # Seconds to wait through a lull before ending. None: wait for ever.
    patience = models.FloatField(null=True)
    # Where the browser goes at the end, and the pay to show meanwhile.
    hand_back = models.TextField(blank=True)
    reward = models.DecimalField(max_digits=10, decimal_places=2, null=True)

    started = models.DateTimeField(default=timezone.now)
    idle_since = models.DateTimeField(null=True)
    ended = models.DateTimeField(null=True)
    end = models.CharField(max_length=11, choices=End, blank=True)
    pages = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(default=0)
    expected_seconds = models.FloatField(default=0)
    quiz_pages = models.PositiveIntegerField(default=0)
    quiz_seconds = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["worker", "key"], name="one_sitting")]


class Hit(models.Model):
    """One page of work, waiting for `places` more workers."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="hits", db_index=False)
    kind = models.CharField(max_length=20)
    packed_slots = models.BinaryField(default=b"")
    payload = models.JSONField(default=dict)
    places = models.PositiveSmallIntegerField()
    # Ids of the workers who may not take it, as ",3,17,": they have it, or voted on its questions.
    closed_to = models.TextField(default=",")
    # Its kind can split it among workers to whom the whole is closed.
    divisible = models.BooleanField(default=False)
    # An abandoned place on a withdrawn HIT does not reopen.
    withdrawn = models.BooleanField(default=False)
    round = models.PositiveIntegerField(default=0)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["campaign", "kind", "id"], name="hits_by_kind"),
            models.Index(
                fields=["campaign", "id"], condition=models.Q(places__gt=0), name="open_hits"
            ),
        ]

    @property
    def slots(self) -> Array:
        return packed.unpack(self.packed_slots)

    @staticmethod
    def closed(worker_ids: Iterable[int]) -> str:
        return "," + "".join(f"{worker}," for worker in worker_ids)


class Assignment(models.Model):
    """One worker's turn at one HIT. Its answers are the record that labels are rebuilt from."""

    class State(models.TextChoices):
        OPEN = "open"
        SUBMITTED = "submitted"  # Waiting for the marketplace to confirm the sitting.
        COUNTED = "counted"
        EXPIRED = "expired"
        SURPLUS = "surplus"  # Kept and paid, but the worker's other turn at this HIT counts.
        VOID = "void"

    campaign = models.ForeignKey(
        Campaign, models.CASCADE, related_name="assignments", db_index=False
    )
    kind = models.CharField(max_length=20)
    hit = models.ForeignKey(Hit, models.CASCADE, related_name="assignments")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="assignments")
    sitting = models.ForeignKey(Sitting, models.CASCADE, related_name="assignments")
    state = models.CharField(max_length=9, choices=State, default=State.OPEN)

    # The page as this worker got it, hidden gold included.
    packed_slots = models.BinaryField(default=b"")
    packed_answers = models.BinaryField(default=b"")
    # The answer of a kind that has no yes-or-no slots.
    payload = models.JSONField(default=dict)
    passed = models.BooleanField(null=True)
    draft = models.TextField(blank=True)

    # Last sign of life. None while the page is only held, so that its images can load ahead.
    touched = models.DateTimeField(null=True)
    deadline = models.DateTimeField()
    submitted = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)
    expected_seconds = models.FloatField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["campaign", "kind", "id"], name="assignments_by_kind"),
            models.Index(
                fields=["campaign", "deadline"],
                condition=models.Q(state="open"),
                name="open_assignments",
            ),
            models.Index(fields=["sitting"], condition=models.Q(state="open"), name="in_hand"),
            models.Index(
                fields=["campaign"], condition=models.Q(state="submitted"), name="unconfirmed"
            ),
        ]

    @property
    def slots(self) -> Array:
        return packed.unpack(self.packed_slots)

    @property
    def answers(self) -> Array:
        return np.frombuffer(self.packed_answers, np.int8)


class Sheet(models.Model):
    """All that is known about one object, packed. `sheets` reads and writes these rows.

    Every field but `votes` has one byte per attribute column, and may be shorter than the
    vocabulary. 0xFF, like a missing byte, means "nothing".
    """

    object = models.OneToOneField(Object, models.CASCADE, primary_key=True, related_name="sheet")
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="sheets", db_index=False)
    seed = models.BooleanField(default=False)
    # `VOTE` entries, without those of discarded workers.
    votes = models.BinaryField(default=b"")
    # Shares of yes, from 0 to 250, that were imported without votes.
    imported = models.BinaryField(default=b"")
    # A researcher's answers, 1 or 0: a copy of this object's `Gold` rows.
    corrections = models.BinaryField(default=b"")
    # The planner's labels, and its probabilities from 0 to 250.
    verdicts = models.BinaryField(default=b"")
    probabilities = models.BinaryField(default=b"")
    why = models.BinaryField(default=b"")
    # The first of: correction, imported share, verdict, majority of the votes.
    labels = models.BinaryField(default=b"")
    # Counts changes to what the planner learns from; `scored` is the count it last saw.
    news = models.PositiveIntegerField(default=1)
    scored = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["campaign", "seed", "object"], name="sheets_in_order")]


class Gold(models.Model):
    """A researcher's answer to one question. It overrides the crowd's."""

    class Pool(models.TextChoices):
        QUIZ = "quiz"  # Shown in the quiz, and never asked anywhere else.
        HIDDEN = "hidden"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="gold")
    object = models.ForeignKey(Object, models.CASCADE, related_name="gold")
    attribute = models.ForeignKey(Attribute, models.CASCADE, related_name="gold")
    # None: the researcher was unsure, so nobody is graded on it.
    answer = models.BooleanField(null=True)
    pool = models.CharField(max_length=6, choices=Pool)
    # The same for the cells of one grid, and 0 for a single correction.
    grid = models.PositiveIntegerField(default=0)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["object", "attribute"], name="one_gold")]


class Report(models.Model):
    """A worker's comment, or their report of an image. A reported object is held back."""

    class Kind(models.TextChoices):
        COMMENT = "comment"
        BROKEN = "broken"
        UPSETTING = "upsetting"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="reports")
    worker = models.ForeignKey(Worker, models.CASCADE, related_name="reports")
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="reports")
    kind = models.CharField(max_length=9, choices=Kind)
    object = models.ForeignKey(Object, models.CASCADE, null=True, related_name="reports")
    text = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)
    resolved = models.BooleanField(default=False)

    class Meta:
        ordering = ["-id"]
