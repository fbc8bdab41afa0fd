"""A random check of questions that the planner would leave alone.

The estimate of recall assumes that new objects resemble the seed. A few slots go to questions
drawn in proportion to their chance of being a missed positive, those dropped after a no among them.
If clearly more or fewer come back yes than predicted, the count of misses is corrected.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from cocoattr.algorithms.learned.answers import AnswerModel
from cocoattr.algorithms.votes import Array

SHARE = 0.01  # Of slots, until `PLENTY` have been audited; a tenth of that afterwards.
PLENTY = 4000
MOST_PENDING = 500
DRIFT_SD = 0.5  # If the objects do differ from the seed, in the log of the count of misses.
DRIFT_CHANCE = 0.1


@dataclass
class Audit:
    """`pending` holds [object id, attribute, chance of a yes, its slope in the drift]."""

    pending: list[list[Any]] = field(default_factory=list)
    answered: int = 0
    score: float = 0.0
    information: float = 0.0

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def quota(self, slots: int, rng: np.random.Generator) -> int:
        share = SHARE if self.answered < PLENTY else SHARE / 10
        return min(int(rng.binomial(slots, share)), MOST_PENDING - len(self.pending))

    def expect(self, object_id: int, candidate: Array, model: AnswerModel) -> None:
        belief = candidate["belief"][: len(model.share)].astype(float)
        says_yes = belief * model.next_yes[:, candidate["yes"], candidate["no"]]
        chance = float(np.clip(says_yes.sum(), 1e-3, 1 - 1e-3))
        slope = float(says_yes[model.truth].sum() - belief[model.truth].sum() * chance)
        self.pending = [*self.pending, [object_id, int(candidate["attribute"]), chance, slope]]

    def collect(self, records: Array, busy: Array) -> None:
        """Read the answers that have come back. A question that was dropped is forgotten."""
        rows = np.flatnonzero(np.isin(records["id"], [entry[0] for entry in self.pending]))
        row_of = dict(zip(records["id"][rows].tolist(), rows.tolist(), strict=True))
        waiting = []
        for entry in self.pending:
            object_id, attribute, chance, slope = entry
            if (row := row_of.get(object_id)) is None:
                continue
            if busy[row]:
                waiting.append(entry)
                continue
            answers = [
                vote & 1 for vote in records["recent"][row].tolist() if vote >> 1 == attribute
            ]
            if answers:
                self.answered += 1
                self.score += slope * (answers[0] - chance) / (chance * (1 - chance))
                self.information += slope**2 / (chance * (1 - chance))
        self.pending = waiting

    def drift(self) -> tuple[float, float]:
        """Posterior mean and SD of the log of true misses over predicted ones."""
        variance = 1 / (self.information + DRIFT_SD**-2)
        mean = float(np.clip(self.score * variance, -1.5, 1.5))
        evidence = np.log(variance**0.5 / DRIFT_SD) + self.score**2 * variance / 2
        chance = 1 / (1 + (1 - DRIFT_CHANCE) / DRIFT_CHANCE * np.exp(-evidence))
        # The interval stays that of "no drift" until the audit itself suggests otherwise.
        spread = chance**2 * variance + chance * (1 - chance) * mean**2
        return float(chance * mean), float(spread**0.5)
