"""Adding a COCO file's objects to a campaign."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from django.db import transaction

from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.base.json_files import record_text
from cocoattr.base.progress import Progress, silent
from cocoattr.base.tables import fold
from cocoattr.catalog import imports, photos
from cocoattr.catalog.categories import ensure_categories
from cocoattr.catalog.coco_files import CocoAnnotation, CocoFile, Id, id_text, read_coco
from cocoattr.catalog.models import BOX_FIELDS, Annotation, Campaign, Image, Object, Source
from cocoattr.catalog.photo_files import Checked, folders_for

ANY_CATEGORY = 0
_SPLIT = re.compile(r"(?<![a-z])(train(ing)?|val(id(ation)?)?|test)(-dev)?(\d{4})?(?![a-z])")


def import_coco(
    campaign: Campaign,
    path: str | Path,
    *,
    images: str | Path | None = None,
    categories: str = "all",
    min_size: float = 32,
    split: str = "",
    name: str = "",
    progress: Progress = silent,
) -> dict[str, Any]:
    """Add the objects that the campaign lacks, all or none. `name` stands in for an upload's path.

    Returns `objects` (added now), `skipped` (by reason), and the campaign's `photos` by status.
    """
    folder = photos.photo_folder(images) if images else None
    if len(split) > 50 or not split.isprintable():
        raise UserError("A split's name is at most 50 printable characters.")
    progress(0, "Reading the file")
    file = read_coco(path, name or str(path), categories, min_size)
    place = Path(name) if name else Path(path).absolute()
    split = split or _guess_split(place)
    outcomes: dict[Id, photos.Outcome] = {}
    if folder:
        found = photos.check_all(
            folders_for(folder, split),
            [(image.file_name, *image.size) for image in file.images.values()],
            lambda share, note: progress(0.1 + 0.8 * share, note),
        )
        outcomes = dict(zip(file.images, found, strict=True))
    progress(0.9 if folder else 0.4, "Storing objects")
    with transaction.atomic():
        imports.hold(campaign)
        added = _store(campaign, file, outcomes, place.name, split)
        if added:
            campaign.log(f"Imported {added:,} objects from {imports.source_name(place.name)}.")
    return {"objects": added, "skipped": dict(file.skipped), **photos.photo_report(campaign)}


def _guess_split(path: Path) -> str:
    found = _SPLIT.search(path.stem.lower()) or _SPLIT.fullmatch(path.parent.name.lower())
    return found[0] if found else ""


def _store(
    campaign: Campaign, file: CocoFile, outcomes: dict[Id, photos.Outcome], name: str, split: str
) -> int:
    known = ensure_categories(
        campaign,
        (
            (category.name, category.supercategory or "", record_text(category.record, file.name))
            for category in file.categories.values()
        ),
    )
    category_ids: dict[Id, int] = {
        key: known[fold(category.name)].pk for key, category in file.categories.items()
    }
    source = campaign.sources.filter(checksum=file.checksum).first()
    matched, new = _match(campaign, file, category_ids, outcomes, source)
    photos.record((image, outcomes[key]) for key, image in matched.items() if key in outcomes)
    if repeated := len(file.annotations) - len(new):
        file.skipped["already_imported"] = repeated
    if not new:
        return 0
    source = source or imports.new_source(
        campaign, name, split=split, checksum=file.checksum, coco=file.header
    )
    image_ids: dict[Id, int] = {key: image.pk for key, image in matched.items()}
    keys = [key for key in dict.fromkeys(a.image_id for a in new) if key not in image_ids]
    image_ids.update(zip(keys, _add_images(source, file, keys, outcomes), strict=True))
    owner = (campaign.pk, source.pk)
    object_ids = imports.insert_for_ids(
        Object,
        campaign,
        ["campaign_id", "source_id", "image_id", "category_id", "annotation_id", *BOX_FIELDS],
        (
            (*owner, image_ids[a.image_id], category_ids[a.category_id], a.id, *(a.bbox or ()))
            for a in new
        ),
    )
    records = (record_text(annotation.record, file.name) for annotation in new)
    bulk.insert(Annotation, ["object_id", "coco"], zip(object_ids, records, strict=True))
    return len(new)


def _add_images(
    source: Source, file: CocoFile, keys: list[Id], outcomes: dict[Id, photos.Outcome]
) -> list[int]:
    waiting, ok = Image.Status.WAITING.value, Image.Status.OK.value
    owner = (source.campaign_id, source.pk)
    licence_named = cache(lambda licence: file.licences.get(id_text(licence), ""))

    def row(key: Id) -> tuple:
        image, outcome = file.images[key], outcomes.get(key)
        if isinstance(outcome, Checked):
            photo = (outcome.width, outcome.height, ok, "", outcome.path, outcome.digest)
        else:
            status = str(photos.status_for(outcome)) if outcome else waiting
            photo = (*image.size, status, outcome or "", "", "")
        licence = licence_named(image.license)
        record = record_text(image.record, file.name)
        return *owner, image.file_name, licence, record, *photo

    columns = ["campaign_id", "source_id", "file_name", "licence", "coco"]
    columns += ["width", "height", "status", "problem", "path", "digest"]
    return imports.insert_for_ids(Image, source.campaign, columns, map(row, keys))


def _identity(category_id: int, box: Sequence[float]) -> tuple[int, ...]:
    """Boxes are compared in whole pixels, since tools round them when they save a file again."""
    return category_id, *(round(round(value, 2)) for value in box)


def _match(
    campaign: Campaign,
    file: CocoFile,
    category_ids: dict[Id, int],
    outcomes: dict[Id, photos.Outcome],
    source: Source | None,
) -> tuple[dict[Id, Image], list[CocoAnnotation]]:
    """The file's images that the campaign has already, and the annotations that it lacks.

    Photos are the same when their bytes are. Until both are at hand a name alone proves nothing
    (many sets have a 0001.jpg), so they must also come from one file or have an object in common.
    """
    by_name, by_digest = defaultdict(list), defaultdict(list)
    for image in campaign.images.defer("coco").order_by("id").iterator(5000):
        by_name[_photo_name(image.file_name)].append(image)
        by_digest[image.digest].append(image)
    if not by_name:
        return {}, file.annotations
    # A merge retires a category and moves its objects, so these match in any category.
    retired = set(campaign.categories.filter(retired=True).values_list("id", flat=True))
    stored = defaultdict(set)
    rows = campaign.instances.values_list("image_id", "category_id", *BOX_FIELDS)
    for image_id, category_id, *box in rows.iterator(5000):
        stored[image_id].add(_identity(category_id, box))
        if retired:
            stored[image_id].add(_identity(ANY_CATEGORY, box))
    sought = {key: ANY_CATEGORY if pk in retired else pk for key, pk in category_ids.items()}
    identities = [_identity(sought[a.category_id], a.bbox or ()) for a in file.annotations]
    arriving = defaultdict(set)
    for annotation, identity in zip(file.annotations, identities, strict=True):
        arriving[annotation.image_id].add(identity)

    same: dict[Id, list[Image]] = {}
    for key, entry in file.images.items():
        outcome = outcomes.get(key)
        digest = outcome.digest if isinstance(outcome, Checked) else ""
        named = [
            image
            for image in by_name.get(_photo_name(entry.file_name), ())
            if not (digest and image.digest)
            and ((source and image.source_id == source.pk) or stored[image.pk] & arriving[key])
        ]
        same[key] = named + [
            image
            for image in (by_digest.get(digest, ()) if digest else ())
            if entry.size in ((0, 0), (image.width, image.height))
        ]
    new = [
        annotation
        for annotation, identity in zip(file.annotations, identities, strict=True)
        if not any(identity in stored[image.pk] for image in same[annotation.image_id])
    ]
    return {key: images[0] for key, images in same.items() if images}, new


def _photo_name(file_name: str) -> str:
    return file_name.replace("\\", "/").removeprefix("./")
