"""One round of dealings with a campaign's marketplace.

Every step reads its state from the database and the marketplace, so a round can be cut off
anywhere, or run beside another.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces import (
    adapters,
    batches,
    fees,
    groups,
    pay,
    paying,
    recovery,
    recruiting,
    team,
)
from cocoattr.marketplaces.adapters.base import Listing, PaidAdapter, Shown
from cocoattr.marketplaces.errors import MarketplaceError
from cocoattr.marketplaces.models import Batch, Payment, Recruitment, Visit

Row = TypeVar("Row")

# A batch that only waits for the researcher's decision, or for late news, is read this often.
SLOW_LOOK = timedelta(minutes=1)
# After so many failures in a row the marketplace is left alone until the next round.
MOST_FAILURES = 5


class Round:
    def __init__(self, adapter: PaidAdapter) -> None:
        self.adapter, self.campaign = adapter, adapter.recruitment.campaign
        self.listings: dict[int, Listing | None] = {}
        self.problem = ""
        self.failures = 0

    @contextmanager
    def step(self) -> Iterator[None]:
        """One row's trouble must not hold up the others."""
        try:
            yield
        except MarketplaceError as error:
            self.problem, self.failures = str(error), self.failures + 1
        else:
            self.failures = 0

    def patiently(self, rows: list[Row]) -> Iterator[Row]:
        self.failures = 0
        return (row for row in rows if self.failures < MOST_FAILURES)

    def unsettled(self) -> list[Batch]:
        return list(self.campaign.batches.filter(settled=False))

    def collect(self) -> None:
        reviewing = self.campaign.payments.filter(state=Payment.State.REVIEW)
        slow = set(reviewing.values_list("visit__batch", flat=True))
        slow.update(Visit.awaited(self.campaign).values_list("batch", flat=True))
        lately = timezone.now() - SLOW_LOOK
        for batch in self.patiently(self.unsettled()):
            if batch.released and batch.pk in slow and batch.looked and batch.looked > lately:
                continue
            with self.step():
                listing = self.listings[batch.pk] = batches.collect(self.adapter, batch)
                if batch.invitee_id and listing and listing.shown != Shown.OPEN:
                    Batch.objects.filter(pk=batch.pk).update(wanted=Batch.Wanted.CLOSED)

    def check_fees(self) -> None:
        if self.listings or paying.due(self.campaign):
            with self.step():
                fees.check(self.adapter)

    def steer(self) -> None:
        # Closing comes first: it is urgent, and it frees the funds that opening needs.
        unsettled = sorted(self.unsettled(), key=lambda batch: batch.wanted == Batch.Wanted.OPEN)
        for batch in self.patiently(unsettled):
            with self.step():
                batches.steer(self.adapter, batch, self.listings.get(batch.pk))

    def pay(self) -> None:
        paying.fit_to_budget(self.campaign)
        for payment in self.patiently(paying.due(self.campaign)):
            with self.step():
                paying.send(self.adapter, payment)
        for batch in self.patiently(self.unsettled()):
            if batch.released and batch.external_id:
                with self.step():
                    batches.settle(self.adapter, batch)

    def tell_groups(self) -> None:
        if len(self.adapter.recruitment.groups) > 1:
            for change in self.patiently(groups.changes(self.campaign)):
                with self.step():
                    groups.tell(self.adapter, *change)


def run(campaign: Campaign) -> None:
    recruitment = Recruitment.objects.filter(campaign=campaign).select_related("campaign").first()
    if recruitment is None or recruitment.phase == Recruitment.Phase.DRAFT:
        return
    if not recruitment.url:
        team.keep_to_budget(recruitment)
        return
    if recruitment.behind:
        recovery.after_restore()
    turn = Round(adapters.paid(recruitment))
    turn.collect()
    turn.check_fees()
    # Before places open, so that they are not taken by someone with nothing left to do.
    turn.tell_groups()
    recruiting.plan(recruitment.campaign)
    turn.steer()
    turn.pay()
    recruitment.problem, recruitment.reading_seconds = turn.problem, pay.reading_seconds(campaign)
    recruitment.save(update_fields=["problem", "reading_seconds"])


def stop_now(campaigns: list[Campaign]) -> list[str]:
    """Stop recruiting without waiting for a tick. Returns why any place may still be on offer."""
    for campaign in campaigns:
        recruiting.stop(campaign)
    problems = []
    for campaign in campaigns:
        run(campaign)
        run(campaign)  # The second round reads back what the first one closed.
        unsure = campaign.batches.filter(released=False, invitee=None, shown__in=["", Shown.OPEN])
        if unsure.exists():
            problems.append(Recruitment.of(campaign).problem or "A call is still on its way.")
    return problems
