"""The hard budget: spent, plus promised, plus places on offer, never passes it.

Whoever adds to any of the three holds `Recruitment.lock` and asks `room` first.
"""

from dataclasses import dataclass
from decimal import Decimal

from django.db import transaction
from django.db.models import Count, F, Q, Sum

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces import ledger, money, pay
from cocoattr.marketplaces.models import PROMISED, Batch, Payment, Recruitment

COST = Sum(F("cents") + F("fee_cents"), default=0)
FROM_THE_RESERVE = (Payment.Purpose.TOP_UP, Payment.Purpose.COMPENSATION)


@dataclass(frozen=True)
class Room:
    """In cents."""

    budget: int
    spent: int
    promised: int  # payments not yet confirmed, and places that someone may still take
    reserve_due: int
    held: int  # owed, but waiting for room

    @property
    def left(self) -> int:
        """What a top-up or compensation may use."""
        return self.budget - self.spent - self.promised

    @property
    def reserve(self) -> int:
        return max(0, min(self.reserve_due, self.left))

    @property
    def available(self) -> int:
        """What new places may use."""
        return max(0, self.left - self.reserve - self.held)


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


def _in_places(campaign: Campaign) -> int:
    # A place that has become a payment is counted with the payments.
    became = Q(visits__payments__purpose="reward", visits__payments__state__in=(*PROMISED, "paid"))
    live = Batch.objects.filter(campaign=campaign, settled=False, released=False)
    return sum(
        max(0, batch.places - batch.paying) * batch.place_cost
        for batch in live.annotate(paying=Count("visits__payments", filter=became))
    )


def room(recruitment: Recruitment) -> Room:
    """Exact while the recruitment is locked."""
    campaign = recruitment.campaign
    budget = money.to_cents(campaign.budget or Decimal(0))
    payments = campaign.payments.order_by()
    owed = dict(
        payments.filter(state__in=(*PROMISED, "held")).values_list("state").annotate(cost=COST)
    )
    held = owed.pop("held", 0)
    extras = payments.filter(purpose__in=FROM_THE_RESERVE).aggregate(cost=COST)["cost"]
    return Room(
        budget=budget,
        spent=ledger.spent(campaign),
        promised=sum(owed.values()) + _in_places(campaign),
        reserve_due=int(budget * recruitment.reserve_share) - extras,
        held=held,
    )


def hours_worked(campaign: Campaign) -> float:
    return campaign.workers.aggregate(total=Sum("seconds", default=0.0))["total"] / 3600


def team_hours(campaign: Campaign) -> float | None:
    """The hours that a team's budget allows, whether it was given in hours or in money."""
    limits = [campaign.budget_hours, campaign.budget and campaign.budget / campaign.hourly_wage]
    return min((float(limit) for limit in limits if limit), default=None)


def position(campaign: Campaign) -> Position:
    hours, nothing = hours_worked(campaign), money.amount(0)
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        spent = money.amount(round(float(campaign.hourly_wage) * hours * 100))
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
    return Position(campaign.currency, campaign.budget, *amounts, hours, campaign.budget_hours)


def seconds_left(campaign: Campaign) -> float | None:
    """Expected seconds of work that the rest of the budget buys. None without a budget."""
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        hours = team_hours(campaign)
        return hours and max(0, hours - hours_worked(campaign)) * 3600
    if campaign.budget is None:
        return None
    now = room(Recruitment.of(campaign))
    cents = now.available + _in_places(campaign)
    return cents / 100 / pay.cost_per_second(campaign)


def allow(campaign: Campaign, amount: Decimal | None) -> None:
    """Refuse a budget below what is spent or promised. Save it in the same transaction."""
    Recruitment.of(campaign)
    recruitment = Recruitment.lock(campaign)
    if not recruitment.url:
        return
    if amount is None:
        raise UserError("A campaign that pays its workers must have a budget.")
    now = room(recruitment)
    if amount < (least := money.amount(now.spent + now.promised)):
        raise UserError(
            f"The budget cannot be less than {least} {campaign.currency}, which is spent or "
            "promised. Stop recruiting to free the places that nobody has taken."
        )
