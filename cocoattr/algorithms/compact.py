"""A campaign's feature rows in half the memory."""

import numpy as np
from numpy.typing import NDArray

BITS = 14  # and a sign, with room to round up
# Few enough to stay in the cache once widened, and for BLAS to wake no threads.
ROWS_AT_ONCE = 256


class CompactRows:
    """A float32 matrix, kept as 16-bit multiples of a power of two that each row has for itself.

    An entry is off by at most 1/16,384 of its row's largest. float16 would be simpler, but NumPy
    widens it ten times as slowly.
    """

    dtype = np.dtype(np.float32)

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self._counts = np.zeros(shape, np.int16)
        self._units = np.ones(shape[0], np.float32)

    def __len__(self) -> int:
        return self.shape[0]

    def __setitem__(self, which: NDArray | slice, rows: NDArray) -> None:
        units = np.ldexp(np.float32(1), np.frexp(np.abs(rows).max(axis=1))[1] - BITS)
        self._counts[which], self._units[which] = np.rint(rows / units[:, None]), units

    def __getitem__(self, which: NDArray | slice) -> NDArray[np.float32]:
        rows = self._counts[which].astype(np.float32)
        rows *= self._units[which, None]
        return rows

    def __matmul__(self, weights: NDArray) -> NDArray[np.float32]:
        product = np.empty((len(self), *weights.shape[1:]), np.float32)
        for first in range(0, len(self), ROWS_AT_ONCE):
            part = slice(first, first + ROWS_AT_ONCE)
            product[part] = self._counts[part].astype(np.float32) @ weights
        np.multiply(product.T, self._units, out=product.T)
        return product


Rows = NDArray | CompactRows
