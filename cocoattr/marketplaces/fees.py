"""Noticing that a marketplace has raised its fees, and pricing all that is promised again."""

from django.db import transaction

from cocoattr.marketplaces import pay
from cocoattr.marketplaces.adapters.base import PaidAdapter
from cocoattr.marketplaces.models import UNSETTLED, Batch, Payment, Recruitment


def check(adapter: PaidAdapter) -> None:
    if (rate := adapter.quote_fee_rate()) > adapter.fee_rate:
        rose(adapter, rate)


@transaction.atomic
def rose(adapter: PaidAdapter, rate: float) -> None:
    """Close every batch, so that the next plan offers only the places that still fit."""
    locked = Recruitment.lock(adapter.recruitment.campaign)
    campaign, known = locked.campaign, locked.account.get("fee_rate", 0)
    adapter.recruitment.account = locked.account = locked.account | {"fee_rate": max(rate, known)}
    locked.save(update_fields=["account"])
    for batch in campaign.batches.filter(settled=False):
        pay.set_fees(adapter, batch)
        batch.wanted = Batch.Wanted.CLOSED
        batch.save(update_fields=["fee_cents", "quiz_reserve", "wanted"])
    # A bonus that has been sent keeps the fee of its order.
    for payment in campaign.payments.filter(state__in=UNSETTLED, sent=None):
        unsent = Payment.objects.filter(pk=payment.pk, sent=None)
        unsent.update(fee_cents=adapter.most_fee(payment.cents))
    campaign.log(f"The marketplace's fees have risen to {rate:.1%}")
