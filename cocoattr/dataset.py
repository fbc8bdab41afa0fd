"""A COCO export as crops, a label matrix and an asked-mask. It needs neither Django nor torch."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from PIL.Image import Image

from cocoattr.base import json_files
from cocoattr.base.errors import UserError
from cocoattr.catalog import photo_files
from cocoattr.catalog.coco_files import Id


class _Named(Struct):
    id: Id
    name: str


class _Image(Struct):
    id: Id
    file_name: str
    width: int
    height: int
    split: Any = ""


class _Annotation(Struct):
    id: Id
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    attributes: dict[str, Any]


class _Export(Struct):
    attribute_vocabulary: list[_Named]
    categories: list[_Named]
    images: list[_Image]
    annotations: list[_Annotation]


class AttributeDataset:
    """`dataset[i]` is (crop, labels, asked), which is all that a PyTorch `DataLoader` needs.

    `labels` is float32 (objects, attributes): 1 or 0, and meaningful only where `asked` is true.
    A crop is the object's box as an RGB Pillow image, passed through `transform` if given.
    Objects with no label are left out, and so are those outside `split` if one is given.
    """

    def __init__(
        self,
        export: str | Path,
        images: str | Path,
        *,
        split: str | None = None,
        transform: Callable[[Image], Any] | None = None,
    ) -> None:
        name = str(export)
        data = json_files.decode(json_files.read_json_bytes(export, name), _Export, name)
        self.attributes = [attribute.name for attribute in data.attribute_vocabulary]
        column = {attribute: index for index, attribute in enumerate(self.attributes)}
        photos = {image.id: image for image in data.images if split in (None, image.split)}
        if split is not None and not photos:
            splits = ", ".join(sorted({repr(image.split) for image in data.images}))
            raise UserError(f"{name} has no split {split!r}. It has: {splits}.")
        kept = [
            annotation
            for annotation in data.annotations
            if annotation.image_id in photos and not column.keys().isdisjoint(annotation.attributes)
        ]
        self.labels = np.zeros((len(kept), len(column)), np.float32)
        self.asked = np.zeros(self.labels.shape, bool)
        for row, annotation in enumerate(kept):
            given = {column[n]: value for n, value in annotation.attributes.items() if n in column}
            self.labels[row, list(given)] = list(given.values())
            self.asked[row, list(given)] = True
        categories = {category.id: category.name for category in data.categories}
        self.ids = [annotation.id for annotation in kept]
        self.categories = [categories[annotation.category_id] for annotation in kept]
        self.transform = transform
        self._folder = Path(images).resolve()
        self._places = [(photos[annotation.image_id], annotation.bbox) for annotation in kept]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> tuple[Any, np.ndarray, np.ndarray]:
        crop = self.crop(index)
        picture = self.transform(crop) if self.transform else crop
        return picture, self.labels[index], self.asked[index]

    def crop(self, index: int) -> Image:
        image, bbox = self._places[index]
        folders = photo_files.folders_for(self._folder, str(image.split))
        try:
            path = photo_files.find_photo(folders, image.file_name)
            frame = photo_files.frame_of(path, image.width, image.height)
            return photo_files.box_crop(path, frame, photo_files.box_inside(bbox, frame), np.inf)
        except photo_files.BadPhoto as bad:
            problem = photo_files.PROBLEMS[bad.problem]
            raise UserError(f"{image.file_name} in {self._folder} {problem}.") from None
