"""Bringing a batch at the marketplace into line with what we want it to be."""

from contextlib import suppress

from django.utils import timezone

from cocoattr.marketplaces import attempts, collecting, fees, groups, ledger, money, recruiting
from cocoattr.marketplaces.adapters.base import Group, Listing, PaidAdapter, Shown, Status
from cocoattr.marketplaces.errors import Missing, Refused
from cocoattr.marketplaces.models import UNSETTLED, Batch, Payment, Visit

STILL_OPEN = {"wanted": Batch.Wanted.OPEN}


def collect(adapter: PaidAdapter, batch: Batch) -> Listing | None:
    """Read the batch from the marketplace, and take in what has happened there."""
    if not batch.external_id:
        return None
    began = timezone.now()
    try:
        listing = adapter.look(batch)
    except Missing:
        if adapter.endpoint.local:
            collecting.forgotten(adapter, batch)  # A restarted sandbox remembers nothing.
        elif batch.shown == Shown.DRAFT:  # Deleted on Prolific's site, which only a draft can be.
            gone = {"wanted": Batch.Wanted.CLOSED, "released": True, "settled": True}
            attempts.row_of(batch).update(**gone)
        else:
            raise
        return None
    if _halted_there(adapter, batch, listing):
        why = f"A study was paused or stopped on {adapter.name} itself, so recruiting was stopped."
        recruiting.stop(batch.campaign, why=why)
    collecting.take_in(adapter, batch, listing, began)
    if batch.wanted == Batch.Wanted.CLOSED and batch.retry_at <= began and _is_shut(listing):
        # Only if no call that could reopen it has begun since this row was read.
        attempts.row_of(batch).update(released=True, problem="")
    return listing


def _halted_there(adapter: PaidAdapter, batch: Batch, listing: Listing) -> bool:
    """Whether someone else halted the batch. Reopening or replacing it would defy them."""
    row = Batch.objects.filter(pk=batch.pk)
    if listing.shown == Shown.ENDED and listing.taken < listing.places:
        return row.exclude(wanted=Batch.Wanted.CLOSED).exists()
    paused = listing.shown == Shown.PAUSED and not adapter.expires
    return paused and row.filter(shown=Shown.OPEN, **STILL_OPEN).exists()


def _is_shut(listing: Listing) -> bool:
    if listing.shown == Shown.FULL:  # A rejection or return could still reopen a place.
        undecided = any(s.status == Status.SUBMITTED for s in listing.submissions)
        # The status and the submissions are two reads, so a place may already have reopened.
        return not undecided and not listing.working and listing.taken >= listing.places
    return listing.shown in (Shown.DRAFT, Shown.ENDED) and not listing.working


def steer(adapter: PaidAdapter, batch: Batch, listing: Listing | None) -> None:
    """Create, open, pause or close the batch, as `batch.wanted` says."""
    if not batch.external_id:
        _create(adapter, batch)
        listing = adapter.look(batch) if batch.external_id else None
    if listing is None:
        return
    off_offer = listing.shown in (Shown.DRAFT, Shown.PAUSED) and listing.taken < batch.places
    if batch.wanted == Batch.Wanted.OPEN and (off_offer or listing.places < batch.places):
        if batch.invitee_id or not attempts.claim(batch, STILL_OPEN):
            return
        with attempts.attempting(batch):
            unfunded = listing.shown == Shown.DRAFT
            _check_funds(adapter, batch, batch.places - (0 if unfunded else listing.places))
            if Batch.objects.filter(pk=batch.pk, **STILL_OPEN).exists():
                adapter.open(batch, listing)
        # More places restart a stopped study, so a stop that came meanwhile is applied again.
        batch.refresh_from_db(fields=["wanted"])
        if batch.wanted != Batch.Wanted.OPEN:
            listing = adapter.look(batch)
    elif batch.problem:  # The call that seemed to fail got through, or is no longer wanted.
        attempts.row_of(batch).update(problem="")
    if batch.wanted != Batch.Wanted.OPEN:
        # Forget that it was open, so that our own pause is not taken for someone else's.
        Batch.objects.filter(pk=batch.pk, shown=Shown.OPEN).update(shown="")
        # A refusal means that its state has moved on, which the next look will show.
        with suppress(Refused):
            adapter.halt(batch, listing, for_good=batch.wanted == Batch.Wanted.CLOSED)


def _check_funds(adapter: PaidAdapter, batch: Batch, places: int) -> None:
    account, cost = adapter.account(), places * batch.cost
    if account.currency != batch.currency:
        raise Refused(f"The {adapter.name} account is in {account.currency}, not {batch.currency}.")
    if account.balance is not None and account.balance < cost:
        raise Refused(
            f"The next places cost {money.amount(cost)} {batch.currency}, and the {adapter.name} "
            f"account has {money.amount(account.balance)}. Add funds, and they will open."
        )


def _create(adapter: PaidAdapter, batch: Batch) -> None:
    if batch.retry_at > timezone.now():
        return
    external_id = adapter.find(batch) if batch.attempts else None
    if not external_id and batch.wanted == Batch.Wanted.CLOSED:
        attempts.row_of(batch).update(released=True, settled=True, problem="")
    elif not external_id and attempts.claim(batch, STILL_OPEN):
        with attempts.attempting(batch):
            groups.ensure(adapter, Group.BARRED, Group.PASSED)
            if batch.invitee:
                groups.ensure(adapter, Group.INVITED)
                invited = adapter.recruitment.groups[Group.INVITED]
                adapter.set_member(invited, batch.invitee.external_id, True, batch.invitee.pk)
            _quote(adapter, batch)
            _check_funds(adapter, batch, batch.places)
            # Those calls took time: make sure of the claim, and renew it for the one that counts.
            attempts.row_of(batch).update(retry_at=timezone.now())
            if attempts.claim(batch, STILL_OPEN):
                external_id = adapter.create(batch)
                _found(batch, external_id)
    elif external_id:
        _found(batch, external_id)


def _found(batch: Batch, external_id: str) -> None:
    Batch.objects.filter(pk=batch.pk, external_id="").update(external_id=external_id, problem="")
    batch.refresh_from_db(fields=["external_id", "wanted"])


def _quote(adapter: PaidAdapter, batch: Batch) -> None:
    fee = adapter.fee(batch.cents)
    if fee > batch.fee_cents:
        # The budget was asked for less, so the places are planned again at the new rate.
        fees.rose(adapter, max(fee / batch.cents, adapter.quote_fee_rate()))
        raise Refused(f"{adapter.name} has raised its fees.")
    batch.fee_cents = fee
    attempts.row_of(batch).update(fee_cents=fee)


def settle(adapter: PaidAdapter, batch: Batch) -> None:
    """Close the books on a released batch once all its people are paid."""
    waiting = Payment.objects.filter(campaign=batch.campaign_id, state__in=UNSETTLED)
    if (
        waiting.filter(carrier__batch=batch).exists()
        or batch.visits.filter(state="here").exists()  # not yet known to have left
        or Visit.awaited(batch.campaign).filter(batch=batch).exists()
    ):
        return
    if totals := adapter.charged(batch):
        ledger.reconcile(batch.campaign, batch, *totals)
    Batch.objects.filter(pk=batch.pk).update(settled=True)
