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

THRESHOLDS = np.geomspace(0.85, 0.03, 12)
SNAPSHOTS = range(1, len(THRESHOLDS), 2)

# The correction is a smooth curve over prior log-odds, one for each group of questions.
GRID = np.linspace(-10, 6, 65)
STAGES = (1, 3, 8)
GROUPS = len(STAGES) + 3
PRIOR_SD = 0.5
PRIOR_WIDTH = 2.0


class Snapshot(NamedTuple):
    """Held-out objects part of the way through. Each array is (objects, attributes)."""

    place: Array
    shown: Array  # Log-odds of the truth after the votes bought so far,
    final: Array  # and after all that the seed holds.


def groups(yes: Array, no: Array) -> Array:
    """Unasked questions by how many nos their object has had, then only nos, then any yes."""
    stage = np.digitize((no > 0).sum(axis=1, keepdims=True), STAGES).astype(np.int8)
    return np.where(yes > 0, np.int8(GROUPS - 1), np.where(no > 0, np.int8(GROUPS - 2), stage))


def truth_log_odds(logits: Array, model: AnswerModel) -> Array:
    if len(logits) == 2:
        return logits[1] - logits[0]
    odds = np.exp(np.maximum(logits - logits.max(axis=0), -60))
    return np.log(odds[model.truth].sum(axis=0) / odds[~model.truth].sum(axis=0))


def place(group: Array, prior: Array) -> Array:
    """Where each question looks up its shift in the flattened (group, GRID) correction."""
    point = np.clip((prior - GRID[0]) / (GRID[1] - GRID[0]) + 0.5, 0, len(GRID) - 1)
    return point.astype(np.int16) + group * np.int16(len(GRID))


def rehearse(
    weights: Weights,
    held: Examples,
    rates: tuple[Array, Array],
    worth: Array,
    model: AnswerModel,
    rng: np.random.Generator,
) -> Iterator[Snapshot]:
    """Buy the held-out votes at falling thresholds, and yield states along the way."""
    yes, no = np.zeros_like(held.yes), np.zeros_like(held.no)
    for step, threshold in enumerate(THRESHOLDS):
        prior = predict([weights], *rates, yes, no)
        shown = truth_log_odds(prior + model.log_likelihood.take(yes * TABLE + no, axis=1), model)
        if step in SNAPSHOTS:
            final = truth_log_odds(prior + held.evidence.transpose(1, 0, 2), model)
            yield Snapshot(place(groups(yes, no), truth_log_odds(prior, model)), shown, final)
        chance = sigmoid(shown)
        promise = np.where((yes > 0) & (chance > YES_ABOVE), 1 - chance, worth * chance)
        held.reveal(np.flatnonzero(promise > threshold), yes, no, model, rng)


def fit(snapshots: list[Snapshot]) -> Array:
    """The correction under which the votes not yet shown are likeliest, by Newton's method."""
    where, shown, final = (np.concatenate(c, axis=None) for c in zip(*snapshots, strict=True))
    kernel = PRIOR_SD**2 * np.exp(-0.5 * ((GRID[:, None] - GRID) / PRIOR_WIDTH) ** 2)
    related, stage = np.eye(GROUPS), np.arange(GROUPS - 2)
    related[:-2, :-2] = 0.7 ** np.abs(stage[:, None] - stage)
    covariance = np.kron(related, kernel)
    correction = np.zeros(len(covariance), np.float32)
    repeats = len(SNAPSHOTS) / 2  # A question stays in its group for about half of them.
    for _ in range(6):
        before, after = sigmoid(shown + correction[where]), sigmoid(final + correction[where])
        terms = after - before, before * (1 - before) - after * (1 - after)
        slope, curvature = (np.bincount(where, t, len(correction)) / repeats for t in terms)
        hessian = np.eye(len(correction)) + covariance * np.maximum(curvature, 0)
        correction += np.linalg.solve(hessian, covariance @ slope - correction).clip(-0.5, 0.5)
    return correction


def dispersion(snapshots: list[Snapshot], correction: Array) -> float:
    """Misses cluster in unusual objects, so their count varies more than a Poisson count would."""
    squares = expected = 30.0  # As if a little evidence had shown no clustering.
    for where, shown, final in snapshots:
        before, after = sigmoid(shown + correction[where]), sigmoid(final + correction[where])
        unclaimed = (where < (GROUPS - 1) * len(GRID)) | (before <= YES_ABOVE)
        squares += float((((after - before) * unclaimed).sum(axis=1) ** 2).sum())
        expected += float((before * unclaimed).sum())
    return max(squares / expected, 1.0)
