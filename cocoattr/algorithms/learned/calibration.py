"""Corrects the predictor on seed objects that it never saw, asked as a campaign would ask them.

A planner stops asking where its model is most hopeful that nothing is left, so a model that is
right on average can still be wrong there. The correction is fitted in exactly those states.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cocoattr.algorithms.learned.answers import TABLE, AnswerModel, sigmoid
from cocoattr.algorithms.learned.network import Weights
from cocoattr.algorithms.learned.predictor import Examples, predict
from cocoattr.algorithms.learned.stopping import YES_ABOVE
from cocoattr.algorithms.votes import Array

THRESHOLDS = np.geomspace(0.6, 0.025, 12)
CENTRES = np.array([-3.5, -2.0, 0.0], np.float32)  # Usual prior log-odds in each group.
PRIOR_SD = np.array([0.3, 0.1])


class Snapshot(NamedTuple):
    """Held-out objects part of the way through. Each array is (objects, attributes)."""

    group: Array
    prior: Array  # Log-odds of the truth before the question's own votes,
    shown: Array  # after those bought so far,
    final: Array  # and after all that the seed holds.


def groups(yes: Array, no: Array) -> Array:
    """0 for unasked, 1 for only no votes, 2 for any yes."""
    return np.where(yes > 0, np.int8(2), (no > 0).astype(np.int8))


def truth_log_odds(logits: Array, model: AnswerModel) -> Array:
    if len(logits) == 2:
        return logits[1] - logits[0]
    odds = np.exp(np.maximum(logits - logits.max(axis=0), -60))
    return np.log(odds[model.truth].sum(axis=0) / odds[~model.truth].sum(axis=0))


def shift(correction: Array, group: Array, prior: Array) -> Array:
    """What to add to the log-odds of the truth. `correction` is an offset and slope per group."""
    offsets = correction[:, 0] - correction[:, 1] * CENTRES
    return offsets.take(group) + correction[:, 1].take(group) * prior


def rehearse(
    weights: Weights,
    held: Examples,
    rates: tuple[Array, Array],
    worth: Array,
    model: AnswerModel,
    rng: np.random.Generator,
) -> Iterator[Snapshot]:
    """Buy the held-out votes at falling thresholds; yield states from the later part."""
    yes, no = np.zeros_like(held.yes), np.zeros_like(held.no)
    for step, threshold in enumerate(THRESHOLDS):
        prior = predict([weights], *rates, yes, no)
        shown = truth_log_odds(prior + model.log_likelihood.take(yes * TABLE + no, axis=1), model)
        if step >= 5 and step % 2:
            final = truth_log_odds(prior + held.evidence.transpose(1, 0, 2), model)
            yield Snapshot(groups(yes, no), truth_log_odds(prior, model), shown, final)
        chance = sigmoid(shown)
        promise = np.where((yes > 0) & (chance > YES_ABOVE), 1 - chance, worth * chance)
        held.reveal(np.flatnonzero(promise > threshold), yes, no, model, rng)


def fit(snapshots: list[Snapshot]) -> Array:
    """The correction under which the votes not yet shown are likeliest, by Newton's method."""
    group, prior, shown, final = (
        np.concatenate(c, axis=None) for c in zip(*snapshots, strict=True)
    )
    repeats = sum(step >= 5 and step % 2 for step in range(len(THRESHOLDS)))
    correction = np.zeros((3, 2))
    for index in range(3):
        cells = np.flatnonzero(group == index)
        basis = np.stack([np.ones(len(cells)), prior[cells] - CENTRES[index]])
        for _ in range(4):
            delta = correction[index] @ basis
            before, after = sigmoid(shown[cells] + delta), sigmoid(final[cells] + delta)
            slope = basis @ (after - before) / repeats - correction[index] / PRIOR_SD**2
            curvature = np.maximum(before * (1 - before) - after * (1 - after), 0)
            hessian = (basis * curvature) @ basis.T / repeats + np.diag(PRIOR_SD**-2)
            correction[index] += np.linalg.solve(hessian, slope).clip(-0.5, 0.5)
    return correction.astype(np.float32)


def dispersion(snapshots: list[Snapshot], correction: Array) -> float:
    """Misses cluster in unusual objects, so their count varies more than a Poisson count would."""
    squares = expected = 30.0  # As if a little evidence had shown no clustering.
    for group, prior, shown, final in snapshots:
        delta = shift(correction, group, prior)
        before, after = sigmoid(shown + delta), sigmoid(final + delta)
        unclaimed = (group < 2) | (before <= YES_ABOVE)
        squares += float((((after - before) * unclaimed).sum(axis=1) ** 2).sum())
        expected += float((before * unclaimed).sum())
    return max(squares / expected, 1.0)
