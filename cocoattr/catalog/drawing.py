"""The picture that a worker sees: one object, outlined in white, with context around it."""

import io
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from cocoattr.catalog.masks import Box, window_mask
from cocoattr.catalog.photo_files import cut, open_photo


class Style(NamedTuple):
    side: int  # pixels on the longer side
    context: float  # the window's side over the box's
    line: int  # the outline's width in pixels
    max_bytes: int


# Fifty tiles at their limit come to 0.6 MB.
STYLES = {"tile": Style(256, 1.35, 2, 12_000), "large": Style(800, 2.0, 4, 150_000)}
SMALLEST_WINDOW = 96


def outlined_crop(
    path: str, frame: tuple[int, int], box: Box, segmentation: Any, style: Style
) -> bytes:
    """A WebP of the object. `frame` is the photo's size as the annotation gives it."""
    window = _window(box, frame, style.context)
    across, down = window[2] - window[0], window[3] - window[1]
    scale = style.side / max(across, down)
    size = (max(1, round(across * scale)), max(1, round(down * scale)))
    pixels = np.array(cut(open_photo(path, *frame, scale), frame, window, size))
    mask = window_mask(segmentation, box, frame, window, size)
    # The line runs outside the object so as to hide none of it, except at the photo's edge.
    # Its dark rim keeps it visible on snow and sky.
    inner = np.zeros_like(mask)
    margin = slice(style.line + 1, -style.line - 1)
    inner[margin, margin] = mask[margin, margin]
    line = _grow(inner, style.line) & ~inner
    pixels[_grow(line, style.line // 2)] //= 4
    pixels[line] = 255
    return _encode(Image.fromarray(pixels), style.max_bytes)


def _window(box: Box, frame: tuple[int, int], context: float) -> Box:
    """A square around the box, moved and trimmed to stay inside the photo."""
    side = max(context * max(box[2] - box[0], box[3] - box[1]), SMALLEST_WINDOW)
    across, down = min(side, frame[0]), min(side, frame[1])
    left = min(max((box[0] + box[2] - across) / 2, 0), frame[0] - across)
    top = min(max((box[1] + box[3] - down) / 2, 0), frame[1] - down)
    return left, top, left + across, top + down


def _grow(mask: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        grown = mask.copy()
        grown[1:] |= mask[:-1]
        grown[:-1] |= mask[1:]
        grown[:, 1:] |= mask[:, :-1]
        grown[:, :-1] |= mask[:, 1:]
        mask = grown
    return mask


def _encode(picture: Image.Image, max_bytes: int) -> bytes:
    for quality in (75, 60, 45, 30, 10):
        buffer = io.BytesIO()
        picture.save(buffer, "WEBP", quality=quality, method=2)
        if buffer.tell() <= max_bytes:
            break
    return buffer.getvalue()
