"""Thin clients for the marketplaces' APIs. They repeat reads, and never a write."""

import time
from collections.abc import Callable
from typing import Any

from cocoattr.marketplaces.errors import Busy, Unanswered

TIMEOUT_SECONDS = 20
READ_PAUSES = (0.02, 0.2)


def reading(call: Callable[[], Any]) -> Any:
    for pause in READ_PAUSES:
        try:
            return call()
        except (Busy, Unanswered):
            time.sleep(pause)
    return call()
