"""Claiming the right to make one call for an intent, and recording how it went."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from cocoattr.marketplaces.errors import Busy, MarketplaceError, Refused
from cocoattr.marketplaces.models import Batch, Payment


def after_leases(count: float) -> datetime:
    return timezone.now() + timedelta(seconds=count * settings.CALL_LEASE_SECONDS)


def row_of(intent: Batch | Payment) -> Any:
    """The intent's row, unless another attempt has begun since it was read."""
    return type(intent).objects.filter(pk=intent.pk, attempts=intent.attempts)


def claim(intent: Batch | Payment, only_if: dict[str, Any], **changes: Any) -> bool:
    """Record that a call is about to be made. False if it is not ours to make.

    The claim outlasts a call's timeout, so whoever comes next, after a crash or an unanswered
    call, finds its effect already at the marketplace or knows that it had none.
    """
    changes |= {"attempts": intent.attempts + 1, "retry_at": after_leases(1)}
    if not row_of(intent).filter(retry_at__lte=timezone.now(), **only_if).update(**changes):
        return False
    for name, value in changes.items():
        setattr(intent, name, value)
    return True


@contextmanager
def attempting(intent: Batch | Payment) -> Iterator[None]:
    """Give the claim up when the outcome is known, and show a failure on the intent."""
    try:
        yield
    except MarketplaceError as error:
        wait = {Busy: 0.1, Refused: 2}.get(type(error), 1)
        row_of(intent).update(retry_at=after_leases(wait), problem=str(error))
        raise
    intent.retry_at = timezone.now()
    row_of(intent).update(retry_at=intent.retry_at, problem="")
