"""Turn many workers' yes/no votes into one probability per item.

The worker model gives every worker a miss rate and a false-alarm rate (Dawid and Skene, 1979).
Real workers err together on confusing items, which that model mistakes for independent evidence,
so each class is split into hidden kinds of item with rates of their own (EBCC: Li, Rubinstein and
Cohn, ICML 2019). The posterior is averaged by Gibbs sampling: a single best fit depends on where
it started.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

KINDS = 6  # hidden kinds of item per class
PRIOR_VOTES, PRIOR_ERROR = 5.0, 0.2  # EBCC's prior: a worker is right four times in five
LIKE_THE_CROWD = 2.0  # imagined votes that pull a little-known worker towards everybody's rates
SWEEPS, MIN_SWEEPS, MAX_CHAINS = 160, 32, 16
VOTE_VISITS = 12_000_000  # small inputs need more samples, and can afford them


@dataclass(frozen=True)
class Aggregate:
    probability: NDArray[np.float64]  # (items,) that the label is yes
    miss: NDArray[np.float64]  # (workers,) share of true yeses answered no
    false_alarm: NDArray[np.float64]  # (workers,) share of true noes answered yes

    @property
    def labels(self) -> NDArray[np.bool_]:
        """A tie is no."""
        return self.probability > 0.5


def majority(
    item: NDArray, worker: NDArray, yes: NDArray, gold: NDArray | None = None
) -> Aggregate:
    """The share of workers who said yes. Arguments are as for `worker_model`."""
    said_yes, said_no = _ballots(item, worker, yes)
    return _with_rates(_shares(said_yes, said_no, gold), said_yes, said_no)


def worker_model(
    item: NDArray,
    worker: NDArray,
    yes: NDArray,
    gold: NDArray | None = None,
    *,
    rng: np.random.Generator,
) -> Aggregate:
    """Weigh votes by what the other votes and the gold reveal about each worker.

    `item`, `worker` and `yes` have one entry per vote; items and workers are numbered from 0 and
    every item has a vote. `gold` has one entry per item: 1, 0 or NaN for unknown. A worker's
    repeated votes on an item count as one. An item with no yes vote and no gold is never yes.
    """
    said_yes, said_no = _ballots(item, worker, yes)
    shares = _shares(said_yes, said_no, gold)
    affordable = VOTE_VISITS // len(item)
    sweeps = int(np.clip(affordable, MIN_SWEEPS, SWEEPS))
    chains = int(np.clip(affordable // SWEEPS, 1, MAX_CHAINS))
    probability = np.mean(
        [_sample(said_yes, said_no, shares, gold, sweeps, rng) for _ in range(chains)], axis=0
    )
    capped = np.asarray(np.where(shares == 0, np.minimum(probability, 0.5), probability))
    return _with_rates(capped, said_yes, said_no)


def _ballots(item: NDArray, worker: NDArray, yes: NDArray) -> tuple["csr_array", "csr_array"]:
    """Two (items, workers) matrices, of yes and of no, that sum to 1 where a worker voted."""
    from scipy.sparse import csr_array

    # Complex entries let one pass add up both the yeses and the noes of repeated votes.
    counts = csr_array((np.where(yes, 1, 1j).astype(np.complex64), (item, worker)))
    total = counts.data.real + counts.data.imag
    said_yes, said_no = (
        csr_array((part / total, counts.indices, counts.indptr), shape=counts.shape, copy=True)
        for part in (counts.data.real, counts.data.imag)
    )
    said_yes.eliminate_zeros()
    said_no.eliminate_zeros()
    return said_yes, said_no


def _shares(said_yes: "csr_array", said_no: "csr_array", gold: NDArray | None) -> NDArray:
    yeses = said_yes.sum(axis=1).astype(np.float64)
    shares = yeses / (yeses + said_no.sum(axis=1))
    return shares if gold is None else np.where(np.isnan(gold), shares, gold)


def _with_rates(probability: NDArray, said_yes: "csr_array", said_no: "csr_array") -> Aggregate:
    truth = np.column_stack([1 - probability, probability])
    yeses, noes = said_yes.T @ truth, said_no.T @ truth
    rate = (yeses + 0.5) / (yeses + noes + 1)
    return Aggregate(probability, miss=1 - rate[:, 1], false_alarm=rate[:, 0])


def _expected_rates(shares: NDArray, said_yes: "csr_array", said_no: "csr_array") -> NDArray:
    """A stranger's chance of saying yes to a true no and to a true yes.

    Where workers seldom disagree, expecting one error in five would explain away every rare yes.
    Disagreement understates error, since each vote is part of its item's share, so it is doubled.
    """
    truth = np.stack([1 - shares, shares])
    yeses, noes = truth @ said_yes.sum(axis=1), truth @ said_no.sum(axis=1)
    dissent = (np.array([yeses[0], noes[1]]) + 0.5) / (yeses + noes + 1)
    false_alarm, miss = np.minimum(2 * dissent, PRIOR_ERROR)
    return np.array([false_alarm, 1 - miss])


def _sample(
    said_yes: "csr_array",
    said_no: "csr_array",
    shares: NDArray,
    gold: NDArray | None,
    sweeps: int,
    rng: np.random.Generator,
) -> NDArray:
    """One chain's mean probability of yes. States 0..KINDS-1 are no, the rest are yes."""
    from scipy.sparse import hstack

    items, workers = said_yes.shape
    states = 2 * KINDS
    ballots = hstack([said_yes, said_no], format="csr")
    votes_of_item = np.diff(ballots.indptr)
    first_cell = ballots.indices.astype(np.int64) * states
    prior_yes = PRIOR_VOTES * np.repeat(_expected_rates(shares, said_yes, said_no), KINDS)
    # Anchoring the class balance at the vote shares stops "no" and "yes" from trading places.
    class_prior = 1 + np.array([items - shares.sum(), shares.sum()])
    known = np.array([] if gold is None else np.flatnonzero(~np.isnan(gold)), dtype=np.intp)
    ruled_out = np.where((np.arange(states) >= KINDS)[:, None] == shares[known], 0, -np.inf)

    state = (rng.random(items) < shares) * KINDS + rng.integers(KINDS, size=items)
    burn_in, total = sweeps // 4, np.zeros(items)
    for sweep in range(sweeps):
        cells = first_cell + np.repeat(state, votes_of_item)
        yeses, noes = np.bincount(cells, ballots.data, 2 * workers * states).reshape(2, workers, -1)
        del cells
        crowd = (yeses.sum(0) + prior_yes) / ((yeses + noes).sum(0) + PRIOR_VOTES)
        rate = rng.beta(
            yeses + prior_yes + LIKE_THE_CROWD * crowd,
            noes + PRIOR_VOTES - prior_yes + LIKE_THE_CROWD * (1 - crowd),
        ).clip(1e-6, 1 - 1e-6)
        sizes = np.bincount(state, minlength=states).reshape(2, KINDS)
        kinds = np.array([rng.dirichlet(row + 1) for row in sizes])
        weight = kinds * rng.dirichlet(class_prior + sizes.sum(1))[:, None]

        odds = (ballots @ np.log(np.vstack([rate, 1 - rate]), dtype=np.float32)).T.copy()
        odds += np.log(weight.reshape(-1, 1), dtype=np.float32)
        odds[:, known] += ruled_out
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        for row in range(1, states):  # a running sum, several times quicker than cumsum here
            odds[row] += odds[row - 1]
        state = (odds[:-1] <= rng.random(items, dtype=np.float32) * odds[-1]).sum(0, dtype=np.uint8)
        if sweep >= burn_in:
            total += 1 - odds[KINDS - 1] / odds[-1]
        del odds  # Or the next sweep would hold three of these at once.
    return total / (sweeps - burn_in)
