"""Learning from economic answers without being misled by which questions were asked.

The planner asks where it expects a yes, so the share of yeses among its answers says nothing about
the rest. But it chose each question from the votes before it. Given those, the answer is a fair
draw, so each vote is compared with the prediction made from exactly those. What the predictions
got wrong becomes an offset in log-odds per attribute, and per category and attribute.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cocoattr.algorithms.learned.answers import TABLE, logit, sigmoid, softmax
from cocoattr.algorithms.learned.calibration import truth_log_odds
from cocoattr.algorithms.learned.planner import LearnedPlanner, reach
from cocoattr.algorithms.planning import Objects
from cocoattr.algorithms.votes import Array

MOST_STEPS = 80
FEWEST_VOTES = 40
MOST_VARIANCE = 1.0


class Predictions(NamedTuple):
    """One entry per vote, as foreseen just before it."""

    category: Array
    attribute: Array
    log_odds: Array  # Of the truth.
    reach: Array
    if_true: Array  # The chance of a yes.
    if_false: Array
    answer: Array


def with_offsets(planner: LearnedPlanner, economic: Objects) -> LearnedPlanner:
    """`planner` has no offsets yet."""
    if not len(economic.votes):
        return planner
    seen = _foresee(planner, economic)
    categories, category = np.unique(seen.category, return_inverse=True)
    shape = (len(categories) + 1, planner.attributes)
    shared = _shrunk_offsets(seen, seen.attribute, planner.attributes)
    seen = seen._replace(log_odds=seen.log_odds + seen.reach * shared[seen.attribute])
    own = _shrunk_offsets(seen, category * shape[1] + seen.attribute, shape[0] * shape[1])
    offsets = (own.reshape(shape) + shared).astype(np.float32)
    return replace(planner, offset_categories=categories, offsets=offsets)


def _foresee(planner: LearnedPlanner, economic: Objects) -> Predictions:
    model, votes = planner.model, economic.votes[np.argsort(economic.votes.object, kind="stable")]
    position = np.arange(len(votes)) - np.searchsorted(votes.object, votes.object)
    counts = np.zeros((2, *economic.decided.shape), np.int16)
    bare = replace(economic, votes=votes[:0])
    steps = []
    for step in range(min(position.max() + 1, MOST_STEPS)):
        vote = votes[position == step]
        vote = vote[counts[:, vote.object, vote.attribute].sum(axis=0) < (model.panel or 5)]
        no, yes = counts[:, vote.object]
        cell = np.arange(len(vote)), vote.attribute
        prior = planner.prior(bare.take(vote.object), yes, no)[:, cell[0], cell[1]]
        belief = softmax(prior + model.log_likelihood[:, yes[cell] * TABLE + no[cell]]) + 1e-12
        says_yes = belief * model.next_yes[:, yes[cell], no[cell]]
        sides = (model.truth, ~model.truth)
        chances = [says_yes[side].sum(axis=0) / belief[side].sum(axis=0) for side in sides]
        log_odds = logit(belief[model.truth].sum(axis=0).clip(1e-6, 1 - 1e-6))
        applies = reach(truth_log_odds(prior, model))
        steps.append(
            (bare.category[vote.object], cell[1], log_odds, applies, *chances, vote.answer)
        )
        counts[vote.answer, vote.object, vote.attribute] += 1
    return Predictions(*map(np.concatenate, zip(*steps, strict=True)))


def _shrunk_offsets(seen: Predictions, group: Array, groups: int) -> Array:
    """An offset per group, under a normal prior whose variance is estimated too.

    Where the predictions err no more than chance allows, that variance, and every offset, is zero.
    """

    def score_and_information(offsets: Array) -> tuple[Array, Array]:
        truth = sigmoid(seen.log_odds + seen.reach * offsets[group])
        chance = (seen.if_false + truth * (seen.if_true - seen.if_false)).clip(1e-4, 1 - 1e-4)
        slope = seen.reach * truth * (1 - truth) * (seen.if_true - seen.if_false)
        weight = slope / (chance * (1 - chance))
        terms = weight * (seen.answer - chance), weight * slope
        return np.bincount(group, terms[0], groups), np.bincount(group, terms[1], groups)

    # A vote is counted again when its own object is scored, which only a large group can bear.
    large = np.bincount(group, minlength=groups) >= FEWEST_VOTES
    seen = seen._replace(reach=seen.reach * large[group])
    offsets, variance = np.zeros(groups), 0.1
    score, information = score_and_information(offsets)
    for _ in range(10):
        weight = (1 + variance * information) ** -2.0
        excess = weight @ (score**2 - information) / (weight @ information**2 + 10)
        variance = float(np.clip(excess, 0, MOST_VARIANCE))
    for _ in range(5):
        offsets += np.clip((variance * score - offsets) / (1 + variance * information), -1, 1)
        score, information = score_and_information(offsets)
    return offsets
