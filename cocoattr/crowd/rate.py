"""A ceiling on one sitting's requests, far above what a person can reach."""

import time
from collections import Counter

from django.conf import settings

# Counted per process, so that the check costs no round trip.
_counts: dict[int, Counter[int]] = {}


def exceeded(sitting_id: int) -> bool:
    minute = int(time.monotonic() // 60)
    if (counts := _counts.get(minute)) is None:
        _counts.clear()
        counts = _counts[minute] = Counter()
    counts[sitting_id] += 1
    return bool(counts[sitting_id] > settings.WORKER_REQUESTS_PER_MINUTE)
