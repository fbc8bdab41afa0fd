"""Arrays as stored in the database: a versioned .npz, never a pickle."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocoattr.base.errors import UserError

VERSION = 1


def pack(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, version=VERSION, **arrays)
    return buffer.getvalue()


def unpack(stored: bytes | memoryview) -> dict[str, NDArray]:
    with np.load(io.BytesIO(stored), allow_pickle=False) as archive:
        arrays = dict(archive)
    if arrays.pop("version") > VERSION:
        raise UserError("These models were made by a later cocoattr. Upgrade it to use them.")
    return arrays
