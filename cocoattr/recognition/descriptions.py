"""Describe an object in a new photo: "sleeping spotted cat". Nothing is stored."""

import math
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from cocoattr.base.errors import UserError
from cocoattr.catalog import photo_files
from cocoattr.catalog.models import Campaign
from cocoattr.recognition import features, training
from cocoattr.recognition.models import Recogniser

ADJECTIVES = 4
SIDE = 448


def describe(
    campaign: Campaign,
    photo: Path,
    box: Sequence[float] | None = None,
    category: str = "",
    name: str = "",
) -> dict[str, Any]:
    """`box` is COCO's (x, y, width, height), by default the whole photo; `name` is for errors.

    An attribute's `score` runs from 0 to 1 and means yes above a half. Except for SVMs, it is a
    probability.
    """
    recogniser = training.current(campaign)
    try:
        frame = photo_files.frame_of(photo, 0, 0)
        corners = photo_files.box_inside(_inside(box or (0, 0, *frame), frame), frame)
        picture = photo_files.box_crop(photo, frame, corners, SIDE)
    except photo_files.BadPhoto as bad:
        raise UserError(f"{name or photo} {photo_files.PROBLEMS[bad.problem]}.") from None

    fitted, extract = _loaded(recogniser, recogniser.created)
    vector = extract([picture])
    scores = 1 / (1 + np.exp(-fitted.scores(vector)[0].clip(-30, 30)))
    if not category:
        best = np.argmax(fitted.space.rows(vector) @ fitted.category_weights)
        found = campaign.categories.filter(pk=fitted.categories[best]).first()
        category = found.name if found else "object"
    names = dict(campaign.attributes.filter(retired=False).values_list("id", "name"))
    ranked = [
        {"name": names[pk], "score": round(score, 4)}
        for score, pk in sorted(zip(scores.tolist(), fitted.attributes.tolist(), strict=True))[::-1]
        if pk in names
    ]
    words = [entry["name"] for entry in ranked[:ADJECTIVES] if entry["score"] > 0.5]
    return {"description": " ".join([*words, category]), "category": category, "attributes": ranked}


def describe_upload(campaign: Campaign, photo: Any, box: str, category: str) -> dict[str, Any]:
    """`describe` for an uploaded file, which is kept no longer than it takes."""
    if photo.size > photo_files.MAX_BYTES:
        raise UserError(f"{photo.name} {photo_files.PROBLEMS[photo_files.TOO_LARGE]}.")
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder) / "photo").open("wb") as file:
            file.writelines(photo.chunks())
        return describe(campaign, path, parse_box(box), category, photo.name)


def parse_box(text: str) -> list[float] | None:
    try:
        box = [float(part) for part in text.strip("[]() ").replace(",", " ").split()]
    except ValueError:
        box = [math.nan]
    if box and (len(box) != 4 or not all(map(math.isfinite, box))):
        raise UserError("A box is four numbers in pixels: x,y,width,height.")
    return box or None


def _inside(box: Sequence[float], frame: tuple[int, int]) -> Sequence[float]:
    x, y, width, height = box
    if min(x + width, frame[0]) <= max(x, 0) or min(y + height, frame[1]) <= max(y, 0):
        raise UserError(f"The box covers no part of the photo, which is {frame[0]} × {frame[1]}.")
    return box


@lru_cache(maxsize=1)
def _loaded(recogniser: Recogniser, created: object) -> tuple[training.Classifiers, Any]:
    """`created` tells apart recognisers that had the same id in turn."""
    extract = features.extractor(recogniser.feature_set, bytes(recogniser.network))
    return training.Classifiers.load(recogniser.arrays), extract
