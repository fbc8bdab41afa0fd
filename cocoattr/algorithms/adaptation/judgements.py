"""What people said about images, and the feature space in which models learn from it."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cocoattr.algorithms.compact import Rows

ALONE = -1  # in `Judgements.second`: the first image was judged by itself


@dataclass(frozen=True)
class Space:
    """Centres features and scales them to rows of about unit length, then appends a 1."""

    centre: NDArray
    scale: NDArray

    @classmethod
    def fit(cls, features: NDArray) -> Self:
        centre = features.mean(axis=0, dtype=np.float64)
        variance = features.var(axis=0, dtype=np.float64)
        # The floor keeps a nearly constant feature from being blown up into noise.
        spread = variance + 0.1 * variance.mean() + 1e-12
        return cls(centre, np.sqrt(spread * max((variance / spread).sum(), 1)))

    def rows(self, features: NDArray) -> NDArray[np.float32]:
        rows = np.ones((len(features), features.shape[1] + 1), dtype=np.float32)
        np.subtract(features, self.centre.astype(np.float32), out=rows[:, :-1])
        rows[:, :-1] /= self.scale.astype(np.float32)
        return rows


@dataclass(frozen=True)
class Judgements:
    """Answers about one attribute; all arrays have one entry per answer.

    `sign` is +1 for "has it" or "first has more", -1 for the opposite and 0 for "equal".
    `weight` is below 1 for an answer that was inferred rather than given.
    """

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    sign: NDArray[np.float64]
    weight: NDArray[np.float64]

    @classmethod
    def of(
        cls, first: ArrayLike, second: ArrayLike, sign: ArrayLike, weight: ArrayLike = 1.0
    ) -> Self:
        first, second, sign, weight = np.broadcast_arrays(first, second, sign, weight)
        return cls(
            first.astype(np.intp), second.astype(np.intp), sign.astype(float), weight.astype(float)
        )

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        parts = [cls.of([], [], []), *parts]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, index: NDArray | slice) -> Self:
        return type(self)(*(getattr(self, f.name)[index] for f in fields(self)))

    @property
    def is_pair(self) -> NDArray[np.bool_]:
        return self.second != ALONE

    def gather(self, per_image: Rows) -> NDArray:
        """Per answer: the first image's value or row, less the second's if there is one."""
        values = per_image[self.first].astype(np.float64)
        values[self.is_pair] -= per_image[self.second[self.is_pair]]
        return values
