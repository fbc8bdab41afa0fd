"""Objects' pictures, rendered once and kept in the "crops" storage."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
from django.core.files.base import ContentFile
from django.core.files.storage import storages
from PIL.Image import Image as Picture

from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.catalog import drawing, photo_files, photos
from cocoattr.catalog.masks import Box
from cocoattr.catalog.models import BOX_FIELDS, Annotation, Image, Object
from cocoattr.catalog.photo_files import BadPhoto

logger = logging.getLogger(__name__)

CONTENT_TYPE = "image/webp"
SIZES = tuple(drawing.STYLES)
# Part of every stored name: raise it when crops are drawn differently.
VERSION = 1


class PhotoUnavailable(UserError):
    """The object has no photo that may be shown."""


class _Subject(NamedTuple):
    id: int
    image_id: int
    path: str
    digest: str
    frame: tuple[int, int]
    box: Box

    def key(self, size: str) -> str:
        """Names the photo and box too: a restored database may give an id to another object."""
        name = hashlib.sha256(repr((self.id, self.digest, self.box)).encode()).hexdigest()[:32]
        return f"v{VERSION}/{size}/{name[:2]}/{name}.webp"


def crop_bytes(object_id: int, size: str) -> bytes:
    """The object's "tile" or "large" crop. It is returned even if it cannot be stored."""
    for subject in _subjects([object_id]) if size in SIZES else ():
        if cached := _cached(subject.key(size)):
            return cached
        data = _render(subject, size)
        _store(subject.key(size), data)
        return data
    raise PhotoUnavailable("This object has no photo to show.")


def render_ahead(object_ids: Iterable[int], size: str = "tile") -> int:
    """Render the crops that are not stored yet, and return how many. Stops when storage fails."""
    rendered = 0
    for subject in _subjects(object_ids):
        if not _cached(subject.key(size)):
            try:
                if not _store(subject.key(size), _render(subject, size)):
                    break
            except PhotoUnavailable:
                continue
            rendered += 1
    return rendered


def plain_crops(object_ids: Iterable[int], side: int = 448) -> Iterator[tuple[int, Picture]]:
    """(id, RGB crop of the bare box, at most `side` pixels long), for feature extraction.

    Objects without a usable photo are left out.
    """
    for subject in _subjects(object_ids):
        try:
            yield subject.id, photo_files.box_crop(subject.path, subject.frame, subject.box, side)
        except BadPhoto as bad:
            _report(subject, bad)


def _subjects(object_ids: Iterable[int]) -> Iterator[_Subject]:
    for ids in bulk.chunks(list(object_ids), 500):
        rows = Object.objects.filter(pk__in=ids, image__status=Image.Status.OK)
        photo = ("image__id", "image__path", "image__digest", "image__width", "image__height")
        values = rows.order_by("id").values_list("id", *photo, *BOX_FIELDS)
        for pk, image_id, path, digest, width, height, *bbox in values:
            box = photo_files.box_inside(bbox, (width, height))
            yield _Subject(pk, image_id, path, digest, (width, height), box)


def _render(subject: _Subject, size: str) -> bytes:
    record = Annotation.objects.filter(pk=subject.id).values_list("coco", flat=True).first()
    try:
        segmentation = msgspec.json.decode(record or "{}").get("segmentation")
    except msgspec.DecodeError:
        segmentation = None
    style = drawing.STYLES[size]
    try:
        return drawing.outlined_crop(subject.path, subject.frame, subject.box, segmentation, style)
    except BadPhoto as bad:
        _report(subject, bad)
        raise PhotoUnavailable(f"This object's photo {photo_files.PROBLEMS[bad.problem]}.") from bad


def _report(subject: _Subject, bad: BadPhoto) -> None:
    """Keep a photo that has gone bad from further pages, until it is attached again."""
    Image.objects.filter(pk=subject.image_id, status=Image.Status.OK).update(
        status=photos.status_for(bad.problem), problem=bad.problem
    )


def _cached(key: str) -> bytes | None:
    """A WebP states its own length, so one that is half written, or cut short, is not served."""
    try:
        with storages["crops"].open(key) as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Exception as error:
        logger.warning("Crops cannot be read from storage: %s", error)
        return None
    return data if int.from_bytes(data[4:8], "little") + 8 == len(data) > 8 else None


def _store(key: str, data: bytes) -> bool:
    """Two renders at once write the same bytes under the same name."""
    try:
        storages["crops"].save(key, ContentFile(data))
    except Exception as error:
        logger.warning("Crops cannot be stored, so each is drawn when asked for: %s", error)
        return False
    return True
