"""COCO with `attributes` on each annotation, and every field that its source had."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.json import encode

from cocoattr.catalog.coco_files import Id, id_text, id_value, listed_licences
from cocoattr.catalog.models import BOX_FIELDS
from cocoattr.pipeline.exports.contents import BATCH, Contents

# Values stay undecoded, so masks cost nothing and numbers keep their very digits.
_fields = msgspec.json.Decoder(dict[str, Raw]).decode


class _Ids:
    """Sources number things independently. The first to use an id keeps it; others get new ones."""

    def __init__(self, wanted: Iterable[Id | None]) -> None:
        self._next = 1 + max((id_ for id_ in wanted if isinstance(id_, int)), default=0)
        self._taken: set[Id] = set()

    def assign(self, record: dict[str, Any], wanted: Id | None) -> Id:
        if wanted is None or wanted in self._taken:
            if wanted is not None:
                record["source_id"] = wanted
            wanted, self._next = self._next, self._next + 1
        self._taken.add(wanted)
        record["id"] = wanted
        return wanted


def _own_id(record: dict[str, Any], key: str = "id") -> Id | None:
    value = msgspec.json.decode(record[key]) if key in record else None
    return None if value is None else id_value(id_text(value))


def instances(contents: Contents) -> Iterator[bytes]:
    """Objects without a photo have no place in COCO, and are left out."""
    header, licence_ids = _header(contents)
    header["categories"], category_ids = _categories(contents)
    header["attribute_vocabulary"] = [
        {"id": a.column + 1, "name": a.name, "type": a.type, "definition": a.definition}
        for a in contents.attributes
    ]
    image_ids: dict[int, Id] = {}
    yield encode(header)[:-1]
    yield from _list("images", _images(contents, licence_ids, image_ids))
    yield from _list("annotations", _annotations(contents, category_ids, image_ids))
    yield b"}\n"


def _list(key: str, records: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    yield f',\n"{key}":['.encode()
    for index, record in enumerate(records):
        yield (b",\n" if index else b"\n") + encode(record)
    yield b"]"


def _header(contents: Contents) -> tuple[dict[str, Any], dict[tuple[int, str], Id]]:
    """The sources' top-level fields, with one list of licences for all of them."""
    header: dict[str, Any] = {}
    sources, listed = [], []
    for pk, source in sorted(contents.sources.items()):
        fields = _fields(source.coco)
        fields.pop("licenses", None)
        header = fields | header
        sources.append({"name": source.name, "split": source.split, "info": fields.get("info")})
        listed += [(pk, licence) for licence in listed_licences(source.coco)]
    numbers = _Ids(id_value(id_text(licence.get("id"))) for _, licence in listed)
    merged: dict[bytes, dict[str, Any]] = {}
    licence_ids = {}
    for pk, licence in listed:
        own, key = id_text(licence.get("id")), encode(licence, order="sorted")
        if merged.setdefault(key, licence) is licence:
            numbers.assign(licence, id_value(own))
        licence_ids[pk, own] = merged[key]["id"]
    header.setdefault("info", {"description": contents.campaign.name})
    header["licenses"] = list(merged.values())
    header["cocoattr"] = {
        "version": 1,
        "campaign": contents.campaign.name,
        "simulated": contents.campaign.simulated,
        "sources": sources,
    }
    return header, licence_ids


def _categories(contents: Contents) -> tuple[list[dict[str, Any]], dict[int, Id]]:
    records: dict[int, dict[str, Any]] = {
        pk: {
            **_fields(category.coco),
            "name": category.name,
            "supercategory": category.supercategory,
        }
        for pk, category in sorted(contents.categories.items())
    }
    numbers = _Ids(map(_own_id, records.values()))
    ids = {pk: numbers.assign(record, _own_id(record)) for pk, record in records.items()}
    return list(records.values()), ids


def _images(
    contents: Contents, licence_ids: dict[tuple[int, str], Id], image_ids: dict[int, Id]
) -> Iterator[dict[str, Any]]:
    """Fills in `image_ids` as it goes."""
    images = contents.campaign.images.filter(source__in=list(contents.sources)).order_by("id")
    records = images.values_list("coco", flat=True).iterator(BATCH)
    numbers = _Ids(_own_id(_fields(record)) for record in records)
    rows = images.values_list("id", "source_id", "coco", "file_name", "width", "height")
    for pk, source, text, file_name, width, height in rows.iterator(BATCH):
        record: dict[str, Any] = _fields(text)
        image_ids[pk] = numbers.assign(record, _own_id(record))
        record |= {"file_name": file_name, "width": width, "height": height}
        if split := contents.sources[source].split:
            record.setdefault("split", split)
        if (licence := _own_id(record, "license")) is not None:
            if (source, str(licence)) in licence_ids:
                record["license"] = licence_ids[source, str(licence)]
            elif licence in licence_ids.values():
                # Its own file does not say what this number means, and another's must not.
                record["source_license"] = record.pop("license")
        yield record


def _annotations(
    contents: Contents, category_ids: dict[int, Id], image_ids: dict[int, Id]
) -> Iterator[dict[str, Any]]:
    wanted = contents.instances.values_list("annotation_id", flat=True)
    numbers = _Ids(map(id_value, wanted.iterator(10 * BATCH)))
    names = [attribute.name for attribute in contents.attributes]
    vocabulary = set(names)
    for rows, batch in contents.batches("annotation__coco", *BOX_FIELDS, image__isnull=False):
        for row, labels in zip(rows, contents.labels(batch), strict=True):
            text, *box = row.more
            record: dict[str, Any] = _fields(text or "{}")
            numbers.assign(record, id_value(row.annotation_id))
            record["image_id"] = image_ids[row.image or 0]
            record["category_id"] = category_ids[row.category]
            record["bbox"] = box
            record.setdefault("area", box[2] * box[3])
            record.setdefault("iscrowd", 0)
            asked = (labels >= 0).nonzero()[0]
            ours = zip(
                map(names.__getitem__, asked.tolist()), (labels[asked] == 1).tolist(), strict=True
            )
            record["attributes"] = _source_attributes(record, vocabulary) | dict(ours)
            yield record


def _source_attributes(record: dict[str, Any], vocabulary: set[str]) -> dict[str, Any]:
    """The source's attributes that can stay. The rest move to `source_attributes`.

    A tool's default such as `occluded: false` must not pass for a label that nobody gave.
    """
    if "attributes" not in record:
        return {}
    try:
        theirs = _fields(record["attributes"])
    except msgspec.ValidationError:
        record["source_attributes"] = record["attributes"]
        return {}
    if clashing := {name: theirs.pop(name) for name in list(theirs) if name in vocabulary}:
        record["source_attributes"] = clashing
    return theirs
