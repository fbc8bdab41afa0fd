"""Objects' feature vectors: extracted in resumable blocks or imported, then kept."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from django.db import transaction
from numpy.typing import NDArray
from PIL.Image import Image as Picture

from cocoattr.algorithms.adaptation.judgements import Space
from cocoattr.algorithms.compact import CompactRows
from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress, silent
from cocoattr.base.tables import quoted
from cocoattr.catalog import crops
from cocoattr.catalog.models import Campaign, Image
from cocoattr.recognition import backbone, settings, simple_features
from cocoattr.recognition.feature_files import read_features
from cocoattr.recognition.models import FeatureBlock, FeatureSet
from cocoattr.recognition.packed import pack, unpack

Extractor = Callable[[Sequence[Picture]], NDArray]
Kind = FeatureSet.Kind
BLOCK = 256


def choose(campaign: Campaign, kind: str | None) -> FeatureSet:
    """The set of this kind. By default imported features, else the backbone's if they can be had.

    Simple features are a default only once chosen: they are too weak to stand in silently.
    """
    sets = campaign.feature_sets.order_by("-id")
    if kind is None:
        used = sets.filter(recognisers__isnull=False).first()
        latest = sets.filter(kind=Kind.IMPORTED).first() or used
        kind = latest.kind if latest else Kind.BACKBONE
    if kind == Kind.IMPORTED:
        if imported := sets.filter(kind=kind).first():
            return imported
        raise UserError("No features have been imported. Run `cocoattr import_features` first.")
    name = simple_features.NAME if kind == Kind.SIMPLE else settings.BACKBONE
    if kind == Kind.BACKBONE and not sets.filter(kind=kind, name=name).exists():
        backbone.require()
    return sets.get_or_create(campaign=campaign, kind=kind, name=name)[0]


def extractor(feature_set: FeatureSet, tuned: bytes = b"") -> Extractor:
    if feature_set.kind == Kind.IMPORTED:
        raise UserError(
            "These classifiers use imported features, which cannot be computed for a new photo. "
            "Train on backbone or simple features first."
        )
    if feature_set.kind == Kind.SIMPLE:
        return simple_features.extract
    return backbone.Backbone(feature_set.name, tuned).extract


def extract_missing(feature_set: FeatureSet, progress: Progress = silent) -> int:
    """Extract for objects with no vector of their present photo, saving block by block."""
    if feature_set.kind == Kind.IMPORTED:
        return 0
    shown = feature_set.campaign.instances.filter(image__status=Image.Status.OK).order_by("id")
    stamps = {pk: zlib.crc32(d.encode()) for pk, d in shown.values_list("id", "image__digest")}
    stored: dict[int, int] = {}
    for packed in feature_set.blocks.order_by("id").values_list("index", flat=True):
        index = unpack(packed)
        stored.update(zip(index["ids"].tolist(), index["stamps"].tolist(), strict=True))
    missing = [pk for pk, stamp in stamps.items() if stored.get(pk) != stamp]
    if not missing:
        return 0
    progress(0, "Extracting features")
    extract, done = extractor(feature_set), 0
    for chunk in bulk.chunks(missing, BLOCK):
        if pictures := dict(crops.plain_crops(chunk)):
            vectors = extract(list(pictures.values()))
            _store(feature_set, list(pictures), [stamps[pk] for pk in pictures], vectors)
        done += len(pictures)
        progress(done / len(missing), "Extracting features")
    return done


class Stored:
    """The vectors of the objects that are still in use. Row i is object `ids[i]`, in order.

    They are read a block at a time: all at once, they are 580 MB at the paper's size.
    """

    def __init__(self, feature_set: FeatureSet) -> None:
        in_use = feature_set.campaign.instances.filter(category__retired=False)
        in_use = in_use.exclude(image__status=Image.Status.WITHDRAWN)
        blocks = feature_set.blocks.order_by("id").values_list("id", "index")
        self._blocks = {pk: unpack(index)["ids"] for pk, index in blocks}
        stored = np.concatenate([np.zeros(0, np.int64), *self._blocks.values()])
        self.ids = np.intersect1d(
            stored, np.fromiter(in_use.values_list("id", flat=True), np.int64)
        )
        if not len(self.ids):
            raise UserError("No object has features. Attach the photos, or import features.")
        self.dimensions = _vectors(min(self._blocks)).shape[1]

    def vectors(
        self, chosen: NDArray, convert: Callable[[NDArray], NDArray] = np.asarray
    ) -> NDArray:
        """The vectors of these rows, given in rising order, or what `convert` makes of them."""
        width = convert(np.zeros((0, self.dimensions), np.float32)).shape[1]
        result = np.empty((len(chosen), width), np.float32)
        for at, vectors in self._read(self.ids[chosen]):
            result[at] = convert(vectors)
        return result

    def rows(self, space: Space) -> CompactRows:
        rows = CompactRows((len(self.ids), self.dimensions + 1))
        for at, vectors in self._read(self.ids):
            rows[at] = space.rows(vectors)
        return rows

    def _read(self, ids: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
        """Places in `ids` and their vectors, oldest first, so that the latest is written last."""
        for pk, own in self._blocks.items():
            at, known = locate(ids, own)
            if known.any():
                yield at[known], _vectors(pk)[known]


def locate(ids: NDArray, wanted: NDArray | Sequence[int]) -> tuple[NDArray, NDArray]:
    """Where each wanted id stands in the sorted `ids`, and whether it is there at all."""
    at = np.searchsorted(ids, wanted).clip(max=len(ids) - 1)
    return at, ids[at] == wanted


def import_features(campaign: Campaign, path: Path) -> dict[str, int]:
    """Take the vectors of a .npz whose `id` holds annotation ids, in place of earlier imports."""
    file = read_features(path, "id")
    known: dict[tuple[str, str], list[int]] = {}
    for pk, name, source in campaign.instances.values_list("id", "annotation_id", "source__name"):
        known.setdefault((name, source if file.sources else ""), []).append(pk)
    found = {}
    for row, key in enumerate(zip(file.ids, file.sources or [""] * len(file.ids), strict=True)):
        if len(matches := known.get(key, [])) > 1:
            raise UserError(
                f"{path}: several objects have the annotation id {quoted(key[0])}. Add an array "
                "named source, with the name of each object's COCO file."
            )
        found.update(dict.fromkeys(matches, row))
    if not found:
        raise UserError(f"{path}: no id is an annotation id in the campaign {campaign}.")
    with transaction.atomic():
        campaign.feature_sets.filter(kind=Kind.IMPORTED, recognisers=None).delete()
        feature_set = campaign.feature_sets.create(kind=Kind.IMPORTED, name=path.name[:300])
        for ids in bulk.chunks(list(found), BLOCK):
            _store(feature_set, ids, [0] * len(ids), file.features[[found[pk] for pk in ids]])
    return {
        "objects": len(found),
        "dimensions": file.features.shape[1],
        "unmatched": len(file.ids) - len(found),
    }


def _vectors(block_id: int) -> NDArray:
    for packed in FeatureBlock.objects.filter(pk=block_id).values_list("vectors", flat=True):
        return unpack(packed)["vectors"]
    raise UserError("Other features were imported while these were being read. Train again.")


def _store(feature_set: FeatureSet, ids: list[int], stamps: list[int], vectors: NDArray) -> None:
    FeatureBlock.objects.create(
        feature_set=feature_set,
        index=pack(ids=np.array(ids, np.int64), stamps=np.array(stamps, np.int64)),
        vectors=pack(vectors=vectors.astype(np.float32)),
    )
