"""COCO segmentations (polygons and both run-length forms) drawn into a window of a photo."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

Box = tuple[float, float, float, float]  # left, top, right, bottom


def window_mask(
    segmentation: Any, box: Box, frame: tuple[int, int], window: Box, size: tuple[int, int]
) -> np.ndarray:
    """Which pixels of `window`, scaled to `size`, belong to the object: bool (height, width).

    `frame` is the size of the whole photo. An absent, empty or malformed mask gives the box.
    """
    try:
        if isinstance(segmentation, dict):
            mask = _sample_runs(segmentation, frame, window, size)
        else:
            mask = _fill_polygons(_polygons(segmentation), window, size)
        if mask.any():
            return mask
    except (ValueError, TypeError, KeyError, OverflowError):
        pass
    left, top, right, bottom = box
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    return _fill_polygons([corners], window, size)


def bounds(segmentation: Any) -> Box:
    """The box around a mask. An empty or malformed one raises."""
    if not isinstance(segmentation, dict):
        points = np.concatenate(_polygons(segmentation))
        return (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())
    height, _, runs = _runs(segmentation)
    ends = np.cumsum(runs)[1::2][runs[1::2] > 0]
    first_x, first_y = np.divmod(ends - runs[1::2][runs[1::2] > 0], height)
    last_x, last_y = np.divmod(ends - 1, height)
    # A run that passes into the next column touches both the bottom and the top.
    top, bottom = (0, height) if (first_x < last_x).any() else (first_y.min(), last_y.max() + 1)
    return float(first_x.min()), float(top), float(last_x.max() + 1), float(bottom)


def _polygons(segmentation: Any) -> list[np.ndarray]:
    """Each part as (points, 2). Some tools write a lone polygon without the outer list."""
    parts = segmentation or []
    if not isinstance(parts, list):
        raise TypeError("a segmentation is a list of polygons or a run-length mask")
    if parts and not isinstance(parts[0], list):
        parts = [parts]
    points = [np.array(part, dtype=np.float64).reshape(-1, 2) for part in parts]
    return [part for part in points if len(part) >= 3 and np.isfinite(part).all()]


def _fill_polygons(parts: list[np.ndarray], window: Box, size: tuple[int, int]) -> np.ndarray:
    scale = np.array(size) / (window[2] - window[0], window[3] - window[1])
    canvas = Image.new("1", size)
    draw = ImageDraw.Draw(canvas)
    # Filling slows down badly with the number of edges, and a crop cannot show this many.
    step = 1 + sum(map(len, parts)) // 10_000
    for part in (part[::step] for part in parts if len(part) > 2 * step):
        points = np.clip((np.clip(part, -1e9, 1e9) - window[:2]) * scale, -1e5, 1e5)
        draw.polygon(points.ravel().tolist(), fill=1)
    return np.array(canvas)


def _sample_runs(rle: dict, frame: tuple[int, int], window: Box, size: tuple[int, int]) -> Any:
    """Look each output pixel up among the runs, so a large photo's mask is never built."""
    height, width, runs = _runs(rle)
    x = window[0] + (np.arange(size[0]) + 0.5) * (window[2] - window[0]) / size[0]
    y = window[1] + (np.arange(size[1]) + 0.5) * (window[3] - window[1]) / size[1]
    column = (x * width / frame[0]).astype(np.int64)
    row = (y * height / frame[1]).astype(np.int64)
    places = column[:, None] * height + row
    return (np.searchsorted(np.cumsum(runs), places, side="right") % 2 == 1).T


def _runs(rle: dict) -> tuple[int, int, np.ndarray]:
    height, width = (int(side) for side in rle["size"])
    counts = rle["counts"]
    runs = np.array(_unpack_counts(counts) if isinstance(counts, str) else counts, dtype=np.int64)
    if runs.ndim != 1 or (runs < 0).any() or runs.sum() != height * width or height < 1:
        raise ValueError("the runs do not cover the mask")
    return height, width, runs


def _unpack_counts(text: str) -> list[int]:
    """COCO's compressed runs: five bits a character, each run relative to the one two back.

    pycocotools does this in C without checking where the text ends, which users' files can't risk.
    """
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - 48
        if not 0 <= bits < 64 or shift > 60:
            raise ValueError("not a compressed run-length mask")
        value |= (bits & 0x1F) << shift
        shift += 5
        if not bits & 0x20:
            if bits & 0x10:
                value -= 1 << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
