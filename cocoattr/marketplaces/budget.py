"""The hard budget: spent, plus promised, plus places on offer, never passes it.

Whoever adds to any of the three holds `Recruitment.lock` and asks `room` first. A team has no
places or payments: `crowd.hours` keeps it to its budget.
"""

import math
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import Count, F, Q, Sum

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hours
from cocoattr.marketplaces import adapters, ledger, money, pay
from cocoattr.marketplaces.models import UNSETTLED, Batch, Payment, Recruitment, Visit

COST = Sum(F("cents") + F("fee_cents"), default=0)
FROM_THE_RESERVE = (Payment.Purpose.TOP_UP, Payment.Purpose.COMPENSATION)


@dataclass(frozen=True)
class Room:
    """In cents."""

    budget: int
    spent: int
    promised: int  # payments not yet confirmed, and places that may yet have to be paid
    reserve_due: int
    held: int  # owed, but waiting for room
    fee_headroom: float

    @property
    def left(self) -> int:
        return self.budget - self.spent - self.promised

    @property
    def headroom(self) -> int:
        """Kept for a rise in the fees on what is promised."""
        return math.ceil(self.promised * self.fee_headroom)

    @property
    def spare(self) -> int:
        """What a top-up or compensation may use."""
        return self.left - self.headroom

    @property
    def reserve(self) -> int:
        return max(0, min(self.reserve_due, self.left))

    @property
    def available(self) -> int:
        """What is still to be spent on new places."""
        return max(0, self.left - self.reserve - self.held)

    @property
    def for_places(self) -> int:
        """How much of that may be promised at once, since new places need headroom too."""
        return max(0, min(self.available, int((self.spare - self.held) / (1 + self.fee_headroom))))


@dataclass(frozen=True)
class Position:
    currency: str
    budget: Decimal | None
    spent: Decimal
    committed: Decimal
    reserve: Decimal
    available: Decimal | None
    hours: float
    budget_hours: Decimal | None


def _unpaid_places(campaign: Campaign, *, released: bool) -> dict[Batch, int]:
    # A place that has become a payment is counted with the payments.
    became = Q(visits__payments__purpose="reward", visits__payments__state__in=(*UNSETTLED, "paid"))
    batches = campaign.batches.filter(settled=False, released=released)
    paying = batches.annotate(paying=Count("visits__payments", filter=became))
    return {batch: max(0, batch.places - batch.paying) for batch in paying}


def _in_places(campaign: Campaign) -> int:
    live = _unpaid_places(campaign, released=False)
    return sum(places * batch.place_cost for batch, places in live.items())


def _in_late_news(recruitment: Recruitment) -> int:
    """Places in batches that are over, kept for visitors whose submission may yet show."""
    if not (over := _unpaid_places(recruitment.campaign, released=True)):
        return 0
    here = Visit.objects.filter(batch__in=over, state=Visit.State.HERE)
    late = Counter(visit.batch_id for visit in (*here, *Visit.awaited(recruitment.campaign)))
    costs = [b.place_cost for b, places in over.items() for _ in range(min(places, late[b.pk]))]
    # Anyone can make up MTurk visits, and they must not tie up the whole budget.
    return sum(sorted(costs, reverse=True)[: recruitment.open_places])


def room(recruitment: Recruitment) -> Room:
    """Exact while the recruitment is locked."""
    campaign = recruitment.campaign
    budget = money.to_cents(campaign.budget or Decimal(0))
    payments = campaign.payments.order_by()
    owed = dict(payments.filter(state__in=UNSETTLED).values_list("state").annotate(total=COST))
    held = owed.pop("held", 0)
    extras = payments.filter(purpose__in=FROM_THE_RESERVE).aggregate(total=COST)["total"]
    return Room(
        budget=budget,
        spent=ledger.spent(campaign),
        promised=sum(owed.values()) + _in_places(campaign) + _in_late_news(recruitment),
        reserve_due=int(budget * recruitment.reserve_share) - extras,
        held=held,
        fee_headroom=adapters.of(recruitment).fee_headroom,
    )


def position(campaign: Campaign) -> Position:
    worked, nothing = hours.worked(campaign), money.amount(0)
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        spent = money.amount(round(float(campaign.hourly_wage) * worked * 100))
        left = campaign.budget and max(nothing, campaign.budget - spent)
        amounts = (spent, nothing, nothing, left)
    else:
        Recruitment.of(campaign)
        with transaction.atomic():
            now = room(Recruitment.lock(campaign))
        amounts = (
            money.amount(now.spent),
            money.amount(now.promised + now.reserve),
            money.amount(now.reserve),
            campaign.budget and money.amount(now.available),
        )
    return Position(campaign.currency, campaign.budget, *amounts, worked, campaign.budget_hours)


def seconds_left(campaign: Campaign, page_seconds: float = 0) -> float | None:
    """Expected seconds of work that the rest of the budget buys. None without a budget.

    A marketplace sells whole places, so money that is short of the shortest one buys nothing.
    """
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        return hours.seconds_left(campaign)
    if campaign.budget is None:
        return None
    recruitment = Recruitment.of(campaign)
    now, in_places = room(recruitment), _in_places(campaign)
    minutes = pay.lengths(recruitment.sitting_minutes, page_seconds)[-1]
    if not in_places and now.for_places < pay.new_batch(recruitment, minutes).place_cost:
        return 0
    return (now.available + in_places) / 100 / pay.cost_per_second(campaign)


def allow(campaign: Campaign, amount: Decimal | None) -> None:
    """Refuse a budget below what is spent or promised. Save it in the same transaction."""
    Recruitment.of(campaign)
    recruitment = Recruitment.lock(campaign)
    if not recruitment.url:
        return
    if amount is None:
        raise UserError("A campaign that pays its workers must have a budget.")
    now = room(recruitment)
    if amount < (least := money.amount(now.spent + now.promised + now.headroom)):
        raise UserError(
            f"The budget cannot be less than {least} {campaign.currency}, which is spent or "
            "promised. Stop recruiting to free the places that nobody has taken."
        )
