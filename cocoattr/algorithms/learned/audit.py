"""A random check of questions that the planner would leave alone.

The estimate of recall assumes that new objects resemble the seed. A few slots go to questions
drawn in proportion to their chance of being a missed positive, those dropped after a no among them.
If clearly more come back yes than predicted, the count of misses is raised. It is never lowered:
a run of noes in so small a sample must not end a campaign short of its target.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from cocoattr.algorithms.learned.answers import AnswerModel, logit, sigmoid, softmax
from cocoattr.algorithms.votes import Array

SHARE = 0.02  # Of slots, until `PLENTY` have been audited; a tenth of that afterwards.
STARTS_AT = 0.6  # Of the target recall. Before that, few questions can be called left alone.
PLENTY = 4000
MOST_PENDING = 1000

# Hypotheses: the log-odds of every audited question are off by one of DRIFTS, and workers raise
# false alarms at one of these multiples of the fitted rate, which must not be taken for drift.
DRIFTS = np.linspace(-1.5, 1.5, 21)
FALSE_ALARMS = np.array([0.8, 1.0, 1.25])
DRIFT_CHANCE = 0.03
DRIFT_SD = 0.5


@dataclass
class Audit:
    """`pending` has per question: object id, attribute, P(true), P(yes | true), P(yes | false),
    and then the object's recent votes when it was asked.
    """

    pending: list[list[Any]] = field(default_factory=list)
    answered: int = 0
    log_likelihood: list[float] = field(
        default_factory=lambda: [0.0] * (len(FALSE_ALARMS) * len(DRIFTS))
    )

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def quota(self, slots: int, rng: np.random.Generator) -> int:
        share = SHARE if self.answered < PLENTY else SHARE / 10
        return min(int(rng.binomial(slots, share)), MOST_PENDING - len(self.pending))

    def expect(self, record: Array, model: AnswerModel) -> None:
        candidate = record["audit"]
        belief = candidate["belief"][: len(model.share)].astype(float) + 1e-6
        says_yes = belief * model.next_yes[:, candidate["yes"], candidate["no"]]
        chances = [
            says_yes[side].sum() / belief[side].sum() for side in (model.truth, ~model.truth)
        ]
        true = belief[model.truth].sum() / belief.sum()
        entry = [int(record["id"]), int(candidate["attribute"]), *map(float, (true, *chances))]
        self.pending = [*self.pending, entry + record["recent"].tolist()]

    def collect(self, records: Array, busy: Array) -> None:
        """Read the answers that have come back. A question that was dropped is forgotten."""
        rows = np.flatnonzero(np.isin(records["id"], [entry[0] for entry in self.pending]))
        row_of = dict(zip(records["id"][rows].tolist(), rows.tolist(), strict=True))
        waiting = []
        for entry in self.pending:
            object_id, attribute, true, if_true, if_false, *before = entry
            if (row := row_of.get(object_id)) is None:
                continue
            if busy[row]:
                waiting.append(entry)
                continue
            new = _since(before, records["recent"][row].tolist())
            answers = [vote & 1 for vote in new if vote >> 1 == attribute]
            if answers:
                self.answered += 1
                true = sigmoid(logit(true) + DRIFTS)
                chance = true * if_true + (1 - true) * if_false * FALSE_ALARMS[:, None]
                chance = np.clip(chance if answers[0] else 1 - chance, 1e-3, 1).ravel()
                self.log_likelihood = (self.log_likelihood + np.log(chance)).tolist()
        self.pending = waiting

    def drift(self) -> tuple[float, float]:
        """The log of true misses over predicted ones, and its SD.

        Both are zero until drift is the likelier explanation, and grow with its probability.
        """
        likelihood = softmax(np.array(self.log_likelihood)).reshape(-1, len(DRIFTS)).sum(axis=0)
        drifted = likelihood * softmax(-0.5 * (DRIFTS / DRIFT_SD) ** 2)
        steady = likelihood[len(DRIFTS) // 2] * (1 - DRIFT_CHANCE) / DRIFT_CHANCE
        weight = max((drifted.sum() - steady) / (drifted.sum() + steady), 0.0)
        mean = np.average(DRIFTS, weights=drifted)
        if mean <= 0:
            return 0.0, 0.0
        spread = np.average((DRIFTS - weight * mean) ** 2, weights=drifted) ** 0.5
        return float(weight * mean), float(weight * spread)


def _since(before: list[int], recent: list[int]) -> list[int]:
    """The votes that have pushed `before` along. Both are newest first."""
    size = len(recent)
    return recent[: next(new for new in range(size + 1) if recent[new:] == before[: size - new])]
