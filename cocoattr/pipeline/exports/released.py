"""The layout of the released COCO Attributes dataset: one pickled dict."""

import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np

from cocoattr.catalog.coco_files import id_value
from cocoattr.pipeline.exports.contents import BATCH, Contents

# The last protocol without frames, so that pickles of parts can be spliced into one.
_PROTOCOL = 3
_OPENING = pickle.PROTO + bytes([_PROTOCOL])


def pickled(contents: Contents) -> Iterator[bytes]:
    """A patch id is the object's id in this installation. Dicts are written a batch at a time."""
    attributes = [
        {"id": attribute.column + 1, "name": attribute.name, "supercategory": attribute.type}
        for attribute in contents.attributes
    ]

    def vectors() -> Iterator[dict[int, Any]]:
        for rows, batch in contents.batches():
            shares = np.nan_to_num(np.ascontiguousarray(contents.shares(batch)), nan=-1)
            yield {row.id: vector for row, vector in zip(rows, shares, strict=True)}

    def by_patch(field: str, convert: Any) -> Iterator[dict[int, Any]]:
        found, last = contents.instances.order_by("id").values_list("id", field), 0
        while page := list(found.filter(id__gt=last)[: 10 * BATCH]):
            last = page[-1][0]
            yield {pk: convert(value) for pk, value in page}

    yield _OPENING + _value({"attributes": attributes})
    for key, parts in (
        ("ann_vecs", vectors()),
        ("patch_id_to_ann_id", by_patch("annotation_id", id_value)),
        ("split", by_patch("source_id", lambda pk: contents.sources[pk].split)),
    ):
        yield _value(key) + pickle.EMPTY_DICT
        for part in parts:
            # A dict's pickle is an empty dict and the steps that fill it. Keep only the steps.
            yield _value(part).removeprefix(pickle.EMPTY_DICT)
        yield pickle.SETITEM
    yield pickle.STOP


def _value(value: Any) -> bytes:
    return pickle.dumps(value, _PROTOCOL)[len(_OPENING) : -len(pickle.STOP)]
