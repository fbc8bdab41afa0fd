"""How votes arise from the hidden outcome of a question.

With a panel, the outcome is how many of its members would say yes, and the label sought is their
majority. Without one, the outcome is the truth itself, which workers report with their own miss and
false-alarm rates, on questions that are easy or hard for everyone alike.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cocoattr.algorithms.planning import Objects, panel_reference
from cocoattr.algorithms.votes import Array
from cocoattr.algorithms.workers import Tally, rows_of, unreliable

MOST_OUTCOMES = 4
MOST_VOTES = 9  # Of each kind. Counts beyond it are scaled down.
TABLE = MOST_VOTES + 4
IMPOSSIBLE = -30.0

# Gauss-Hermite quadrature over a question's difficulty.
NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
NODE_WEIGHTS = NODE_WEIGHTS / NODE_WEIGHTS.sum()

# A crowd's habits: log-odds of a yes on negatives and on positives, then the log of each spread.
USUAL_HABITS = np.array([-3.3, 2.0, 0.0, 0.0])
HABITS_SD = np.array([1.5, 1.5, 0.3, 0.3])
WORKER_SD = 0.6  # Of one worker's log-odds around the crowd's.


def sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def logit(p: Array) -> Array:
    return np.log(p / (1 - p))


def softmax(logits: Array) -> Array:
    """Over the first axis, which is the outcome everywhere in this package."""
    odds = np.exp(logits - logits.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds


@dataclass(frozen=True)
class AnswerModel:
    panel: int  # 0 for none.
    habits: Array
    workers: Tally

    @cached_property
    def share(self) -> Array:
        """Per outcome, from 0 for a clear no to 1 for a clear yes."""
        return np.linspace(0, 1, max(self.panel, 1) + 1, dtype=np.float32)

    @cached_property
    def truth(self) -> Array:
        return self.share > 0.5

    @property
    def reference(self) -> str:
        if self.panel:
            return panel_reference(self.panel)
        return "the attributes that truly apply, as inferred from how workers agree and disagree"

    @cached_property
    def likelihood(self) -> Array:
        """[outcome, yes, no]: the chance of one ordering of those votes from average workers."""
        yes, no = np.indices((TABLE, TABLE))
        if not self.panel:
            return _likelihood(self.habits, yes, no)
        from scipy.special import perm

        k = np.arange(self.panel + 1)[:, None, None]
        return perm(k, yes) * perm(self.panel - k, no) / np.maximum(perm(self.panel, yes + no), 1)

    @cached_property
    def log_likelihood(self) -> Array:
        """The same as logarithms, indexed [outcome, yes * TABLE + no]."""
        flat = self.likelihood.reshape(len(self.share), -1)
        relative = flat / np.maximum(flat.max(axis=0), 1e-300)
        return np.log(np.maximum(relative, np.exp(IMPOSSIBLE))).astype(np.float32)

    @cached_property
    def next_yes(self) -> Array:
        """[outcome, yes, no]: the chance that one more vote is a yes."""
        return self.likelihood[:, 1:, :] / np.maximum(self.likelihood[:, :-1, :], 1e-300)

    def heeded(self, objects: Objects, gold: Tally) -> Objects:
        """Without the votes of workers who answer blindly."""
        blind = unreliable(self.track_record + gold)
        if not len(blind):
            return objects
        return replace(objects, votes=objects.votes[~np.isin(objects.votes.worker, blind)])

    @cached_property
    def track_record(self) -> Tally:
        return self.workers.capped(40)

    def counts(self, objects: Objects) -> tuple[Array, Array]:
        """Yes and no counts within the tables' range. A surplus is scaled down, majority kept."""
        yes, no = objects.counts()
        most = self.panel or MOST_VOTES
        over = np.nonzero(yes + no > most)
        scaled = np.ceil(most * yes[over] / (yes + no)[over] - 0.5)
        yes[over], no[over] = scaled, most - scaled
        return yes, no

    def evidence(self, objects: Objects, yes: Array, no: Array, gold: Tally) -> Array:
        """Log-likelihood (outcomes, objects, attributes) of each question's own votes."""
        evidence = self.log_likelihood.take(yes * TABLE + no, axis=1)
        if not self.panel and len((tally := self.workers + gold).workers) and len(objects.votes):
            cells, odds = self._weighted_log_odds(objects, tally)
            evidence.reshape(2, -1)[:, cells] = np.minimum([-odds, odds], 0)
        decided = np.nonzero(objects.decided >= 0)
        agrees = self.truth[:, None] == objects.decided[decided]
        evidence[:, decided[0], decided[1]] = np.where(agrees, 0, IMPOSSIBLE)
        return evidence

    def _weighted_log_odds(self, objects: Objects, tally: Tally) -> tuple[Array, Array]:
        """For each question with votes, how much likelier they are if it is true."""
        votes = objects.votes
        cell = votes.cells(objects.attributes)
        voted = np.zeros(objects.decided.size, bool)
        voted[cell] = True
        cell = (np.cumsum(voted, dtype=np.int32) - 1)[cell]
        kind = rows_of(tally.workers, votes.worker) * 2 + votes.answer
        spread = np.exp(self.habits[2:])
        usual = np.clip(self.likelihood[:, 1, 0], 1e-6, 1 - 1e-6)
        pretend = 1 / (WORKER_SD**2 * usual * (1 - usual))
        counts = np.concatenate([tally.counts, np.zeros((1, 2, 2))])
        rates = (counts[..., 1] + pretend * usual) / (counts.sum(axis=2) + pretend)
        # Averaging over difficulty flattens log-odds by about this factor; undo it.
        offsets = (logit(rates) - logit(usual)) * np.sqrt(1 + np.pi * spread**2 / 8)
        total = np.full((2, int(voted.sum())), 1e-300)
        for truth in (0, 1):
            for node, weight in zip(NODES, NODE_WEIGHTS, strict=True):
                log_odds = self.habits[truth] + spread[truth] * node + offsets[:, truth]
                per_kind = -np.logaddexp(0, np.stack([log_odds, -log_odds], axis=1)).ravel()
                total[truth] += weight * np.exp(np.bincount(cell, per_kind[kind]))
        return np.flatnonzero(voted), np.clip(np.log(total[1] / total[0]), IMPOSSIBLE, -IMPOSSIBLE)


def _likelihood(habits: Array, yes: Array, no: Array) -> Array:
    chance = sigmoid(habits[:2, None] + np.exp(habits[2:, None]) * NODES)[..., None, None]
    return np.einsum("n,tnij->tij", NODE_WEIGHTS, chance**yes * (1 - chance) ** no)


def fit_habits(group: Array, yes: Array, no: Array, gold: Tally) -> tuple[Array, Array]:
    """The crowd's habits, and the share of positives in each group of questions, by MAP.

    Three votes alone cannot tell a hard negative from a hard positive. Groups that differ in their
    share of positives can, because they mix the same two patterns of votes in different amounts.
    """
    from scipy.optimize import minimize

    groups, size = int(group.max(initial=0)) + 1, MOST_VOTES + 1
    seen = np.bincount((group * size + yes) * size + no, minlength=groups * size * size)
    seen = seen.reshape(groups, size, size)
    seen[:, 0, 0] = 0
    # Gold is easier than the average question, so it only counts where there is little else.
    checks = gold.counts.sum(axis=0)
    checks = checks * np.minimum(1, 300 / np.maximum(checks.sum(axis=1, keepdims=True), 1))
    grid = np.indices((size, size))
    where, count = np.nonzero(seen), seen[seen > 0]
    total = np.maximum(seen.sum(axis=(1, 2)), 1)

    def mixture(habits: Array) -> tuple[float, Array]:
        table = np.maximum(_likelihood(habits, *grid), 1e-300)
        negative, positive = table[:, where[1], where[2]]
        low, high = np.zeros(groups), np.ones(groups)
        for _ in range(30):  # The likelihood is concave in each share: bisect on its slope.
            shares = (low + high) / 2
            mixed = negative + shares[where[0]] * (positive - negative)
            rising = np.bincount(where[0], count * (positive - negative) / mixed, groups) > 0
            low, high = np.where(rising, shares, low), np.where(rising, high, shares)
        fit = count @ np.log(mixed) + (checks * np.log(table[:, [0, 1], [1, 0]])).sum()
        return 0.5 * (((habits - USUAL_HABITS) / HABITS_SD) ** 2).sum() - fit, shares

    bounds = [(-12, -1), (0, 12), (-2, 1), (-2, 1)]
    scale = np.sqrt(total.sum())
    best = minimize(
        lambda habits: mixture(habits)[0] / scale,
        USUAL_HABITS,
        bounds=bounds,
        options={"eps": 1e-5},
    ).x
    return best, np.clip(mixture(best)[1], 0.5 / (total + 1), 1 - 0.5 / (total + 1))
