"""Read a study of how people perceive one attribute: their ratings, and the images' features."""

from pathlib import Path

import numpy as np

from cocoattr.algorithms.adaptation.evaluation import Study
from cocoattr.algorithms.adaptation.judgements import Space
from cocoattr.base.errors import UserError
from cocoattr.base.tables import quoted, read_columns
from cocoattr.recognition.feature_files import read_features

CROWD, THRESHOLD = 400, 5.0
MAX_CELLS = 20_000_000
MIN_RATERS, MIN_IMAGES = 4, 12


def read_study(
    ratings_path: Path, features_path: Path, crowd: int = CROWD, threshold: float = THRESHOLD
) -> Study:
    """The first `crowd` raters by id are the crowd. Even image ids train and odd ones test.

    Images with names in place of numbers train and test by turns, in name order.
    """
    columns = read_columns(ratings_path, ("rater", "image", "rating"))
    rater, image, rating = columns.ids("rater"), columns.ids("image"), columns.numbers("rating")
    file = read_features(features_path, "image")
    row_of = {name: row for row, name in enumerate(file.ids)}
    if unknown := set(image) - row_of.keys():
        row = next(row for row, name in enumerate(image) if name in unknown)
        raise columns.error(row, f"image {quoted(image[row])} is not in {features_path}.")
    raters, images = _numbered(rater), _numbered(image)
    if len(raters) * len(images) > MAX_CELLS:
        raise UserError(f"{ratings_path}: raters × images is over {MAX_CELLS:,}, the limit.")
    if not MIN_RATERS <= crowd < len(raters):
        raise UserError(
            f"{ratings_path} has {len(raters)} raters and the first {crowd} are the crowd. "
            f"Set --crowd to {MIN_RATERS} or more, leaving at least one rater as a user."
        )

    cells = np.array([raters[name] for name in rater]), np.array([images[name] for name in image])
    table = np.full((len(raters), len(images)), np.nan)
    table[cells] = rating
    if len(clashes := np.flatnonzero(table[cells] != rating)):
        row = int(clashes[0])
        cause = f"rater {quoted(rater[row])} rates image {quoted(image[row])} twice. Keep one row."
        raise columns.error(row, cause)
    if not (table[:crowd] < threshold).any() or not (table[:crowd] >= threshold).any():
        raise UserError(
            f"{ratings_path}: the crowd's ratings all lie on one side of {threshold:g}. "
            "Set --threshold to the least rating that means yes."
        )

    numeric = all(map(_is_number, images))
    training = np.array([(int(name) if numeric else i) % 2 == 0 for name, i in images.items()])
    rated = ~np.isnan(table)
    users = rated[crowd:, training].any(axis=1) & rated[crowd:, ~training].any(axis=1)
    if rated[:crowd, training].any(axis=0).sum() < MIN_IMAGES or not users.any():
        raise UserError(
            f"{ratings_path}: too few ratings. The crowd must rate {MIN_IMAGES} training images "
            "(even ids), and a user must rate both training and test images (odd ids)."
        )
    features = file.features[[row_of[name] for name in images]]
    rows = Space.fit(features[training]).rows(features)
    return Study(rows, table[:crowd], table[crowd:], training, threshold)


def _is_number(name: str) -> bool:
    return name.isdecimal() and len(name) < 100


def _numbered(cells: list[str]) -> dict[str, int]:
    names = sorted(set(cells), key=lambda name: (int(name) if _is_number(name) else np.inf, name))
    return {name: i for i, name in enumerate(names)}
