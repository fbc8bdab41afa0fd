"""Decides which API calls go wrong, and how."""

import random
from collections import Counter, defaultdict, deque
from enum import StrEnum


class Fault(StrEnum):
    THROTTLE = "throttle"  # refused before anything happens
    ERROR = "error"  # a server error, and nothing happened
    LOST_REPLY = "lost-reply"  # the call takes effect, then the connection drops


class Faults:
    def __init__(self, rates: dict[Fault, float] | None = None, seed: int | None = None) -> None:
        self.rates = rates or {}
        self.injected: Counter[Fault] = Counter()
        self._random = random.Random(seed)
        self._planned: dict[str, deque[Fault]] = defaultdict(deque)

    def plan(self, operation: str, *faults: Fault) -> None:
        """Make the next calls of one operation fail, whatever the rates."""
        self._planned[operation].extend(faults)

    def draw(self, operation: str) -> Fault | None:
        planned = self._planned[operation]
        if planned:
            fault: Fault | None = planned.popleft()
        else:
            weights = [max(0, 1 - sum(self.rates.values())), *self.rates.values()]
            [fault] = self._random.choices([None, *self.rates], weights)
        if fault:
            self.injected[fault] += 1
        return fault
