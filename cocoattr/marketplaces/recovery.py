"""Catching up with the marketplace after a restore, which forgets all that followed the backup."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.marketplaces import adapters, pay, recruiting
from cocoattr.marketplaces.adapters.base import PaidAdapter
from cocoattr.marketplaces.models import Batch, Payment, Recruitment

NOTE = "Restored from a backup, so recruiting was stopped. Check the payments, then resume."


def mark(recruitments: QuerySet) -> None:
    """Call it in the restore's own transaction: if that is killed later, the tick does the rest."""
    recruitments.filter(url__gt="").update(restored=None, behind=True)


@transaction.atomic
def after_restore() -> None:
    """Stop every marked campaign, and have the next tick look for what it has forgotten."""
    for campaign in Campaign.objects.filter(recruitment__restored=None, recruitment__behind=True):
        recruiting.stop(campaign, why=NOTE)
        Recruitment.objects.filter(campaign=campaign).update(restored=timezone.now())
        campaign.payments.filter(checked=True).update(checked=False)
        queue.enqueue(adopt_batches, campaign)


@queue.job(long=False)
def adopt_batches(campaign: Campaign) -> None:
    """Take on the batches posted since the backup, so that they are closed, read and paid."""
    recruitment = Recruitment.of(campaign)
    adapter = adapters.paid(recruitment)
    known = set(campaign.batches.values_list("external_id", flat=True))
    for posted in [posted for posted in adapter.posted() if posted.id not in known]:
        batch = campaign.batches.filter(key=posted.key).first() or pay.new_batch(recruitment, 1)
        batch.key, batch.external_id, batch.places = posted.key, posted.id, posted.places
        batch.cents, batch.fee_cents = posted.cents, adapter.fee(posted.cents)
        batch.minutes = posted.minutes
        batch.wanted, batch.released, batch.settled = Batch.Wanted.CLOSED, False, False
        batch.save()
    Recruitment.objects.filter(campaign=campaign).update(behind=False)
    queue.wake(campaign)


def may_be_forgotten(adapter: PaidAdapter, bonus: Payment) -> bool:
    """Whether the marketplace shows this worker a bonus that we have no record of."""
    restored = adapter.recruitment.restored
    if restored is None or bonus.checked:
        return False
    if bonus.visit.arrived > restored and bonus.purpose != Payment.Purpose.TOP_UP:
        return False
    # A visit with no sitting took place after the backup.
    earlier = bonus.worker.visits.filter(Q(arrived__lte=restored) | Q(sitting=None))
    if not adapter.sees_arrivals:
        earlier = earlier.filter(state="submitted")
    recorded = Payment.objects.filter(carrier__in=earlier, state=Payment.State.PAID)
    shown = sum(adapter.bonuses_on(visit) for visit in earlier)
    return shown > recorded.exclude(purpose=Payment.Purpose.REWARD).count()
