"""Adaptive SVM (Yang, Yan and Hauptmann, 2007) and Ranking Adaptation SVM (Geng et al., 2010).

Both minimise (1-δ)/2 ‖w‖² + δ/2 ‖w-w′‖² + C Σξ subject to w·z ≥ 1-ξ and ξ ≥ 0, where w′ is the
generic model and z is an image's row times its label, or the difference of a pair's rows.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cocoattr.algorithms.adaptation.judgements import Judgements

MAX_SWEEPS = 2000


def constraints(rows: NDArray, answers: Judgements) -> NDArray:
    """The vectors z, shaped (answers, dimensions). "Equal" gives a zero, which binds nothing."""
    return answers.gather(rows) * answers.sign[:, None]


def fit_generic(z: NDArray, cost: float) -> NDArray:
    """The ordinary SVM or ranking SVM (δ = 0), for more constraints than one person gives."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    # Mirroring every other constraint gives the library two classes and changes nothing else.
    side = np.resize([1.0, -1.0], len(z))
    svm = LinearSVC(C=cost, loss="hinge", fit_intercept=False, max_iter=MAX_SWEEPS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return svm.fit(z * side[:, None], side).coef_[0]


def adapt(
    z: NDArray, generic: NDArray, delta: ArrayLike, cost: ArrayLike, tolerance: float = 1e-3
) -> NDArray:
    """Solve for w = δw′ + Σβz by coordinate ascent on the dual, for many problems at once.

    `z` is (people, answers, dimensions); `delta` and `cost` broadcast to (settings,).
    Returns (people, settings, dimensions). δ = 0 is the user-exclusive model.
    """
    delta, cost = np.broadcast_arrays(np.atleast_1d(delta), cost)
    gram = z @ z.transpose(0, 2, 1)
    curvature = np.maximum(np.einsum("paa->pa", gram), 1e-12)[:, :, None]
    wanted = 1 - (z @ generic)[:, :, None] * delta
    beta = np.zeros_like(wanted)
    for _ in range(MAX_SWEEPS):
        before = beta.copy()
        for i in range(z.shape[1]):
            shortfall = wanted[:, i] - (gram[:, i, None] @ beta)[:, 0]
            beta[:, i] = np.clip(beta[:, i] + shortfall / curvature[:, i], 0, cost)
        if np.all(np.abs(beta - before) * curvature <= tolerance):
            break
    return delta[:, None] * generic + beta.transpose(0, 2, 1) @ z
