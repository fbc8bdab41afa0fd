"""Read feature vectors that were computed elsewhere, from a NumPy .npz archive."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cocoattr.base.errors import UserError
from cocoattr.base.files import reading
from cocoattr.base.tables import cell_id, quoted, tidy

MAX_BYTES = 8 * 2**30
MAX_DIMENSIONS = 4096
LARGEST = np.float64(1e15)


@dataclass(frozen=True)
class FeatureFile:
    ids: list[str]
    features: NDArray  # (ids, dimensions)
    sources: list[str] | None


def read_features(path: str | Path, key: str) -> FeatureFile:
    """The archive's `features`, the ids in its array `key`, and its optional `source` names."""
    wanted = f"Save it with numpy.savez(file, {key}=ids, features=matrix)."
    with reading(path, str(path), MAX_BYTES) as checked:
        try:
            with zipfile.ZipFile(checked) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise UserError(f"{path} unpacks to over {MAX_BYTES >> 30} GB, the limit.")
            with np.load(checked, allow_pickle=False) as arrays:
                if missing := {key, "features"} - set(arrays):
                    raise UserError(f"{path} has no array named {min(missing)}. {wanted}")
                ids, features = np.asarray(arrays[key]), np.asarray(arrays["features"])
                sources = np.asarray(arrays["source"]) if "source" in arrays else None
        except (UserError, OSError):
            raise
        except Exception:  # zipfile and NumPy report damage with many types of exception.
            raise UserError(f"{path} is not a .npz file of plain arrays. {wanted}") from None

    if features.ndim != 2 or not features.size or features.dtype.kind not in "fiub":
        raise UserError(f"{path}: features must be a matrix of numbers, one row per {key}.")
    if features.shape[1] > MAX_DIMENSIONS:
        raise UserError(f"{path}: more than {MAX_DIMENSIONS:,} features per row, the limit.")
    for name, column in ((key, ids), ("source", sources)):
        if column is not None and column.shape != features.shape[:1]:
            raise UserError(f"{path}: {name} must have one entry for each row of features.")
    names = list(map(cell_id, _texts(ids, f"{path}: {key}")))
    origins = None if sources is None else list(map(tidy, _texts(sources, f"{path}: source")))
    usable = (features.min(axis=1) > -LARGEST) & (features.max(axis=1) < LARGEST)
    if not usable.all():
        name = quoted(names[int(np.argmin(usable))])
        raise UserError(f"{path}: the features of {key} {name} hold NaN or a huge value.")
    seen = set()
    for entry in zip(names, origins or names, strict=True):
        if entry in seen:
            raise UserError(f"{path}: {key} {quoted(entry[0])} appears twice. Keep one row.")
        seen.add(entry)
    return FeatureFile(names, features, origins)


def _texts(column: NDArray, place: str) -> list[str]:
    if column.dtype.kind in "iufUS":
        with suppress(UnicodeDecodeError):
            return [str(v, "utf-8") if type(v) is bytes else str(v) for v in column.tolist()]
    raise UserError(f"{place} must hold numbers or UTF-8 text.")
