"""Reading a COCO instance file. Masks, which are most of it, are never decoded."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from cocoattr.base import json_files
from cocoattr.base.errors import UserError
from cocoattr.base.tables import fold, quoted, tidy
from cocoattr.catalog import masks

PAPER_CATEGORIES = (
    *("person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat"),
    *("bird", "cat", "dog", "horse", "cow", "sheep", "elephant", "bear", "zebra", "giraffe"),
    *("banana", "apple", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake"),
    "sandwich",
)

_BATCH = 200
_WHOLE = re.compile("0|-?[1-9][0-9]{0,99}")

Id = int | float | str
Part = list[Raw] | dict[str, Raw] | str | int | float | bool | None
Side = Annotated[float, Meta(ge=0, le=1e6)]


class CocoImage(Struct, gc=False):
    id: Id
    file_name: Annotated[str, Meta(min_length=1, max_length=1000)]
    width: Side | None = None
    height: Side | None = None
    license: Id | None = None
    record: Any = None

    @property
    def size(self) -> tuple[int, int]:
        return round(self.width or 0), round(self.height or 0)


class CocoCategory(Struct, gc=False):
    id: Id
    name: Annotated[str, Meta(max_length=200)]
    supercategory: Annotated[str, Meta(max_length=200)] | None = None
    record: Any = None


class CocoAnnotation(Struct, gc=False):
    id: Id
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    area: float | None = None
    iscrowd: bool | float | None = None
    record: Any = None


@dataclass
class CocoFile:
    """The annotations worth labelling. Each `record` is the entry's JSON, as the file has it."""

    name: str
    checksum: str
    header: str
    licences: dict[str, str]
    categories: dict[Id, CocoCategory] = field(default_factory=dict)
    images: dict[Id, CocoImage] = field(default_factory=dict)
    annotations: list[CocoAnnotation] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


def id_text(value: Id | None) -> str:
    """One spelling for 12, 12.0 and "12"."""
    return str(int(value) if type(value) is float and value.is_integer() else value)


def id_value(text: str) -> Id:
    """An id as a file would have it: a number wherever it is one."""
    return int(text) if _WHOLE.fullmatch(text) else text


def read_coco(path: str | Path, name: str, categories: str, min_size: float) -> CocoFile:
    """Keep objects of `categories` (all, paper or a,b) with an area over `min_size` squared."""
    if not 0 <= min_size <= 1e6:
        raise UserError("The minimum size is a number of pixels from 0 to 1,000,000.")
    data = json_files.read_json_bytes(path, name)
    parts = json_files.decode(data, dict[str, Part], name)
    for key in ("images", "annotations", "categories"):
        if key not in parts:
            raise UserError(
                f'{name} has no "{key}" list, so it is not a COCO instance file. '
                "COCO's own are named like instances_val2017.json."
            )
        if not isinstance(parts[key], list):
            raise UserError(f"{name}, {key}: Expected `array`.")
    all_categories = _by_id(parts.pop("categories"), CocoCategory, name, "categories")
    all_images = _by_id(parts.pop("images"), CocoImage, name, "images")
    present = list({category.id: category for category in all_categories.values()}.values())
    records = parts.pop("annotations")
    header = json_files.record_text(Raw(msgspec.json.encode(parts)), name)
    licences = {
        id_text(each.get("id")): _words(each, "name url") for each in listed_licences(header)
    }
    file = CocoFile(name, f"{len(data)}-{zlib.crc32(data):08x}", header, licences)
    for category in present:
        category.name, group = tidy(category.name), tidy(category.supercategory or "")
        category.supercategory = "" if group.lower() == "none" else group
        if not category.name or "\0" in category.name + group:
            raise UserError(f"{name}, category {category.id}: its name is empty or has a NUL.")
    chosen = _chosen(present, categories, name)
    _select(file, records, all_images, all_categories, chosen, min_size**2)
    return file


def _optional(header: str, key: str, shape: Any) -> Any:
    """A top-level field that tools fill loosely: None unless it has the usual shape."""
    try:
        return msgspec.json.decode(
            msgspec.json.decode(header, type=dict[str, Raw])[key], type=shape
        )
    except (KeyError, msgspec.DecodeError):
        return None


def listed_licences(header: str) -> list[dict[str, Any]]:
    return _optional(header, "licenses", list[dict[str, Any]]) or []


def credit(header: str) -> str:
    """Who made a file, as its `info` says."""
    return _words(_optional(header, "info", dict[str, Any]) or {}, "description contributor url")


def _words(record: dict[str, Any], keys: str) -> str:
    text = ", ".join(str(record[key]) for key in keys.split() if record.get(key))
    return tidy(text.replace("\0", ""))[:300]


def _decoded(records: list[Raw], shape: Any, name: str, place: str) -> Iterator[Any]:
    """The few fields that we use, a batch at a time, so that skipped entries take no memory."""
    decode = msgspec.json.Decoder(list[shape], strict=False).decode
    for start in range(0, len(records), _BATCH):
        batch: list[Any] = records[start : start + _BATCH]
        try:
            yield from decode(b"[%b]" % b",".join(batch))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            for index, record in enumerate(batch, start):
                yield json_files.decode(record, shape, name, f"{place}[{index}]")


def _by_id(records: list[Raw], shape: Any, name: str, place: str) -> dict[Id, Any]:
    """Entries under their id both as written and as text, which becomes their `id`."""
    entries: dict[Id, Any] = {}
    decoded = _decoded(records, shape, name, place)
    for index, (entry, record) in enumerate(zip(decoded, records, strict=True)):
        written, entry.id, entry.record = entry.id, id_text(entry.id), record
        if entries.setdefault(entry.id, entry) is not entry:
            raise UserError(f"{name}, {place}[{index}]: id {quoted(entry.id)} is used twice.")
        entries[written] = entry
    return entries


def _chosen(present: Sequence[CocoCategory], categories: str, name: str) -> set[Id]:
    choice = fold(categories)
    if choice == "all":
        return {category.id for category in present}
    known = {fold(category.name) for category in present}
    if choice == "paper":
        wanted = set(PAPER_CATEGORIES)
    else:
        wanted = {choice} if choice in known else {fold(n) for n in choice.split(",")} - {""}
        if unknown := sorted(wanted - known) or ([] if wanted else [""]):
            listed = ", ".join(category.name for category in present[:100])
            raise UserError(f"{name} has no category {quoted(unknown[0])}. It has: {listed}.")
    return {category.id for category in present if fold(category.name) in wanted}


def _select(
    file: CocoFile,
    records: list[Raw],
    images: dict[Id, CocoImage],
    categories: dict[Id, CocoCategory],
    chosen: set[Id],
    min_area: float,
) -> None:
    def bad(index: int, cause: str) -> UserError:
        return UserError(f"{file.name}, annotations[{index}]: {cause}")

    seen: set[str] = set()
    other_category = crowd = small = no_box = 0
    for index, entry in enumerate(_decoded(records, CocoAnnotation, file.name, "annotations")):
        category = categories.get(entry.category_id) or categories.get(id_text(entry.category_id))
        if category is None:
            raise bad(index, f"category_id {entry.category_id!r:.50} is not among the categories.")
        if category.id not in chosen:
            other_category += 1
            continue
        if entry.iscrowd:
            crowd += 1
            continue
        if entry.area and entry.area <= min_area:
            small += 1
            continue
        image = images.get(entry.image_id) or images.get(id_text(entry.image_id))
        if image is None:
            raise bad(index, f"image_id {entry.image_id!r:.50} is not among the images.")
        box = entry.bbox or _box_around_mask(records[index])
        if len(box) != 4 or not math.isfinite(sum(box)):
            raise bad(index, "bbox must be four numbers: x, y, width and height.")
        x, y, width, height = box
        across, down = image.width or math.inf, image.height or math.inf
        if not (width > 0 and height > 0 and -width < x < across and -height < y < down):
            no_box += 1
        elif not entry.area and width * height <= min_area:
            small += 1
        else:
            id_ = id_text(entry.id)
            if id_ in seen:
                raise bad(index, f"id {quoted(id_)} is used twice. Give each annotation its own.")
            if not 0 < len(id_) <= 100 or "\0" in id_ or "\0" in image.file_name:
                raise bad(index, "its id is empty or too long, or it or its file_name has a NUL.")
            seen.add(id_)
            entry.id, entry.image_id, entry.category_id = id_, image.id, category.id
            entry.bbox, entry.record = box, records[index]
            file.annotations.append(entry)
            file.images[image.id] = image
            file.categories[category.id] = category
    file.skipped += Counter(other_category=other_category, crowd=crowd, small=small, no_box=no_box)


def _box_around_mask(record: Raw) -> tuple[float, ...]:
    try:
        left, top, right, bottom = masks.bounds(msgspec.json.decode(record).get("segmentation"))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return (0, 0, 0, 0)
    return left, top, right - left, bottom - top
