"""Colour and gradient features, for when no pretrained backbone is installed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Names the stored vectors, so it changes whenever they would.
NAME = "colour and gradient features, version 1"
SIDE, CELLS, HUES, LEVELS, DIRECTIONS = 32, 4, 12, 8, 8

_Y, _X = np.mgrid[:SIDE, :SIDE]
_CELL = _Y * CELLS // SIDE * CELLS + _X * CELLS // SIDE
# The middle of a box is the object; its corners are mostly background.
_RING = np.digitize(np.hypot(_X - (SIDE - 1) / 2, _Y - (SIDE - 1) / 2) / SIDE, [0.25, 0.45])


def extract(pictures: Sequence[Image.Image]) -> NDArray[np.float32]:
    return np.array([_of(picture) for picture in pictures], np.float32)


def _of(picture: Image.Image) -> NDArray:
    small = picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    rgb = np.asarray(small) / 255
    hue, saturation, value = np.moveaxis(np.asarray(small.convert("HSV")) / 256, 2, 0)
    down, across = np.gradient(rgb, axis=(0, 1))
    strength = np.sqrt(np.mean(down**2 + across**2, axis=2))
    direction = (np.arctan2(down.sum(2), across.sum(2)) / np.pi + 0.5 / DIRECTIONS) % 1
    unlike_corners = np.linalg.norm(rgb - np.median(rgb[_RING == 2], axis=0), axis=2)
    histograms = [
        _histogram(_RING, (hue + 0.5 / HUES) % 1, HUES, saturation * value),
        _histogram(_RING, saturation, LEVELS),
        _histogram(_RING, value, LEVELS),
        _histogram(_RING, np.sqrt(strength / 0.4), LEVELS),
        _histogram(_RING, direction, DIRECTIONS, strength),
        _histogram(_CELL, direction, DIRECTIONS, strength),
        _histogram(_CELL, hue, 1, unlike_corners),
    ]
    width, height = np.log(picture.size)
    shape = [(width + height) / 4, (width - height) / 2, abs(width - height) / 2]
    return np.concatenate([*histograms, rgb[_RING == 0].mean(axis=0), shape])


def _histogram(
    region: NDArray, share: NDArray, bins: int, weight: NDArray | None = None
) -> NDArray:
    """Square roots of each region's histogram of values from 0 to 1."""
    area = np.bincount(region.ravel())
    place = region * bins + np.minimum(share * bins, bins - 1).astype(int)
    counts = np.bincount(
        place.ravel(), None if weight is None else weight.ravel(), len(area) * bins
    )
    return np.sqrt(counts / np.repeat(area, bins))
