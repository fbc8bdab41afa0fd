"""The append-only record of money spent. An entry is made only on the marketplace's word."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.db.models import Sum

from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces import money
from cocoattr.marketplaces.models import Batch, LedgerEntry, Payment, Recruitment

HEADER = (
    *("time", "purpose", "worker", "batch", "amount", "fee", "total_spent"),
    *("currency", "real_money"),
)


def spent(campaign: Campaign) -> int:
    return campaign.ledger.order_by("-id").values_list("total_cents", flat=True).first() or 0


def _append(campaign: Campaign, batch: Batch, cents: int, fee_cents: int, **fields: Any) -> None:
    LedgerEntry.objects.create(
        campaign=campaign,
        batch=batch,
        real_money=batch.real_money,
        currency=batch.currency,
        cents=cents,
        fee_cents=fee_cents,
        total_cents=spent(campaign) + cents + fee_cents,
        **fields,
    )


@transaction.atomic
def record(campaign: Campaign, payment: Payment, batch: Batch) -> None:
    """The marketplace has made this payment in this batch. Saying so again changes nothing."""
    Recruitment.lock(campaign)
    unpaid = Payment.objects.filter(pk=payment.pk).exclude(state=Payment.State.PAID)
    if unpaid.update(state=Payment.State.PAID, problem=""):
        about = {"payment": payment, "worker_id": payment.worker_id, "purpose": payment.purpose}
        _append(campaign, batch, payment.cents, payment.fee_cents, **about)


@transaction.atomic
def reconcile(campaign: Campaign, batch: Batch, cents: int, fee_cents: int) -> None:
    """Compare a batch's entries with the marketplace's totals, which may round fees otherwise."""
    Recruitment.lock(campaign)
    ours = batch.ledger.aggregate(paid=Sum("cents", default=0), fees=Sum("fee_cents", default=0))
    if ours["paid"] != cents:
        campaign.log(
            f"The marketplace shows {money.amount(cents)} {batch.currency} paid to workers in "
            f"{batch.external_id}, and the ledger {money.amount(ours['paid'])}. Payments made on "
            "the marketplace's own site are not in the ledger or the budget."
        )
    elif ours["fees"] != fee_cents:
        _append(campaign, batch, 0, fee_cents - ours["fees"], purpose="fee adjustment")


def rows(campaign: Campaign) -> Iterator[tuple[Any, ...]]:
    for entry in campaign.ledger.select_related("worker", "batch").iterator():
        yield (
            entry.created.isoformat(timespec="seconds"),
            entry.purpose,
            entry.worker.pseudonym if entry.worker else "",
            entry.batch.external_id,
            entry.amount,
            entry.fee,
            money.amount(entry.total_cents),
            entry.currency,
            "yes" if entry.real_money else "no",
        )
