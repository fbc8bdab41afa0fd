"""How good a set of labels is. Unasked counts as not found."""

import numpy as np

from cocoattr.algorithms.votes import YES, Array

FEWEST_POSITIVES = 3


def quality(labels: Array, shares: Array) -> dict[str, float | None]:
    """Precision and recall against a table of shares, whose empty cells are left out.

    `object_recall` is the paper's mean over objects that have a positive; `attribute_recall` is
    the mean over attributes with three or more. A figure with nothing to count is None.
    """
    truth = shares > 0.5
    claimed = (labels == YES) & ~np.isnan(shares)
    found = claimed & truth

    def mean_ratio(part: Array, whole: Array, fewest: int = 1) -> float | None:
        part, whole = np.atleast_1d(part), np.atleast_1d(whole)
        counted = whole >= fewest
        return float(np.mean(part[counted] / whole[counted])) if counted.any() else None

    return {
        "precision": mean_ratio(found.sum(), claimed.sum()),
        "recall": mean_ratio(found.sum(), truth.sum()),
        "object_recall": mean_ratio(found.sum(axis=1), truth.sum(axis=1)),
        "attribute_recall": mean_ratio(found.sum(axis=0), truth.sum(axis=0), FEWEST_POSITIVES),
    }
