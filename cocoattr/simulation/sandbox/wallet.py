"""A requester's pretend money, in cents."""

from dataclasses import dataclass, field
from fractions import Fraction


def share(cents: int, rate: Fraction) -> int:
    """`rate` of an amount, half a cent rounding up. Neither marketplace documents its rounding."""
    return int(cents * rate + Fraction(1, 2))


@dataclass(frozen=True)
class Charge:
    purpose: str  # "reward" or "bonus"
    batch: str
    submission: str
    worker: str
    amount: int
    fee: int
    tax: int = 0

    @property
    def total(self) -> int:
        return self.amount + self.fee + self.tax


@dataclass
class Wallet:
    balance: int = 1_000_000
    currency: str = "USD"
    charges: list[Charge] = field(default_factory=list)

    def charge(self, charge: Charge) -> None:
        self.balance -= charge.total
        self.charges.append(charge)

    @property
    def spent(self) -> int:
        return sum(charge.total for charge in self.charges)
