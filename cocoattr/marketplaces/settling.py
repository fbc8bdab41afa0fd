"""People who have worked and are not yet paid, and the researcher's decisions about them."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import workers
from cocoattr.crowd.models import Sitting, Worker
from cocoattr.jobs import queue
from cocoattr.marketplaces import adapters, budget, ledger, money, owing, pay
from cocoattr.marketplaces.models import UNSETTLED, Batch, Payment, Recruitment, Visit

State = Payment.State
LONGEST_REASON = 1000


@dataclass(frozen=True)
class Unpaid:
    worker: Worker
    amount: Decimal
    currency: str
    why: str
    payment: Payment | None
    visit: Visit
    choices: tuple[str, ...]


def unpaid(campaign: Campaign) -> list[Unpaid]:
    found = []
    for payment in campaign.payments.filter(state__in=UNSETTLED).select_related("worker", "visit"):
        waits = "" if payment.carrier_id else "Waiting for them to submit their compensation HIT."
        words = (f"{payment.get_state_display()}.", payment.note, waits, payment.problem)
        why = " ".join(filter(None, words))
        about = (payment.worker, payment.amount, payment.currency, why)
        found.append(Unpaid(*about, payment, payment.visit, payment.choices))
    finished = Q(state=Visit.State.HERE, sitting__end__in=owing.OUR_ENDS)
    lost = Q(state=Visit.State.LEFT, sitting__status=Sitting.Status.VOID, sitting__pages__gt=0)
    visits = Visit.objects.filter(finished | lost, batch__campaign=campaign, payments=None)
    for visit in visits.select_related("worker", "batch", "sitting"):
        choices: tuple[str, ...] = ()
        why = "Finished here, and not yet submitted on the marketplace."
        if visit.state == Visit.State.LEFT:
            why = "Their answers are saved, but the marketplace has no submission from them."
            choices = ("compensate", "dismiss")
        earned = money.amount(owing.share_of_reward(visit))
        about = (visit.worker, earned, visit.batch.currency, why)
        found.append(Unpaid(*about, None, visit, choices))
    return found


def decide(payment: Payment, choice: str, user: Any = None, reason: str = "") -> None:
    """Carry out one of `payment.choices`."""
    campaign, reason = payment.campaign, " ".join(reason.split())
    if choice == "refuse" and not 0 < len(reason) <= LONGEST_REASON:
        raise UserError(f"Give the worker a reason, in at most {LONGEST_REASON} characters.")
    with transaction.atomic():
        recruitment = Recruitment.lock(campaign)
        payment.refresh_from_db()
        if choice not in payment.choices:
            raise UserError(
                f"That cannot be done: this payment is now “{payment.get_state_display()}”."
            )
        row = Payment.objects.filter(pk=payment.pk)
        if not payment.carrier and choice == "refuse":
            row.update(state=State.UNPAID, note=reason)
            payment.worker.invitations.update(wanted=Batch.Wanted.CLOSED)
        elif not payment.carrier:
            _invite(recruitment, payment.worker)
        elif choice == "was_paid":
            ledger.record(campaign, payment, payment.carrier.batch)
        elif choice == "refuse":
            row.update(state=State.REFUSING, note=reason, retry_at=timezone.now())
        else:
            row.update(state=State.DUE, checked=True, retry_at=timezone.now())
        what = f"{payment.amount} {payment.currency} to {payment.worker}"
        campaign.log(f"Decided “{choice.replace('_', ' ')}” about {what}", user)
        queue.wake(campaign)
    if choice == "refuse" and payment.carrier:
        workers.stop(payment.worker, "They submitted without doing the work.")
    payment.refresh_from_db()


@transaction.atomic
def compensate(visit: Visit, user: Any = None) -> Payment:
    """Pay for work that never reached the marketplace. Its answers still do not count.

    A bonus needs a submission to travel on. Someone who has none is offered a one-cent HIT.
    """
    campaign = visit.batch.campaign
    recruitment = Recruitment.lock(campaign)
    owed = _unsubmitted(recruitment, visit)
    owing.promise(recruitment, owed)
    if not owed.carrier:
        _invite(recruitment, visit.worker)
    campaign.log(f"Compensated {visit.worker} with {owed.amount} {owed.currency}", user)
    queue.wake(campaign)
    return owed


@transaction.atomic
def dismiss(visit: Visit, user: Any = None) -> None:
    """Take a visit that never reached the marketplace off the list, unpaid: a made-up one, say."""
    campaign = visit.batch.campaign
    owed = _unsubmitted(Recruitment.lock(campaign), visit)
    owed.state, owed.carrier, owed.fee_cents, owed.cents = State.UNPAID, None, 0, 0
    owed.save()
    campaign.log(f"Dismissed the unsubmitted work of {visit.worker}", user)


def _unsubmitted(recruitment: Recruitment, visit: Visit) -> Payment:
    visit.refresh_from_db()
    carrier = visit.worker.visits.filter(state=Visit.State.SUBMITTED).last()
    owed = owing.compensation(adapters.of(recruitment), visit, carrier=carrier)
    if not owed or not visit.sitting or visit.sitting.status != Sitting.Status.VOID:
        raise UserError("This visit has nothing left to settle.")
    return owed


def _invite(recruitment: Recruitment, worker: Worker) -> None:
    if worker.invitations.filter(wanted=Batch.Wanted.OPEN).exists():
        return
    batch = pay.new_batch(recruitment, minutes=1)
    batch.invitee, batch.places, batch.cents, batch.quiz_cents = worker, 1, 1, 0
    pay.set_fees(adapters.of(recruitment), batch)
    if budget.room(recruitment).spare < batch.place_cost:
        raise UserError("The budget has no room for this. Raise it, then try again.")
    batch.save()
