"""Simulated crowds. Only they, and the scorer, ever see the answers."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cocoattr.algorithms.planning import Objects
from cocoattr.algorithms.votes import ANONYMOUS, UNASKED, Array, Votes
from cocoattr.base.errors import UserError

CROWDS = ("perfect", "replay", "noisy")


class Crowd:
    """Answers questions about the rows of `shares`, (objects, attributes) with NaN for unknown.

    Used as it is, this is the `perfect` crowd: every worker answers with the table's label.
    """

    gold = False  # Whether its pages carry hidden gold.
    votes_cap = 5

    def __init__(self, shares: Array, rng: np.random.Generator, size: int = 60) -> None:
        self.shares, self.truth, self.rng = shares, shares > 0.5, rng
        self.workers = np.arange(1, size + 1)
        self.votes_cap = min(self.votes_cap, size)

    def answer(self, worker: ArrayLike, rows: ArrayLike, attribute: ArrayLike) -> Array:
        """0 or 1 for each question. Arguments broadcast; no question may appear twice in a call."""
        return self.truth[np.asarray(rows), np.asarray(attribute)].astype(np.uint8)

    def seed(self, blank: Objects) -> Objects:
        """These objects, whose ids are rows, with all that a seed would know about them."""
        return replace(blank, votes=self.label_exhaustively(blank.ids))

    def label_exhaustively(self, rows: Array, votes: int = 3) -> Votes:
        """Votes on every known cell of these rows, numbered from 0, in grids of 10 by 20."""
        row, attribute = np.nonzero(~np.isnan(self.shares[rows]))
        grids = (len(rows) // 10 + 1, self.truth.shape[1] // 20 + 1, len(self.workers))
        panels = self.workers[self.rng.random(grids).argsort(axis=-1)[..., :votes]]
        return Votes.concatenate(
            [
                Votes.of(row, attribute, worker, self.answer(worker, rows[row], attribute))
                for worker in panels[row // 10, attribute // 20].T
            ]
        )


class ReplayCrowd(Crowd):
    """Hands out a cell's three recorded votes in random order. It has no fourth."""

    votes_cap = 3

    def __init__(self, shares: Array, rng: np.random.Generator, size: int = 60) -> None:
        super().__init__(shares, rng)
        thirds = np.nan_to_num(shares) * 3
        yes = np.rint(thirds)
        if np.abs(thirds - yes).max(initial=0) > 0.11 or not (yes % 3).any():
            raise UserError(
                "The replay crowd needs recorded votes: tables whose cells are 0, 0.33, 0.67 or 1. "
                "For decided labels, use the perfect or the noisy crowd."
            )
        self.workers = np.full(3, ANONYMOUS)
        recorded = (np.arange(3) < yes[..., None]).astype(np.uint8)
        self.recorded = rng.permuted(recorded, axis=-1)
        self.handed_out = np.zeros(shares.shape, np.uint8)

    def answer(self, worker: ArrayLike, rows: ArrayLike, attribute: ArrayLike) -> Array:
        cells = np.asarray(rows), np.asarray(attribute)
        answers = self.recorded[(*cells, self.handed_out[cells])]
        self.handed_out[cells] += 1
        return answers

    def seed(self, blank: Objects) -> Objects:
        """Decided labels stay so: as unanimous votes, they would say that nobody ever disagrees."""
        shares = self.shares[blank.ids]
        if ((shares > 0) & (shares < 1)).any():
            return super().seed(blank)
        return replace(blank, decided=np.nan_to_num(shares, nan=UNASKED).astype(np.int8))


class NoisyCrowd(Crowd):
    """Workers with their own miss and false-alarm rates, on questions of varying difficulty.

    Log-odds of a yes centre on logit(0.88) for positives and logit(0.03) for negatives, with SD 0.5
    between workers and SD 1 between questions. A tenth of the workers say yes at random instead.
    """

    gold = True

    def __init__(self, shares: Array, rng: np.random.Generator, size: int = 60) -> None:
        super().__init__(shares, rng, size)
        centres = np.log(np.array([0.03 / 0.97, 0.88 / 0.12]))
        self.log_odds = centres + rng.normal(0, 0.5, (size + 1, 2))
        self.difficulty = rng.standard_normal(shares.shape, np.float32)
        self.clickers = rng.choice(self.workers, size // 10, replace=False)

    def answer(self, worker: ArrayLike, rows: ArrayLike, attribute: ArrayLike) -> Array:
        cells = np.asarray(rows), np.asarray(attribute)
        truth = self.truth[cells].astype(np.intp)
        log_odds = self.log_odds[np.asarray(worker), truth] + self.difficulty[cells]
        chance = np.where(np.isin(worker, self.clickers), 0.3, 1 / (1 + np.exp(-log_odds)))
        return (self.rng.random(chance.shape) < chance).astype(np.uint8)


def make_crowd(name: str, shares: Array, rng: np.random.Generator, size: int = 60) -> Crowd:
    kinds = dict(zip(CROWDS, (Crowd, ReplayCrowd, NoisyCrowd), strict=True))
    return kinds[name](shares, rng, size)
