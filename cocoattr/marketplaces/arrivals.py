"""A paid worker's way in from the marketplace, and their way back."""

from django.core import signing
from django.db import transaction
from django.urls import reverse

from cocoattr.base.errors import UserError
from cocoattr.crowd import sittings, tokens, workers
from cocoattr.crowd.models import Sitting, Worker
from cocoattr.marketplaces import adapters, budget, owing, recruiting
from cocoattr.marketplaces.adapters.base import Claim, HandBack, PaidAdapter
from cocoattr.marketplaces.models import Batch, Recruitment, Visit

# Seconds that a worker waits through a lull. Then the sitting ends, and is paid in full.
PATIENCE = 30
# Anyone who knows a HIT's address can make up ids for it. After this many visitors whom the
# marketplace has not vouched for, the address takes no more, and a new HIT has a new one.
MOST_STRANGERS = 45
SALT = "cocoattr.marketplaces.visit"


def adapter_for(batch: Batch) -> PaidAdapter:
    return adapters.paid(Recruitment.of(batch.campaign))


def under_way(batch: Batch, claim: Claim) -> Visit | None:
    """The visit that this arrival belongs to, if it is a reload."""
    same = batch.visits.filter(external_id=claim.visit, worker__external_id=claim.worker)
    return same.exclude(state=Visit.State.LEFT).exclude(sitting=None).first()


def has_consented(batch: Batch, claim: Claim) -> bool:
    earlier = Sitting.objects.filter(worker__campaign=batch.campaign, status="confirmed")
    return bool(batch.invitee_id) or earlier.filter(worker__external_id=claim.worker).exists()


def admit(adapter: PaidAdapter, batch: Batch, claim: Claim) -> Visit:
    """Begin a visit. Its answers count only once the marketplace has vouched for it."""
    strangers = batch.visits.exclude(state=Visit.State.SUBMITTED)
    overrun = not adapter.sees_arrivals and strangers.count() >= MOST_STRANGERS
    if overrun:
        why = f"Replaced {batch.external_id}: {MOST_STRANGERS} visitors had not submitted it"
        recruiting.replace(batch, why)
    if batch.released or overrun:
        raise UserError(f"This task has closed. Please look for a new one on {adapter.name}.")
    confirmed = adapter.verify(batch, claim)
    reading = min(adapter.recruitment.reading_seconds, batch.seconds / 4)
    with transaction.atomic():
        worker = workers.join(batch.campaign, adapter.endpoint.marketplace, claim.worker)
        worker = Worker.objects.select_for_update(no_key=True).get(pk=worker.pk)
        if not worker.welcome and not batch.invitee_id:
            raise UserError(
                f"There is no more work for you in this study. Please return it on {adapter.name}, "
                "which does not count against you."
            )
        visit = batch.visits.exclude(state=Visit.State.LEFT).get_or_create(
            batch=batch, worker=worker, external_id=claim.visit
        )[0]
        if visit.state == Visit.State.SUBMITTED and not visit.sitting:
            raise UserError("This task has already been submitted.")
        if not visit.sitting:
            token = signing.TimestampSigner(salt=SALT).sign(str(visit.pk))
            visit.sitting = sittings.begin(
                worker,
                f"{claim.visit}-{visit.pk}",
                confirmed=confirmed,
                allowance=batch.seconds - reading,
                patience=PATIENCE,
                hand_back=reverse("marketplaces:hand_back", args=[token]),
                reward=batch.amount,
            )
            visit.save(update_fields=["sitting"])
            if batch.invitee_id:
                sittings.end(visit.sitting, Sitting.End.DONE)
    return visit


def finished_visit(token: str) -> Visit:
    try:
        pk = int(signing.TimestampSigner(salt=SALT).unsign(token, max_age=tokens.LIFETIME))
    except signing.BadSignature:
        pk = 0
    finished = Visit.objects.filter(pk=pk, sitting__ended__isnull=False)
    if visit := finished.select_related("sitting", "batch__campaign", "worker").first():
        return visit
    raise UserError("This link no longer works. Open the task again from where you found it.")


def hand_back(adapter: PaidAdapter, visit: Visit) -> HandBack:
    """The way back. It is the same however often it is asked for."""
    if (
        visit.asked_to_return is None
        and adapter.sees_arrivals
        and owing.only_failed_the_quiz(visit)
    ):
        _settle_failed_quiz(adapter, visit)
    return adapter.hand_back(visit)


@transaction.atomic
def _settle_failed_quiz(adapter: PaidAdapter, visit: Visit) -> None:
    """Pay for the quiz and ask for the place back.

    If the budget cannot cover both this quiz and the reopened place, the place pays instead.
    """
    recruitment = Recruitment.lock(visit.batch.campaign)
    visit.refresh_from_db(fields=["asked_to_return", "state"])
    if visit.asked_to_return is None and visit.state == Visit.State.HERE:
        quiz = owing.quiz_pay(adapter, visit)
        room = budget.room(recruitment)
        visit.asked_to_return = bool(quiz and quiz.cost <= room.for_places)
        visit.save(update_fields=["asked_to_return"])
        if quiz and visit.asked_to_return:
            quiz.save()
