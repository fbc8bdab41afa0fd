"""How often each attribute applies in each category, smoothed towards its supercategory."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cocoattr.algorithms import planning
from cocoattr.algorithms.votes import Array
from cocoattr.algorithms.workers import rows_of

CATEGORY_SMOOTHING = 5.0  # In objects.
SUPERCATEGORY_SMOOTHING = 5.0


@dataclass(frozen=True)
class Rates:
    """Per group: its sorted ids, and (2, groups + 1, attributes) of sums and counts.

    The last row is empty, and stands for a group that the seed lacks.
    """

    categories: Array
    by_category: Array
    supercategories: Array
    by_supercategory: Array

    @classmethod
    def of(cls, category: Array, supercategory: Array, shares: Array, known: Array) -> Rates:
        from scipy.sparse import csr_array

        def totals(group: Array) -> tuple[Array, Array]:
            ids, index = np.unique(group, return_inverse=True)
            member = csr_array(
                (np.ones(len(group), np.float32), (index, np.arange(len(group)))),
                shape=(len(ids) + 1, len(group)),
            )
            return ids, np.stack([member @ (shares * known), member @ known]).astype(np.float32)

        return cls(*totals(category), *totals(supercategory))

    @property
    def overall(self) -> Array:
        sums, counts = self.by_supercategory.sum(axis=1)
        return (sums + 0.25) / (counts + 1)

    def strangers(self, category: Array) -> float:
        return planning.strangers(category, self.categories, self.by_category[1, :-1].max(axis=1))

    def lookup(self, category: Array, supercategory: Array) -> tuple[Array, Array]:
        """Each object's rates (objects, attributes), and how many seed objects they rest on."""
        sums, counts = self.by_supercategory
        wider = (sums + SUPERCATEGORY_SMOOTHING * self.overall) / (counts + SUPERCATEGORY_SMOOTHING)
        wider = wider[rows_of(self.supercategories, supercategory)]
        sums, counts = self.by_category[:, rows_of(self.categories, category)]
        rates = (sums + CATEGORY_SMOOTHING * wider) / (counts + CATEGORY_SMOOTHING)
        return np.clip(rates, 1e-4, 1 - 1e-3), counts.mean(axis=1)
