"""Attribute classifiers on fixed features (Patterson and Hays, ECCV 2016, section 6).

Rows come from `Space.rows`. Targets are (objects, attributes), from 0 to 1, or NaN to leave a
question out of the loss. Scores above 0 mean yes.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.compact import Rows
from cocoattr.algorithms.votes import UNASKED
from cocoattr.base.progress import Progress, silent

UNASKED_POLICIES = ("no", "mask", "probability")
DEFAULT_UNASKED = "probability"
SAMPLED_DIMENSIONS = 200
PENALTIES = (1.0, 0.1, 0.01, 0.001)
TUNING_OBJECTS = 6000
STEPS = 100
ROWS_AT_ONCE = 1024


def targets(labels: NDArray, probabilities: NDArray, unasked: str) -> NDArray[np.float32]:
    """What to learn from labels. The planner's probability counts as no where it is NaN."""
    fill = {"no": 0, "mask": np.nan, "probability": np.nan_to_num(probabilities)}[unasked]
    return np.where(labels == UNASKED, fill, labels).astype(np.float32)


def sample_dimensions(dimensions: int, rng: np.random.Generator) -> NDArray:
    return np.sort(rng.permutation(dimensions)[:SAMPLED_DIMENSIONS])


def power_rows(features: NDArray, sampled: NDArray) -> NDArray[np.float32]:
    """The paper's rows: sampled dimensions, their signed square roots at unit length, then a 1."""
    roots = features[:, sampled].astype(np.float32)
    roots = np.sign(roots) * np.sqrt(np.abs(roots))
    roots /= np.linalg.norm(roots, axis=1, keepdims=True) + 1e-12
    return np.column_stack([roots, np.ones(len(roots), np.float32)])


def fit_svms(rows: NDArray, wanted: NDArray, progress: Progress = silent) -> NDArray:
    """The paper's baseline: one linear SVM per attribute. Returns (dimensions, attributes)."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    weights = np.zeros((rows.shape[1], wanted.shape[1]), np.float32)
    for column, target in enumerate(wanted.T):
        progress(column / wanted.shape[1], "Training SVMs")
        known = ~np.isnan(target)
        yes = target[known] > 0.5
        if yes.any() and not yes.all():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm = LinearSVC(fit_intercept=False, random_state=0).fit(rows[known], yes)
            weights[:, column] = svm.coef_[0]
        else:
            weights[-1, column] = 1 if yes.any() else -1
    return weights


def fit_head(
    rows: Rows, chosen: NDArray, wanted: NDArray, groups: NDArray, rng: np.random.Generator
) -> NDArray:
    """A multi-label linear head under sigmoid cross-entropy. Returns (dimensions, attributes).

    `wanted[i]` is the target of row `chosen[i]`, so that the rows need no copying. `groups` has
    every row's image; the weight penalty is chosen on a held-out quarter of those.
    """
    sample = rng.permutation(len(chosen))[:TUNING_OBJECTS]
    held = held_out(groups[chosen[sample]], 0.25, rng)
    fit, check = sample[~held], sample[held]
    weights = np.zeros((rows.shape[1], wanted.shape[1]), np.float32)
    yes, no = (np.nansum(side, axis=0) + 0.5 for side in (wanted[fit], 1 - wanted[fit]))
    weights[-1] = np.log(yes / no)
    best = (np.inf, PENALTIES[0], weights)
    for penalty in PENALTIES:
        weights = _descend(rows, chosen[fit], wanted[fit], penalty, weights)
        loss = _cross_entropy(rows[chosen[check]] @ weights, wanted[check])[0]
        if loss >= best[0]:
            break
        best = (loss, penalty, weights)
    return _descend(rows, chosen, wanted, *best[1:])


def held_out(groups: NDArray, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """A mask over objects that takes whole groups, about `share` of them."""
    names, group = np.unique(groups, return_inverse=True)
    return (rng.permutation(len(names)) < round(share * len(names)))[group]


def average_precisions(scores: NDArray, truth: NDArray) -> NDArray:
    """AP per attribute; NaN where `truth` has no yes or no no. Tied scores share their rank."""
    from sklearn.metrics import average_precision_score

    return np.array(
        [
            average_precision_score(yes, score) if yes.any() and not yes.all() else np.nan
            for score, yes in zip(scores.T, truth.T, strict=True)
        ]
    )


def _cross_entropy(logits: NDArray, wanted: NDArray) -> tuple[float, NDArray]:
    """The summed loss, and its gradient in the logits."""
    logits = logits.clip(-60, 60)
    odds = np.exp(logits)
    loss, slope = np.log1p(odds) - wanted * logits, odds / (1 + odds) - wanted
    masked = np.isnan(wanted)
    loss[masked] = slope[masked] = 0
    return float(loss.sum(dtype=np.float64)), slope


def _descend(
    rows: Rows, chosen: NDArray, wanted: NDArray, penalty: float, start: NDArray
) -> NDArray:
    """L-BFGS in coordinates where the loss bends about equally every way, to need few steps.

    An attribute's Hessian is near the rows' Gram matrix times its own mean p(1-p), which is a
    hundred times smaller for a rare attribute than for a common one.
    """
    from scipy.optimize import minimize

    def parts() -> Iterator[tuple[NDArray, NDArray]]:
        for first in range(0, len(chosen), ROWS_AT_ONCE):
            part = slice(first, first + ROWS_AT_ONCE)
            yield rows[chosen[part]], wanted[part]

    penalties = np.r_[np.full(len(start) - 1, penalty), 1e-3].astype(np.float32)[:, None]
    gram, bend = np.zeros((len(start), len(start))), np.ones(start.shape[1])
    for some, target in parts():
        odds = np.exp(-np.abs(some @ start))
        gram += some.T @ some
        bend += np.sum(odds / (1 + odds) ** 2, axis=0, where=~np.isnan(target))
    energy, axes = np.linalg.eigh(gram / len(chosen))
    root = np.sqrt(np.outer(energy.clip(0), bend) + axes.T**2 @ penalties)

    def weights_at(flat: NDArray) -> NDArray:
        return start + (axes @ (flat.reshape(root.shape) / root)).astype(np.float32)

    def objective(flat: NDArray) -> tuple[float, NDArray]:
        weights = weights_at(flat)
        gradient = penalties * weights
        loss = float(np.sum(gradient * weights)) / 2
        for some, target in parts():
            more, slope = _cross_entropy(some @ weights, target)
            loss += more
            gradient += some.T @ slope
        return loss, (axes.T @ gradient / root).ravel()

    options = {"maxiter": STEPS, "ftol": 1e-4}
    found = minimize(objective, np.zeros(root.size), jac=True, method="L-BFGS-B", options=options)
    return weights_at(found.x)
