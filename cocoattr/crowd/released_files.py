"""Reading the pickle layout of the released COCO Attributes dataset, without running its code."""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from cocoattr.base.errors import UserError
from cocoattr.base.files import reading
from cocoattr.base.label_tables import MAX_CELLS, LabelTable
from cocoattr.base.tables import fold, quoted, tidy

MAX_BYTES = 2**30


class _Dtype:
    """Stands in for numpy's, which a pickle could set up to read raw memory as objects."""

    def __init__(self, code: str, *flags: Any) -> None:
        if not re.fullmatch("[fiu][1248]|b1", code):
            raise pickle.UnpicklingError("it has an array of something other than numbers")
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple) -> None:
        self.order = ">" if state[1] == ">" else "<"


class _Array:
    """Stands in for numpy's, and keeps only the numbers."""

    def __init__(self, *ignored: Any) -> None:
        self.values = np.zeros(0)

    def __setstate__(self, state: tuple) -> None:
        self.values = _numbers(state[-1], state[-3])


def _numbers(data: Any, dtype: _Dtype, *layout: Any) -> np.ndarray:
    if not re.fullmatch("[<>=]([fiu][1248]|b1)", code := dtype.order + dtype.code):
        raise pickle.UnpicklingError("it has an array of something other than numbers")
    return np.frombuffer(data.encode("latin-1") if isinstance(data, str) else data, code)


# The unpickler written in Python: the one in C allocates whatever memo size a file asks for.
class _PlainUnpickler(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module.replace("._core", ".core"), name:
            case ("numpy.core.multiarray", "_reconstruct") | ("numpy", "ndarray"):
                return _Array
            case "numpy", "dtype":
                return _Dtype
            case "numpy.core.multiarray", "scalar":
                return lambda dtype, data: _numbers(data, dtype).item()
            case "numpy.core.numeric", "_frombuffer":
                return lambda *arguments: _numbers(*arguments)
            case "_codecs", "encode":
                return lambda text, encoding: text.encode("latin-1")
            case ("collections", "OrderedDict") | ("builtins" | "__builtin__", "dict"):
                return lambda pairs=(): dict(pairs)
        raise pickle.UnpicklingError(
            f"it uses {quoted(f'{module}.{name}')}, and only plain containers and arrays are read"
        )


def is_pickle(path: str | Path) -> bool:
    if str(path).lower().endswith((".pkl", ".pickle")):
        return True
    with reading(path, str(path), MAX_BYTES) as checked:
        if not checked.is_file():
            return False
        with checked.open("rb") as file:
            return file.read(1) == pickle.PROTO


def read_released(path: str | Path) -> tuple[LabelTable, list[str]]:
    """The labels, and each attribute's type. Rows have no category; their source is their split."""
    with reading(path, str(path), MAX_BYTES) as checked, checked.open("rb") as file:
        try:
            data = _PlainUnpickler(file, encoding="latin-1").load()
        except Exception as error:  # A damaged pickle can raise nearly anything.
            cause = error if isinstance(error, pickle.UnpicklingError) else "it is damaged"
            raise UserError(f"{path} cannot be read as a pickle: {cause}.") from None
    for key, shape in (("attributes", list), ("ann_vecs", dict), ("patch_id_to_ann_id", dict)):
        if not isinstance(data, dict) or not isinstance(data.get(key), shape) or not data[key]:
            raise UserError(f'{path} lacks "{key}", so it is not in the COCO Attributes layout.')
    names, types = _attributes(path, data["attributes"])
    if len(data["ann_vecs"]) * len(names) > MAX_CELLS:
        raise UserError(f"{path} has more than {MAX_CELLS:,} cells, the limit.")
    splits = data["split"] if isinstance(data.get("split"), dict) else {}
    shares = np.full((len(data["ann_vecs"]), len(names)), -1, np.float32)
    rows: dict[tuple[str, str], int] = {}
    for patch, vector in data["ann_vecs"].items():
        annotation_id, split = data["patch_id_to_ann_id"].get(patch), splits.get(patch, "")
        values = _shares(vector, len(names))
        if values is None or not _is_id(annotation_id) or not _is_id(split):
            raise UserError(
                f"{path}, patch {patch if _is_id(patch) else '?'}: it needs an annotation id, and "
                f"{len(names)} shares from 0 to 1, or -1 for unasked."
            )
        # Where several patches show one annotation, the later ones fill in what was unasked.
        row = shares[rows.setdefault((str(annotation_id), str(split)), len(rows))]
        np.copyto(row, values, where=row < 0)
    shares = shares[: len(rows)]
    shares[shares < 0] = np.nan
    ids, sources, blank = [key[0] for key in rows], [key[1] for key in rows], [""] * len(rows)
    return LabelTable(ids, blank, blank, names, shares, sources), types


def _is_id(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= 100 and value.isprintable()
    return isinstance(value, int) and abs(value) < 2**64


def _attributes(path: str | Path, listed: list[Any]) -> tuple[list[str], list[str]]:
    for index, entry in enumerate(listed):
        if not (
            isinstance(entry, dict)
            and isinstance(entry.get("id"), int)
            and isinstance(entry.get("name"), str)
            and isinstance(entry.get("supercategory") or "", str)
        ):
            raise UserError(f"{path}, attributes[{index}]: it needs an id and a name.")
    listed = sorted(listed, key=lambda entry: entry["id"])
    names = [tidy(entry["name"]) for entry in listed]
    if len(set(map(fold, names))) < len(names):
        raise UserError(f"{path}, attributes: two have the same name. Rename one.")
    return names, [entry.get("supercategory") or "" for entry in listed]


def _shares(vector: Any, count: int) -> np.ndarray | None:
    values = getattr(vector, "values", None) if isinstance(vector, _Array) else vector
    if isinstance(values, list | tuple) and all(
        isinstance(value, int | float) and -1 <= value <= 1 for value in values
    ):
        values = np.array(values, np.float32)
    if not isinstance(values, np.ndarray) or values.shape != (count,):
        return None
    return values if ((values == -1) | ((values >= 0) & (values <= 1))).all() else None
