"""What cocoattr asks of a marketplace. Adapters translate; they store and decide nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from django.conf import settings
from django.urls import reverse

from cocoattr.marketplaces.models import Batch, Payment, Recruitment, Visit


class Shown(StrEnum):
    DRAFT = "draft"
    OPEN = "open"
    PAUSED = "paused"  # On MTurk: expired, which a new expiry date undoes.
    FULL = "full"  # No place is free, but one could reopen.
    ENDED = "ended"


class Status(StrEnum):
    WORKING = "working"
    SUBMITTED = "submitted"
    APPROVED = "approved"
    REJECTED = "rejected"
    LEFT = "left"


class Group(StrEnum):
    PASSED = "passed"
    BARRED = "barred"
    INVITED = "invited"


@dataclass(frozen=True)
class Account:
    currency: str
    balance: int | None
    # What the adapter needs to find the same account again. Never a secret.
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Claim:
    """Who an arrival says they are."""

    worker: str
    visit: str


@dataclass(frozen=True)
class Posted:
    """One of the campaign's batches, as found in the marketplace's list of them all."""

    id: str
    key: str
    cents: int
    places: int
    minutes: int


@dataclass(frozen=True)
class Submission:
    id: str
    worker: str
    status: Status
    seconds: float | None
    asked_to_return: bool = False


@dataclass(frozen=True)
class Listing:
    """A batch as the marketplace shows it."""

    shown: Shown
    places: int
    taken: int
    working: int
    submissions: list[Submission]


@dataclass(frozen=True)
class HandBack:
    """How the browser returns to the marketplace: by posting `fields`, or else by a link."""

    url: str
    fields: dict[str, str] | None = None
    code: str = ""


@dataclass(frozen=True)
class BonusOrder:
    fee_cents: int
    send: Callable[[], Any]


class Adapter(ABC):
    name: str
    lowest_wages: Mapping[str, int] = {}
    # Share of all that is promised which the budget keeps free, in case the fees rise.
    fee_headroom = 0.0

    def __init__(self, recruitment: Recruitment) -> None:
        self.recruitment = recruitment
        self.endpoint = recruitment.endpoint

    @property
    @abstractmethod
    def fee_rate(self) -> float:
        """Fees and tax as a share of pay, for forecasts. It makes no call."""

    @abstractmethod
    def most_fee(self, cents: int) -> int:
        """An upper bound on the fee and tax for one payment. It makes no call."""

    @abstractmethod
    def account(self) -> Account: ...


class PaidAdapter(Adapter):
    """A marketplace that sells places. Its calls raise `MarketplaceError`."""

    most_places: int  # in one batch
    once_per_batch: bool  # a worker can take only one place in a batch
    # It knows a visit while it is going on, so it can vouch for it and carry a bonus on it.
    sees_arrivals: bool
    repeats_bonuses_safely: bool
    expires: bool  # a batch pauses by itself after a time

    def arrival_url(self, batch: Batch) -> str:
        return settings.PUBLIC_URL + reverse("marketplaces:arrive", args=[batch.key])

    def description(self, batch: Batch) -> str:
        if batch.invitee_id:
            return "There is no work here. Submit this so that we can pay what we owe you."
        quiz = " Your first visit starts with a short quiz, which is paid on top."
        return (
            f"Look at objects in photos and say which descriptions fit, for about {batch.minutes} "
            "min. If the work runs out, you are paid in full. You may come back for more."
            + (quiz if batch.quiz_cents and not batch.passers_only else "")
        )

    def group_name(self, group: Group) -> str:
        return f"cocoattr {self.recruitment.key} {group}"

    @abstractmethod
    def fee(self, cents: int) -> int:
        """The exact fee and tax on one place."""

    def quote_fee_rate(self) -> float:
        """`fee_rate` as the marketplace has it now."""
        return self.fee(100_000) / 100_000

    def reference(self, batch_key: str = "") -> str:
        """Our own name for a batch, which the marketplace keeps and hides from workers."""
        return f"cocoattr {self.recruitment.key} {batch_key}"

    @abstractmethod
    def posted(self) -> Iterator[Posted]: ...

    def find(self, batch: Batch) -> str | None:
        """The id of the batch, if an earlier `create` got through."""
        return next((posted.id for posted in self.posted() if posted.key == batch.key), None)

    @abstractmethod
    def create(self, batch: Batch) -> str: ...

    @abstractmethod
    def look(self, batch: Batch) -> Listing: ...

    @abstractmethod
    def open(self, batch: Batch, listing: Listing) -> None:
        """Publish or resume, and raise the places to `batch.places`. Safe to repeat."""

    @abstractmethod
    def halt(self, batch: Batch, listing: Listing, for_good: bool) -> None:
        """Let nobody new in. Those at work can finish."""

    def charged(self, batch: Batch) -> tuple[int, int] | None:
        """The marketplace's own totals of pay and of fees for a batch, if it gives any."""
        return None

    @abstractmethod
    def claim(self, batch: Batch, query: Mapping[str, Any]) -> Claim | None:
        """Read an arrival's address. None is a preview; a wrong address is a `UserError`."""

    def verify(self, batch: Batch, claim: Claim) -> bool:
        """True if the marketplace vouches for the claim, False if it cannot tell yet."""
        return False

    @abstractmethod
    def hand_back(self, visit: Visit) -> HandBack: ...

    def decline_url(self, batch: Batch) -> str:
        """Where to send someone who does not consent, if there is such a place."""
        return ""

    @abstractmethod
    def approve(self, visit: Visit) -> bool:
        """Whether the reply confirms the approval. A repeat never pays twice."""

    @abstractmethod
    def reject(self, visit: Visit, reason: str) -> None: ...

    @abstractmethod
    def order_bonus(self, payment: Payment, carrier: Visit) -> BonusOrder:
        """Prepare a bonus. Nothing is paid until the order is sent."""

    @abstractmethod
    def bonuses_like(self, payment: Payment, carrier: Visit) -> int:
        """How many paid bonuses on the visit could be this one."""

    @abstractmethod
    def bonuses_on(self, visit: Visit) -> int:
        """How many bonuses have been paid on the visit."""

    @abstractmethod
    def ensure_group(self, group: Group) -> str:
        """The id of one of the campaign's groups, made if need be."""

    @abstractmethod
    def set_member(self, group_id: str, worker: str, member: bool, value: int = 1) -> None:
        """Safe to repeat."""
