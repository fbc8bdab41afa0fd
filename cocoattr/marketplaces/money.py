"""Money is stored in whole cents, and shown as a Decimal."""

from decimal import Decimal


def amount(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def to_cents(value: Decimal | str) -> int:
    return int(Decimal(value) * 100)
