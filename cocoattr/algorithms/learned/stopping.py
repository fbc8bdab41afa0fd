"""Whether one more vote on a question is worth its slot.

A found positive is worth `Prices.found` slots and a false yes costs `Prices.false`. A small dynamic
programme over the next few votes gives each question's gain at those prices, and the prices are set
so that pursuing every question with a gain just meets the campaign's targets.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cocoattr.algorithms.learned.answers import MOST_OUTCOMES, TABLE, AnswerModel
from cocoattr.algorithms.votes import Array

YES_ABOVE = 0.6  # The probability from which a question with a yes vote is labelled yes.
MOST_WORTH = 10.0
LOOKAHEAD = 3
STEPS = [(yes, depth - yes) for depth in range(LOOKAHEAD, -1, -1) for yes in range(depth + 1)]

# A question that could take another vote. `belief` is the probability of each outcome.
CANDIDATE = np.dtype(
    [
        ("attribute", "<u2"),
        ("yes", "u1"),
        ("no", "u1"),
        ("voters", "<u2"),
        ("belief", "<f2", MOST_OUTCOMES),
    ]
)


class Prices(NamedTuple):
    found: float
    false: float


class Prospects(NamedTuple):
    """Per question, what to expect from one more vote and then as many as pay for themselves."""

    gain: Array  # In slots, net of those spent.
    found: Array
    false: Array
    slots: Array


def worth(frequency: Array, target_recall: float = 0.82) -> Array:
    """What a positive of each attribute is worth, where the average positive is worth 1.

    It is its part in overall recall plus a part in the mean recall over attributes, which protects
    rare ones. That part grows with the target, because whoever wants nearly everything wants it of
    every attribute.
    """
    rarity = np.interp(target_recall, [0.8, 0.88], [0.03, 0.5])
    weights = np.minimum(1 - rarity + rarity * frequency.mean() / frequency, MOST_WORTH)
    return (weights / np.average(weights, weights=frequency)).astype(np.float32)


class Lookahead:
    """Every way that the next votes on some candidates could fall."""

    def __init__(self, candidates: Array, weights: Array, model: AnswerModel, votes_cap: int):
        yes, no = candidates["yes"].astype(np.intp), candidates["no"].astype(np.intp)
        belief = candidates["belief"][:, : len(model.share)].T.astype(np.float32, order="C")
        belief /= belief.sum(axis=0)
        self.weight = weights[candidates["attribute"]]
        self.votes_left = min(votes_cap, model.panel or votes_cap) - yes - no
        table, state = model.likelihood.reshape(len(belief), -1), yes * TABLE + no
        self.chance, self.found, self.false = {}, {}, {}
        for step in STEPS:
            ahead = np.roll(table, -(step[0] * TABLE + step[1]), axis=1) / np.maximum(table, 1e-300)
            joint = belief * np.minimum(ahead, 1).astype(np.float32).take(state, axis=1)
            chance, true = joint.sum(axis=0), joint[model.truth].sum(axis=0)
            claimed = (yes + step[0] > 0) & (true > YES_ABOVE * chance)
            self.chance[step] = chance
            self.found[step], self.false[step] = true * claimed, (chance - true) * claimed

    def prospects(self, prices: Prices) -> Prospects:
        reward, penalty = self.weight * np.float32(prices.found), np.float32(prices.false)
        best: dict[tuple[int, int], Array] = {}
        for yes, no in STEPS:
            found, false = self.found[yes, no], self.false[yes, no]
            stop = np.stack([reward * found - penalty * false, found, false, np.zeros_like(found)])
            if yes + no == LOOKAHEAD:
                best[yes, no] = stop
                continue
            change = best[yes + 1, no] + best[yes, no + 1] - stop
            change[0] -= self.chance[yes, no]
            change[3] += self.chance[yes, no]
            best[yes, no] = stop + change * ((change[0] > 0) & (self.votes_left > yes + no))
        return Prospects(*change)


def lowest(enough: Callable[[float], bool], low: float, high: float) -> float:
    """The least price in the range that is enough, to within 2%; `high` if none is."""
    while high > 1.02 * low:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
