"""The whole evaluation of a study: yes/no labels, pairs and search."""

from typing import Any

import numpy as np

from cocoattr.algorithms.adaptation.evaluation import Study, TooFewAnswers, compare
from cocoattr.algorithms.adaptation.search_evaluation import compare_searches
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress, silent

METHODS = ("generic", "generic_plus", "user_exclusive", "adapted", "default_random", "default")
MAX_LABELS = 200


def evaluate(
    study: Study,
    labels: int,
    *,
    votes: int | None = None,
    search: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Accuracy per method. `pairs` is None where too few ratings differ to make pairs."""
    if not 0 <= labels <= MAX_LABELS:
        raise UserError(f"--labels must be from 0 to {MAX_LABELS}.")
    if seed < 0 or (votes is not None and votes < 1):
        raise UserError("--votes must be 1 or more, and --seed 0 or more.")
    rng = np.random.default_rng(seed)
    progress(0, "Yes/no labels")
    result: dict[str, Any] = {"labels": labels, **compare(study, labels, rng, votes=votes)}
    progress(0.4, "Pairs")
    try:
        result["pairs"] = compare(study, labels, rng, pairs=True, votes=votes)
    except TooFewAnswers:
        result["pairs"] = None
    if search:
        progress(0.8, "Searches")
        result["search"] = compare_searches(study, labels, rng)
    return result
