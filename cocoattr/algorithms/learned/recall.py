"""The estimate of recall: expected positives found, over those plus expected positives missed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cocoattr.algorithms.learned.answers import sigmoid
from cocoattr.algorithms.planning import Estimate
from cocoattr.algorithms.votes import Array

Z = 1.96
FEWEST_POSITIVES = 5.0
# SD, in recall. Held-out objects are asked about much as a campaign's are, but not exactly, and on
# public data that leaves a bias of up to 0.015 either way.
CALIBRATION_ERROR = 0.01


@dataclass(frozen=True)
class Uncertainty:
    """What held-out seed objects showed about the expected count of missed positives."""

    held_out: float  # How many objects checked it.
    dispersion: float  # Variance of an object's misses, over their expected number.
    model_error: float  # SD of the log of the count that no number of objects would remove.


@dataclass(frozen=True)
class Totals:
    """Expected counts, overall or per attribute."""

    objects: int
    found: Array
    false: Array
    missed: Array

    @property
    def precision(self) -> float:
        claimed = float(np.sum(self.found + self.false))
        return float(np.sum(self.found)) / claimed if claimed else 1.0

    def recall(self, uncertainty: Uncertainty, extra_error: float) -> tuple[Array, Array, Array]:
        """Recall and the ends of its 95% interval, which is symmetric in log-odds.

        Chance plays twice: in these objects, and in the held-out ones that calibrated the model.
        """
        found, missed = np.maximum(self.found, 1e-9), np.maximum(self.missed, 1e-9)
        twice = 1 + self.objects / max(uncertainty.held_out, 1)
        variance = twice * (uncertainty.dispersion / (missed + 1) + self.false / (found + 1) ** 2)
        reach = Z * np.sqrt(variance + uncertainty.model_error**2 + extra_error**2)
        # Half a positive either way keeps the interval open when a count is near zero.
        low, high = np.log(found / (missed + 0.5)) - reach, np.log((found + 0.5) / missed) + reach
        return found / (found + missed), sigmoid(low), sigmoid(high)


def overall(
    totals: Totals, uncertainty: Uncertainty, drift_error: float, reference: str
) -> Estimate:
    recall, low, high = map(float, totals.recall(uncertainty, drift_error))
    below, above = np.hypot([recall - low, high - recall], Z * CALIBRATION_ERROR).tolist()
    interval = max(recall - below, 0.0), min(recall + above, 1.0)
    return Estimate(recall, interval, totals.precision, reference)


def per_attribute(
    totals: Totals, uncertainty: Uncertainty, drift_error: float
) -> tuple[Array, Array]:
    """Calibration is shared by all attributes, so each one's own error comes on top."""
    recall, low, high = totals.recall(uncertainty, np.hypot(drift_error, 0.15))
    known = np.where(totals.found + totals.missed >= FEWEST_POSITIVES, 1, np.nan)
    return recall * known, np.stack([low, high], axis=1) * known[:, None]
