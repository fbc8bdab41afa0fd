"""Matching the marketplace's submissions to our visits: confirming votes, and noting debts."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from cocoattr.crowd import sittings, workers
from cocoattr.crowd.models import Assignment, Sitting
from cocoattr.marketplaces import ledger, owing
from cocoattr.marketplaces.adapters.base import Listing, PaidAdapter, Status, Submission
from cocoattr.marketplaces.models import UNSETTLED, Batch, GroupPlace, Payment, Recruitment, Visit

# MTurk's count of people at work may trail an arrival by this much.
COUNTER_LAG = timedelta(seconds=60)
SILENCE = timedelta(minutes=2)
# Longer than this off the pages is a break, not reading.
LONGEST_READING = 120


def take_in(adapter: PaidAdapter, batch: Batch, listing: Listing, began: datetime) -> None:
    # Of two visits by one worker under one id, the later is the one that was submitted.
    visits = {
        (visit.external_id, visit.worker.external_id): visit
        for visit in batch.visits.select_related("worker", "sitting").order_by("id")
    }
    rewards = Payment.objects.filter(visit__batch=batch, purpose=Payment.Purpose.REWARD)
    reward_of = {payment.visit_id: payment for payment in rewards}
    for submission in listing.submissions:
        visit = visits.pop((submission.id, submission.worker), None)
        reward = visit and reward_of.get(visit.pk)
        if submission.status == Status.WORKING:
            continue
        if not reward and submission.status != Status.LEFT:
            reward = _submitted(adapter, batch, submission, visit)
        if reward and submission.status == Status.APPROVED:
            if reward.state != Payment.State.PAID:
                ledger.record(batch.campaign, reward, batch)
        elif reward and submission.status != Status.SUBMITTED:
            if reward.state in UNSETTLED:
                _came_to_nothing(adapter, reward, submission)
        elif visit and not reward and visit.state == Visit.State.HERE:
            _left(adapter, visit)
    if not adapter.sees_arrivals:
        claimed = [visit for visit in visits.values() if visit.state == Visit.State.HERE]
        _weed_out(adapter, batch, listing, claimed, began)
    if listing.working or listing.taken > batch.taken:
        Batch.objects.filter(pk=batch.pk).update(active=began)
    batch.shown, batch.taken, batch.working = listing.shown, listing.taken, listing.working
    batch.looked = began
    batch.save(update_fields=["shown", "taken", "working", "looked"])


def _submitted(
    adapter: PaidAdapter, batch: Batch, submission: Submission, visit: Visit | None
) -> Payment:
    if visit is None:
        worker = workers.join(batch.campaign, adapter.endpoint.marketplace, submission.worker)
        visit = batch.visits.exclude(state=Visit.State.LEFT).get_or_create(
            batch=batch, worker=worker, external_id=submission.id
        )[0]
    # Votes first: both steps can be repeated, and the payment marks the visit as taken in.
    if sitting := visit.sitting:
        if not sitting.ended:
            sittings.end(sitting, Sitting.End.EXPIRED)
        if sitting.status != Sitting.Status.CONFIRMED:
            sittings.confirm(sitting)
        if submission.seconds is not None:
            off_the_pages = submission.seconds - sitting.seconds - sitting.quiz_seconds
            visit.reading_seconds = min(max(0, off_the_pages), LONGEST_READING)
    with transaction.atomic():
        Recruitment.lock(batch.campaign)
        visit.refresh_from_db(fields=["asked_to_return"])
        if submission.asked_to_return and not sitting:  # They declined to consent.
            visit.asked_to_return = True
        visit.state = Visit.State.SUBMITTED
        visit.save(update_fields=["state", "reading_seconds", "asked_to_return"])
        return owing.reward(adapter, visit)


def _came_to_nothing(adapter: PaidAdapter, reward: Payment, submission: Submission) -> None:
    """The submission was rejected, or returned after all."""
    if submission.status == Status.LEFT:
        _left(adapter, reward.visit, instead_of=reward)
    else:
        Payment.objects.filter(pk=reward.pk, state__in=UNSETTLED).update(state="unpaid", problem="")


def _left(adapter: PaidAdapter, visit: Visit, instead_of: Payment | None = None) -> None:
    if sitting := visit.sitting:
        sittings.end(sitting, Sitting.End.EXPIRED)
        sittings.void(sitting)  # It leaves a confirmed sitting as it is.
    with transaction.atomic():
        recruitment = Recruitment.lock(adapter.recruitment.campaign)
        still = Visit.objects.filter(pk=visit.pk)
        if instead_of:
            Payment.objects.filter(pk=instead_of.pk).update(state="unpaid", problem="")
        else:
            still = still.filter(state=Visit.State.HERE)
        if still.update(state=Visit.State.LEFT) and adapter.sees_arrivals:
            owing.for_leaving(recruitment, visit)


def _weed_out(
    adapter: PaidAdapter, batch: Batch, listing: Listing, claimed: list[Visit], began: datetime
) -> None:
    """Free the pages of visitors whom the marketplace cannot be counting.

    MTurk says how many people are at work, but not who. If that is too few for our visitors, the
    quietest stop holding pages. They lose nothing: a submission still makes their answers count.
    """
    passed_on = {submission.id for submission in listing.submissions}
    possible = []
    for visit in claimed:
        overdue = began - visit.arrived > timedelta(minutes=batch.time_limit) + COUNTER_LAG
        nobody = not listing.working and began - visit.arrived > COUNTER_LAG
        if overdue or nobody or visit.external_id in passed_on:
            _left(adapter, visit)
        elif visit.sitting:
            possible.append(visit)
    if len(possible) <= listing.working:
        return
    signs = Assignment.objects.filter(sitting__visit__in=possible).values_list("sitting")
    touched = dict(signs.annotate(Max("touched")).order_by())
    lively = [(touched.get(visit.sitting_id) or visit.arrived, visit.pk) for visit in possible]
    by_id = {visit.pk: visit.sitting_id for visit in possible}
    for rank, (last, pk) in enumerate(sorted(lively, reverse=True)):
        if rank >= listing.places or (rank >= listing.working and began - last > SILENCE):
            _stop_holding(by_id[pk] or 0)


@transaction.atomic
def _stop_holding(sitting_id: int) -> None:
    locked = sittings.lock(sitting_id)
    if locked.status == Sitting.Status.UNCONFIRMED:
        sittings.release(locked, Assignment.State.OPEN, into=Assignment.State.EXPIRED)
        sittings.release(locked, Assignment.State.SUBMITTED, into=Assignment.State.VOID)


def forgotten(adapter: PaidAdapter, batch: Batch) -> None:
    """The local sandbox no longer has this batch, so none of its pretend debts can be paid."""
    for visit in batch.visits.filter(state=Visit.State.HERE):
        _left(adapter, visit)
    debts = Payment.objects.filter(carrier__batch=batch, state__in=UNSETTLED)
    debts.update(state=Payment.State.UNPAID, note="The sandbox was restarted.", problem="")
    Batch.objects.filter(pk=batch.pk).update(
        wanted=Batch.Wanted.CLOSED, released=True, settled=True, looked=timezone.now()
    )
    GroupPlace.objects.filter(worker__campaign=batch.campaign).delete()
    Recruitment.objects.filter(campaign=batch.campaign).update(groups={})
    adapter.recruitment.groups = {}
