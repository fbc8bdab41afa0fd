"""Learn from a crowd's votes how people differ, and move a new person along those directions.

A person's score for an image is the crowd's consensus plus their own deviation. Deviations are
Gaussian over a small basis (how readily one says yes, how closely one follows the consensus, and
the features' main axes), with a covariance fitted by EM. The fit starts from, and is shrunk to,
a plain guess, so three votes an image from many passing workers do no harm.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.adaptation.judgements import Judgements
from cocoattr.algorithms.compact import Rows
from cocoattr.algorithms.votes import ANONYMOUS

AXES = 48
# The plain guess, as variances on a scale where no is -1 and yes is +1.
LENIENCY, CONFORMITY, TASTE = 0.15, 0.1, 0.3
GUESS_IN_RATERS = 100  # the guess weighs as much as this many fully known raters
EM_STEPS, OPPONENT_STEPS = 10, 20
RIDGES = np.logspace(-2, 3, 16)
MIN_NOISE = 0.05


@dataclass(frozen=True)
class CrowdPrior:
    mean: NDArray  # (dimensions,) the generic model
    basis: NDArray  # (dimensions, k); column 0 is the generic model
    covariance: NDArray  # (k, k) of people's deviations in the basis
    noise: float  # variance of one answer around its author's score
    voted: NDArray  # (n,) sorted indices of the images that the crowd saw
    residual: NDArray  # (n,) what the crowd sees in each of them that the features miss


def fit_prior(rows: Rows, votes: Judgements, rater: NDArray) -> CrowdPrior:
    """`rows` is (images, dimensions) from `Space.rows`; `rater` says who gave each vote.

    Votes of `ANONYMOUS` shape the consensus, but say nothing of how people differ.
    """
    pair = votes.is_pair
    # A comparison counts for its first image and against its second.
    voted, image = np.unique(np.r_[votes.first, votes.second[pair]], return_inverse=True)
    said = np.r_[votes.sign, -votes.sign[pair]]
    if pair.any():
        said += _opponents(image, said, pair)
    seen = rows[voted].astype(np.float64)
    count, total = np.bincount(image), np.bincount(image, said)
    spare = len(said) - len(voted)
    scatter = (np.sum((said - (total / count)[image]) ** 2) + 0.5) / (spare + 1)

    mean, held_out, axes = _ridge(seen, total / count, 1 / (scatter / count + 0.05))
    unexplained = max(np.mean((total / count - held_out) ** 2 - scatter / count), 1e-3)
    trust = (scatter + MIN_NOISE) / unexplained
    consensus = (total + trust * held_out) / (count + trust)
    # A vote must not be compared with a consensus that contains it.
    of_others = ((total + trust * held_out)[image] - said) / (count[image] - 1 + trust)

    basis = np.column_stack([mean, np.eye(len(mean))[-1], axes])
    placed = seen @ basis
    design = placed[image[: len(votes)]]
    design[pair] -= placed[image[len(votes) :]]
    design[:, 0] = of_others[: len(votes)]
    design[pair, 0] -= of_others[len(votes) :]
    covariance, noise = _differences(design, votes.sign - design[:, 0], rater)
    return CrowdPrior(mean, basis, covariance, noise, voted, consensus - seen @ mean)


def personalise(prior: CrowdPrior, rows: Rows, answers: Judgements) -> NDArray:
    """The most probable weights of the person who gave `answers`. With none, the generic ones."""
    if not len(answers):
        return prior.mean
    design, plain, kernel = _observed(prior, rows, answers)
    pull, _ = _laplace(prior, kernel, design[:, 0], answers)
    return prior.mean + prior.basis @ (prior.covariance @ (pull @ design)) + TASTE * (pull @ plain)


def most_telling(
    prior: CrowdPrior, rows: Rows, answers: Judgements, candidates: Judgements, among: NDArray
) -> NDArray:
    """Order `candidates` (their signs are not read) by how much an answer would teach.

    That is the expected fall in the variance of this person's scores over the images `among`,
    counting most those whose label is in doubt. Ties keep the candidates' order.
    """
    from scipy.special import log_ndtr

    shift, covariance = np.zeros(len(prior.covariance)), prior.covariance
    if len(answers):
        design, _, kernel = _observed(prior, rows, answers)
        pull, precision = _laplace(prior, kernel, design[:, 0], answers)
        cross = design @ covariance
        shift, covariance = pull @ cross, covariance - cross.T @ precision @ cross
    shift[0] += 1

    images = rows[among] @ prior.basis.astype(rows.dtype)
    if candidates.is_pair.any():
        images = images - np.roll(images, 1, axis=0)
    variance = np.sum(images @ covariance * images, axis=1) + prior.noise / 4
    doubt = np.exp(-((images @ shift) ** 2) / (2 * variance))

    asked = _design(prior, rows, candidates)
    moved = asked @ covariance
    variance = np.sum(moved * asked, axis=1) + prior.noise
    z = asked @ shift / np.sqrt(variance)
    surprise = np.exp(-(z**2) - log_ndtr(z) - log_ndtr(-z))
    gain = np.sum(moved @ ((images.T * doubt) @ images) * moved, axis=1) * surprise / variance
    return np.argsort(-gain, kind="stable")


def _opponents(image: NDArray, said: NDArray, pair: NDArray) -> NDArray:
    """Per entry, the least-squares score of the image it was compared with, or 0 if alone.

    Beating a strong image says more than beating a weak one.
    """
    compared = np.r_[np.flatnonzero(pair), np.arange(len(pair), len(image))]
    opponent = np.roll(image[compared], len(compared) // 2)
    count = np.bincount(image) + 1
    score, bonus = np.zeros(len(count)), np.zeros(len(image))
    for _ in range(OPPONENT_STEPS):
        score = (score + np.bincount(image, said + bonus) / count) / 2
        bonus[compared] = score[opponent]
    return bonus


def _ridge(rows: NDArray, target: NDArray, weight: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Weights at the best leave-one-out penalty, leave-one-out predictions, and the main axes."""
    root = np.sqrt(weight / weight.mean())
    centre, level = weight @ rows / weight.sum(), np.average(target, 0, weight)
    x, y = rows - centre, (target - level) * root
    x *= root[:, None]
    energy, axes = np.linalg.eigh(x.T @ x)
    x = x @ axes
    inverse = 1 / (np.maximum(energy, 0)[:, None] + RIDGES)
    weights = inverse * (y @ x)[:, None]
    miss = y[:, None] - x @ weights
    leverage = np.square(x, out=x) @ inverse + (root**2 / (len(y) + 1))[:, None]
    error = miss / (1 - leverage)
    best = np.argmin(np.sum(error**2, axis=0))
    mean = axes @ weights[:, best]
    mean[-1] += level - centre @ mean
    return mean, target - error[:, best] / root, axes[:, :0:-1][:, :AXES]


def _differences(design: NDArray, deviation: NDArray, rater: NDArray) -> tuple[NDArray, float]:
    """EM for the covariance of raters' own regressions of `deviation` on `design`.

    Most raters give fewer votes than the basis has directions, so each step inverts the
    covariance of a rater's votes, not that of their regression (Woodbury's identity).
    """
    guess = np.diag([CONFORMITY, LENIENCY, *[TASTE] * (design.shape[1] - 2)])
    covariance, noise = guess, max(float(np.mean(deviation**2)), MIN_NOISE)
    named = rater != ANONYMOUS
    if not named.any():
        return covariance, noise
    stacks = _by_rater(np.column_stack([design, deviation])[named], rater[named])
    raters = sum(map(len, stacks))
    for _ in range(EM_STEPS):
        learned, error = np.zeros_like(guess), 0.0
        for stack in stacks:
            x, y, unit = stack[..., :-1], stack[..., -1:], np.eye(stack.shape[1])
            precision = np.linalg.inv(x @ covariance @ x.mT + noise * unit)
            pull = precision @ y
            surprise = pull @ pull.mT - precision
            learned += np.tensordot(x, surprise @ x, ([0, 1], [0, 1]))
            error += noise * np.einsum("raa->", unit + noise * surprise)
        second = raters * covariance + covariance @ learned @ covariance
        covariance = (second + GUESS_IN_RATERS * guess) / (raters + GUESS_IN_RATERS)
        noise = max(float(error / named.sum()), MIN_NOISE)
    return covariance, noise


def _by_rater(table: NDArray, rater: NDArray) -> list[NDArray]:
    """Raters' rows of `table` as (raters, rows, columns), one stack for each number of rows.

    More rows than columns shrink to their triangular factor, which has the same Gram matrix.
    """
    order = np.argsort(rater, kind="stable")
    _, starts, sizes = np.unique(rater[order], return_index=True, return_counts=True)
    stacks = [table[order[starts[sizes == n, None] + np.arange(n)]] for n in np.unique(sizes)]
    return [np.asarray(np.linalg.qr(s, "r")) if s.shape[1] > s.shape[2] else s for s in stacks]


def _design(prior: CrowdPrior, rows: Rows, answers: Judgements) -> NDArray:
    """Answers in the basis, with the crowd's own view of an image in place of its prediction."""

    def place(images: NDArray) -> NDArray:
        placed = (rows[images] @ prior.basis.astype(rows.dtype)).astype(np.float64)
        at = np.searchsorted(prior.voted, images).clip(max=len(prior.voted) - 1)
        placed[:, 0] += np.where(prior.voted[at] == images, prior.residual[at], 0)
        return placed

    design = place(answers.first)
    design[answers.is_pair] -= place(answers.second[answers.is_pair])
    return design


def _observed(
    prior: CrowdPrior, rows: Rows, answers: Judgements
) -> tuple[NDArray, NDArray, NDArray]:
    """The answers' design, their plain rows, and the prior covariance of their scores.

    The plain rows let enough answers move a person in a direction that the basis lacks.
    """
    design, plain = _design(prior, rows, answers), answers.gather(rows)
    plain[:, -1] = 0
    return design, plain, design @ prior.covariance @ design.T + TASTE * plain @ plain.T


def _laplace(
    prior: CrowdPrior, kernel: NDArray, expected: NDArray, answers: Judgements
) -> tuple[NDArray, NDArray]:
    """Newton's method under a probit likelihood, or a Gaussian one at zero for "equal".

    Returns α, with scores = expected + kernel·α, and the answers' joint precision.
    """
    from scipy.special import log_ndtr

    sigma, equal = np.sqrt(prior.noise), answers.sign == 0
    pull = np.zeros(len(answers))
    for _ in range(20):
        moved = kernel @ pull
        z = answers.sign * (expected + moved) / sigma
        ratio = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        slope = np.where(equal, -(expected + moved) / sigma, answers.sign * ratio) / sigma
        bend = np.where(equal, 1, ratio * (ratio + z)) / sigma**2 * answers.weight
        system = np.eye(len(pull)) + bend[:, None] * kernel
        before, pull = pull, np.linalg.solve(system, bend * moved + slope * answers.weight)
        if np.abs(pull - before).max() < 1e-3:
            break
    return pull, np.linalg.solve(system, np.diag(bend))
