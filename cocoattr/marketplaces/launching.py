"""The checks before a launch, and the researcher's confirmation. No place opens without it."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.catalog import crops
from cocoattr.catalog.models import Campaign, Object
from cocoattr.marketplaces import adapters, budget, money, pay
from cocoattr.marketplaces.adapters.base import Account
from cocoattr.marketplaces.errors import MarketplaceError
from cocoattr.marketplaces.models import Recruitment

PILOT_SHARE = Decimal("0.1")
PROBE_SALT = "cocoattr.marketplaces.probe"
PROBE_SECONDS = 60


@dataclass
class Review:
    marketplace: str
    where: str
    real_money: bool
    currency: str
    budget: Decimal | None
    balance: Decimal | None = None
    pilot_places: int = 0
    pilot_cost: Decimal = Decimal("0.00")
    problems: list[str] = field(default_factory=list)


def review(campaign: Campaign) -> Review:
    """What a launch would do, and what stands in its way. It may call the marketplace."""
    return _review(Recruitment.of(campaign))[0]


def _review(recruitment: Recruitment) -> tuple[Review, Account | None]:
    campaign, endpoint = recruitment.campaign, recruitment.endpoint
    found = Review(
        campaign.get_marketplace_display(),
        str(endpoint),
        endpoint.real_money,
        campaign.currency,
        campaign.budget,
    )
    adapter, problems = adapters.of(recruitment), found.problems
    if not endpoint.url:
        return found, adapter.account()
    if campaign.budget is None:
        problems.append("Set a budget. Nothing is posted without one.")
    if campaign.simulated and endpoint.real_money:
        problems.append("A simulated campaign cannot spend real money. Use the local sandbox.")
    if endpoint.real_money or not endpoint.local:
        problems += filter(None, [address_problem(campaign)])
    if campaign.hourly_wage < (lowest := adapter.lowest_wages.get(campaign.currency, 0)):
        problems.append(f"{adapter.name} requires at least {lowest} {campaign.currency} an hour.")
    if problems:
        return found, None
    try:
        account = adapter.account()
    except MarketplaceError as error:
        hint = " Start it with `cocoattr sandbox`." if endpoint.local else ""
        problems.append(f"{error}{hint}")
        return found, None
    recruitment.account = account.details
    found.balance = money.amount(account.balance or 0)
    if account.currency != campaign.currency:
        problems.append(
            f"The {adapter.name} account is in {account.currency}. Set the campaign's currency to "
            f"{account.currency}, and give its budget and wage in that currency."
        )
    else:
        _size_the_pilot(recruitment, found)
    return found, account


def _size_the_pilot(recruitment: Recruitment, found: Review) -> None:
    place = money.amount(pay.new_batch(recruitment, recruitment.sitting_minutes).place_cost)
    affordable = int((found.budget or 0) * PILOT_SHARE / place)
    found.pilot_places = max(1, min(recruitment.pilot_places, affordable))
    found.pilot_cost = found.pilot_places * place
    if place > money.amount(budget.room(recruitment).for_places):
        found.problems.append(
            f"One visit can cost {place} {found.currency} with fees and the quiz, which the budget "
            "does not cover. Raise the budget, or shorten the visits."
        )
    elif (found.balance or 0) < found.pilot_cost:
        found.problems.append(
            f"The pilot can cost {found.pilot_cost} {found.currency}, and the account has "
            f"{found.balance}. Add funds first."
        )


def address_problem(campaign: Campaign) -> str:
    """Why workers on the internet could not use this server, if they could not."""
    import httpx

    address = settings.PUBLIC_URL
    if not address.startswith("https://"):
        return "Workers need an HTTPS address for this server. Set COCOATTR_PUBLIC_URL to it."
    shown = Object.objects.askable(campaign).filter(image__isnull=False).first()
    if shown is None:
        return "No object has a photo yet. Import the images first."
    token = signing.TimestampSigner(salt=PROBE_SALT).sign(str(shown.pk))
    try:
        expected = crops.crop_bytes(shown.pk, "tile")
        response = httpx.get(address + reverse("marketplaces:probe", args=[token]), timeout=10)
    except (httpx.HTTPError, crops.PhotoUnavailable) as error:
        return f"A test image could not be loaded from {address}: {error}"
    if response.content != expected:
        return (
            f"{address} did not serve a test image (HTTP {response.status_code}). Check that it "
            "leads to this server, with no login in between."
        )
    return ""


def probed_crop(token: str) -> bytes:
    """The image for `address_problem`. Raises `signing.BadSignature` for any other request."""
    pk = signing.TimestampSigner(salt=PROBE_SALT).unsign(token, max_age=PROBE_SECONDS)
    return crops.crop_bytes(int(pk), "tile")


def confirm(campaign: Campaign, user: Any = None, *, real_money: bool = False) -> Recruitment:
    """Allow recruiting to begin. `real_money` is what the researcher was shown and agreed to."""
    recruitment = Recruitment.of(campaign)
    if recruitment.phase != Recruitment.Phase.DRAFT:
        return recruitment
    endpoint = recruitment.endpoint
    if endpoint.real_money != real_money:
        raise UserError(f"This would launch on {endpoint}. Review the launch and confirm that.")
    found, account = _review(recruitment)
    if found.problems or not account:
        raise UserError(" ".join(found.problems))
    with transaction.atomic():
        locked = Recruitment.lock(campaign)
        if locked.phase == Recruitment.Phase.DRAFT:
            if (locked.endpoint, locked.campaign.budget) != (endpoint, found.budget):
                raise UserError("The settings changed meanwhile. Review the launch again.")
            locked.marketplace, locked.url = endpoint.marketplace, endpoint.url
            locked.currency, locked.account = account.currency, account.details
            locked.pilot_cap, locked.resumed = found.pilot_places or None, timezone.now()
            locked.phase = Recruitment.Phase.PILOT if endpoint.url else Recruitment.Phase.OPEN
            locked.save()
            if endpoint.url:
                limit = f"{campaign.budget} {campaign.currency}"
                campaign.log(f"Confirmed {found.marketplace} at {endpoint}, up to {limit}", user)
    return locked
