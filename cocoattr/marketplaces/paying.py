"""Sending payments. One whose outcome is unknown is checked, never simply sent again."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces import attempts, budget, ledger, recovery
from cocoattr.marketplaces.adapters.base import PaidAdapter
from cocoattr.marketplaces.errors import Busy, Refused
from cocoattr.marketplaces.models import Payment, Recruitment, Visit

State = Payment.State
# Prolific pays a bonus within minutes. One not seen after this long goes to the researcher.
BONUS_PATIENCE = timedelta(minutes=30)
MOST_AT_ONCE = 200
FORGOTTEN = "The marketplace shows a bonus to this worker that the restored backup does not."


def due(campaign: Campaign) -> list[Payment]:
    waiting = campaign.payments.filter(
        state__in=[State.DUE, State.SENDING, State.UNKNOWN, State.REFUSING],
        retry_at__lte=timezone.now(),
        carrier__isnull=False,
        campaign__recruitment__behind=False,
    )
    found = waiting.select_related("carrier__batch", "carrier__worker").order_by("retry_at", "id")
    return list(found[:MOST_AT_ONCE])


def fit_to_budget(campaign: Campaign) -> None:
    """Hold back the newest payments if the budget cannot cover them, and release those it can.

    Money is set aside for every payment, but a steep rise in fees or a submission that nobody
    expected can outrun it.
    """
    due, held = (campaign.payments.filter(state=state) for state in (State.DUE, State.HELD))
    if not (due | held).exists():
        return
    with transaction.atomic():
        recruitment = Recruitment.lock(campaign)
        while budget.room(recruitment).left < 0 and (newest := due.last()):
            due.filter(pk=newest.pk).update(state=State.HELD)
        for payment in held:
            if payment.cost <= budget.room(recruitment).spare:
                held.filter(pk=payment.pk).update(state=State.DUE)


def send(adapter: PaidAdapter, payment: Payment) -> None:
    carrier = payment.carrier
    assert carrier
    if payment.purpose != Payment.Purpose.REWARD:
        _bonus(adapter, payment, carrier)
    elif payment.state == State.REFUSING:
        if attempts.claim(payment, {"state": State.REFUSING}):
            with attempts.attempting(payment):
                adapter.reject(carrier, payment.note)
    elif attempts.claim(payment, {"state": payment.state}, state=State.SENDING):
        # After a lost reply, the next look at the batch shows the approval.
        with attempts.attempting(payment):
            if adapter.approve(carrier):
                ledger.record(adapter.recruitment.campaign, payment, carrier.batch)


def _bonus(adapter: PaidAdapter, payment: Payment, carrier: Visit) -> None:
    # Prolific tells bonuses apart only by their amounts, so a visit has one on its way at a time.
    others = Payment.objects.filter(carrier=carrier).exclude(purpose=Payment.Purpose.REWARD)
    ahead = Q(state__in=[State.SENDING, State.UNKNOWN]) | Q(state=State.DUE, pk__lt=payment.pk)
    if payment.state == State.DUE and others.exclude(pk=payment.pk).filter(ahead).exists():
        return
    if not attempts.claim(payment, {"state": payment.state}):
        return
    with attempts.attempting(payment):
        seen = adapter.bonuses_like(payment, carrier)
        # On Prolific, a like amount from before this one was first sent is another bonus.
        if (payment.sent or adapter.repeats_bonuses_safely) and seen > (payment.lookalikes or 0):
            ledger.record(adapter.recruitment.campaign, payment, carrier.batch)
            return
        if payment.state == State.DUE and recovery.may_be_forgotten(adapter, payment):
            attempts.row_of(payment).update(state=State.UNKNOWN, note=FORGOTTEN)
        elif payment.state == State.DUE or (
            payment.state == State.SENDING and adapter.repeats_bonuses_safely
        ):
            _send_bonus(adapter, payment, carrier, seen)
            return
    late = timezone.now() - BONUS_PATIENCE
    waiting = attempts.row_of(payment)
    waiting.filter(state=State.SENDING, sent__lt=late).update(state=State.UNKNOWN)
    waiting.filter(state=State.SENDING).update(retry_at=attempts.after_leases(1))
    waiting.filter(state=State.UNKNOWN).update(retry_at=timezone.now() + BONUS_PATIENCE)


def _send_bonus(adapter: PaidAdapter, payment: Payment, carrier: Visit, seen: int) -> None:
    order = adapter.order_bonus(payment, carrier)
    before = {"state": payment.state, "sent": payment.sent}
    payment.fee_cents = order.fee_cents
    sending = {"state": State.SENDING, "sent": timezone.now(), "fee_cents": order.fee_cents}
    if not attempts.row_of(payment).filter(state=payment.state).update(lookalikes=seen, **sending):
        return
    try:
        order.send()
    except (Busy, Refused):
        attempts.row_of(payment).filter(state=State.SENDING).update(**before)
        raise
    if adapter.bonuses_like(payment, carrier) > seen:
        ledger.record(adapter.recruitment.campaign, payment, carrier.batch)
