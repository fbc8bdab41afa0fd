"""What a visit has earned, judged by the answers we hold and never by a completion code.

Callers hold `Recruitment.lock`. The database allows one payment per visit and purpose, and one
quiz payment per worker.
"""

import math
from typing import Any

from cocoattr.crowd.models import Sitting
from cocoattr.marketplaces import adapters, budget
from cocoattr.marketplaces.adapters.base import Adapter, PaidAdapter
from cocoattr.marketplaces.models import Payment, Recruitment, Visit

# Ways in which we, not the worker, ended a sitting.
OUR_ENDS = (Sitting.End.DONE, Sitting.End.NO_WORK, Sitting.End.EXCLUDED)
ASKED_TO_RETURN = (
    "Failed the quiz or did not consent, and was asked to return the study. Give them time, since "
    "a refusal counts against them."
)


def share_done(visit: Visit) -> float:
    sitting = visit.sitting
    if not sitting:
        return 0
    if sitting.end in OUR_ENDS:
        return 1
    return min(1, sitting.expected_seconds / (sitting.allowance or 1))


def share_of_reward(visit: Visit) -> int:
    return math.ceil(visit.batch.cents * share_done(visit))


def _failed_here(visit: Visit) -> bool:
    """Other places that the same worker was holding end the same way, but hold no work."""
    sitting = visit.sitting
    if not sitting or sitting.end != Sitting.End.FAILED_QUIZ:
        return False
    return bool(sitting.quiz_pages or sitting.pages)


def only_failed_the_quiz(visit: Visit) -> bool:
    sitting = visit.sitting
    return bool(sitting and _failed_here(visit) and not sitting.pages)


def payment(adapter: Adapter, visit: Visit, purpose: str, cents: int, **fields: Any) -> Payment:
    """An unsaved payment."""
    return Payment(
        **{
            "campaign_id": visit.batch.campaign_id,
            "worker_id": visit.worker_id,
            "visit": visit,
            "carrier": visit,
            "purpose": purpose,
            "cents": cents,
            "fee_cents": adapter.most_fee(cents),
            "currency": visit.batch.currency,
        }
        | fields
    )


def reward(adapter: PaidAdapter, visit: Visit) -> Payment:
    """Turn a submitted visit's place, which set the money aside, into payments."""
    if known := visit.payments.filter(purpose=Payment.Purpose.REWARD).first():
        return known
    batch, sitting = visit.batch, visit.sitting
    owed = payment(adapter, visit, Payment.Purpose.REWARD, batch.cents, fee_cents=batch.fee_cents)
    # A visit that was given up for lost can turn up as submitted after all.
    instead = visit.payments.filter(purpose=Payment.Purpose.COMPENSATION).exclude(state="unpaid")
    instead.filter(state__in=["due", "held"], sent=None).update(state="unpaid", note="Submitted.")
    if instead.exists():
        owed.state, owed.note = Payment.State.REVIEW, "This visit was already compensated."
    elif visit.asked_to_return:
        owed.state, owed.note = Payment.State.REVIEW, ASKED_TO_RETURN
    elif share_done(visit) < 0.5 and not _failed_here(visit):
        pages = sitting.pages if sitting else 0
        owed.state, owed.note = Payment.State.REVIEW, f"Submitted after {pages} pages of work."
    owed.save()
    # Someone who did nothing but the quiz has the reward for it.
    if quiz := quiz_pay(adapter, visit, less=batch.cents * only_failed_the_quiz(visit)):
        quiz.save()
    # Debts from visits that the marketplace never saw can now be sent on this one.
    visit.worker.payments.filter(carrier=None).update(carrier=visit)
    return owed


def quiz_pay(adapter: Adapter, visit: Visit, less: int = 0) -> Payment | None:
    """The unsaved payment for this visit's tries at the quiz, unless the worker has had one."""
    batch, tries = visit.batch, visit.sitting.quiz_pages if visit.sitting else 0
    cents = min(tries, batch.quiz_tries) * batch.quiz_cents - less
    if cents <= 0 or visit.worker.payments.filter(purpose=Payment.Purpose.QUIZ).exists():
        return None
    return payment(adapter, visit, Payment.Purpose.QUIZ, cents)


def promise(recruitment: Recruitment, owed: Payment) -> None:
    """Save a payment that no place has set money aside for. It waits if the budget has no room."""
    fits = owed.cost <= budget.room(recruitment).spare
    owed.state = Payment.State.DUE if fits else Payment.State.HELD
    owed.save()


def compensation(adapter: Adapter, visit: Visit, **fields: Any) -> Payment | None:
    """The unsaved payment for the work of a visit that was never submitted."""
    cents = share_of_reward(visit)
    if not cents or visit.payments.filter(purpose=Payment.Purpose.COMPENSATION).exists():
        return None
    return payment(adapter, visit, Payment.Purpose.COMPENSATION, cents, **fields)


def for_leaving(recruitment: Recruitment, visit: Visit) -> None:
    """Pay a confirmed visitor who returned or timed out for what they did."""
    adapter = adapters.of(recruitment)
    for owed in (quiz_pay(adapter, visit), compensation(adapter, visit)):
        if owed:
            promise(recruitment, owed)
