"""What is known about each worker, and the test for those who answer without looking."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cocoattr.algorithms.votes import ANONYMOUS, Array, Votes

# Beta priors on the chance of a yes. Only an honest worker's depends on the truth.
HONEST_ON_POSITIVES = (6.0, 1.5)
HONEST_ON_NEGATIVES = (1.0, 14.0)
BLIND = (0.5, 0.7)
ODDS_TO_STOP = 100.0
ODDS_TO_PROVE = 1000.0


@dataclass(frozen=True)
class Tally:
    """Answers to questions whose truth is known, per worker.

    `workers` is sorted. `counts[w, truth, answer]` may be fractional where the truth is uncertain.
    """

    workers: Array
    counts: Array

    @classmethod
    def none(cls) -> Tally:
        return cls(np.zeros(0, np.uint32), np.zeros((0, 2, 2)))

    @classmethod
    def of(cls, worker: ArrayLike, truth: ArrayLike, answer: ArrayLike) -> Tally:
        """From one entry per answer. `truth` is 0, 1 or a probability."""
        worker, truth, answer = (a.ravel() for a in np.broadcast_arrays(worker, truth, answer))
        workers, index = np.unique(worker.astype(np.uint32), return_inverse=True)
        slot = index * 2 + answer.astype(np.intp)
        sides = [np.bincount(slot, w, len(workers) * 2) for w in (1.0 - truth, 1.0 * truth)]
        counts = np.stack([side.reshape(-1, 2) for side in sides], axis=1)
        return cls(workers[workers != ANONYMOUS], counts[workers != ANONYMOUS])

    def __add__(self, other: Tally) -> Tally:
        workers = np.union1d(self.workers, other.workers)
        return Tally(workers, self.lookup(workers) + other.lookup(workers))

    def lookup(self, workers: ArrayLike) -> Array:
        """Counts for these workers; zeros for a stranger."""
        padded = np.concatenate([self.counts, np.zeros((1, 2, 2))])
        return padded[rows_of(self.workers, workers)]

    def capped(self, answers: float) -> Tally:
        """The same rates on at most this many positives and negatives each.

        A long good record must not outweigh fresh evidence that a worker has stopped looking.
        """
        totals = self.counts.sum(axis=2, keepdims=True)
        return Tally(self.workers, self.counts * answers / np.maximum(totals, answers))


def rows_of(known: Array, wanted: ArrayLike) -> Array:
    """Where each wanted id stands in the sorted `known`, or len(known) if it is not there."""
    rows = np.searchsorted(known, wanted)
    if not len(known):
        return np.asarray(rows)
    return np.where(known[np.minimum(rows, len(known) - 1)] == wanted, rows, len(known))


def blindness(counts: Array) -> Array:
    """Log Bayes factor for "answers do not depend on the truth" over "honest".

    Random clicking, ticking nothing and ticking everything are all the first hypothesis, at
    different rates. Being a Bayes factor, it can be checked after every page: an honest worker
    drawn from the priors ever passes odds of k with probability at most 1/k.
    """
    from scipy.special import betaln

    def evidence(answers: Array, prior: tuple[float, float]) -> Array:
        return betaln(prior[0] + answers[..., 1], prior[1] + answers[..., 0]) - betaln(*prior)

    return (
        evidence(counts.sum(axis=-2), BLIND)
        - evidence(counts[..., 1, :], HONEST_ON_POSITIVES)
        - evidence(counts[..., 0, :], HONEST_ON_NEGATIVES)
    )


def unreliable(tally: Tally) -> Array:
    """Ids of the workers who should get no more work."""
    negatives, positives = tally.counts[:, 0], tally.counts[:, 1]
    # Someone who answers the opposite of the truth fits neither hypothesis: judge them as blind.
    contrary = positives[:, 1] * negatives.sum(axis=1) < negatives[:, 1] * positives.sum(axis=1)
    pooled = tally.counts.sum(axis=1, keepdims=True)
    shares = tally.counts.sum(axis=2, keepdims=True) / np.maximum(pooled.sum(2, keepdims=True), 1)
    counts = np.where(contrary[:, None, None], pooled * shares, tally.counts)
    return tally.workers[blindness(counts) > np.log(ODDS_TO_STOP)]


def agreement(votes: Votes, yes: Array, no: Array) -> Tally:
    """Each worker's answers to questions on which two or more others are unanimous."""
    cells, answer = votes.cells(yes.shape[1]), votes.answer
    yes, no = (count.ravel()[cells] for count in (yes, no))
    yes, no = yes - answer, no - (1 - answer)
    clear = (yes + no >= 2) & (np.minimum(yes, no) == 0) & (votes.worker > 0)
    return Tally.of(votes.worker[clear], yes[clear] > 0, answer[clear])
