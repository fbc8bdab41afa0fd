"""Photo files: found inside their folder, checked, and opened as the annotations saw them."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from PIL import ExifTags, Image, ImageOps

from cocoattr.catalog.masks import Box

MAX_PIXELS = 120_000_000
MAX_BYTES = 200 * 2**20
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF")

MISSING, CORRUPT, OUTSIDE = "missing", "corrupt", "outside_folder"
TOO_LARGE, WRONG_SIZE, CHANGED = "too_large", "wrong_size", "changed"
PROBLEMS = {
    MISSING: "is not in the folder, or cannot be read",
    OUTSIDE: "leads out of the image folder",
    CORRUPT: "is damaged, or is not a JPEG, PNG, WebP, BMP, TIFF or GIF",
    TOO_LARGE: f"is over {MAX_PIXELS // 10**6} megapixels or {MAX_BYTES // 2**20} MB",
    WRONG_SIZE: "does not have the shape that the COCO file gives it",
    CHANGED: "is not the file that was imported under this name",
}

# MAX_PIXELS is checked before decoding; Pillow would warn about photos somewhat below it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class BadPhoto(Exception):
    """The photo cannot be shown. `problem` is one of PROBLEMS."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem


def folders_for(folder: Path, split: str) -> list[Path]:
    """COCO keeps each split's photos in a folder of that name, so their parent will do too."""
    inner = (folder / split).resolve()
    return [inner, folder] if inner.parent == folder and inner.is_dir() else [folder]


def find_photo(folders: Sequence[Path], file_name: str) -> Path:
    """The file that `file_name` stands for, always inside one of the resolved `folders`.

    Tools write the name with leading folders of their own (`images\\a.jpg`, `/data/7/a.jpg`),
    so those are dropped one by one until a file is found.
    """
    parts = [part for part in PurePosixPath(file_name.replace("\\", "/")).parts if part.strip("/")]
    if ".." in parts:
        raise BadPhoto(OUTSIDE)
    for start, folder in product(range(len(parts)), folders):
        name = "/".join(parts[start:])
        for spelling in dict.fromkeys([name, *(normalize(form, name) for form in ("NFC", "NFD"))]):
            with suppress(OSError, ValueError):
                if (folder / spelling).is_file():
                    path = (folder / spelling).resolve()
                    if not any(map(path.is_relative_to, folders)):
                        raise BadPhoto(OUTSIDE)
                    return path
    raise BadPhoto(MISSING)


def frame_of(path: Path, width: int, height: int) -> tuple[int, int]:
    """The size that annotations refer to. Where their file gives none, it is the photo's own."""
    if width and height:
        return width, height
    with _opened(path) as photo:
        return _upright_size(photo)


@dataclass(frozen=True)
class Checked:
    path: str
    digest: str
    width: int
    height: int


def check_photo(folders: Sequence[Path], file_name: str, width: int, height: int) -> Checked:
    """Decode the whole photo, at its smallest scale."""
    path = find_photo(folders, file_name)
    width, height = frame_of(path, width, height)
    with _opened(path) as photo:
        _needs_turning(photo, width, height)
        photo.draft(None, (1, 1))
        photo.load()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return Checked(str(path), digest, width, height)


def open_photo(path: str | Path, width: int, height: int, scale: float = 1) -> Image.Image:
    """The photo in RGB, turned to match `width` and `height`.

    A JPEG may be decoded smaller, down to `scale` of those, which is much quicker.
    """
    with _opened(Path(path)) as opened:
        turn = _needs_turning(opened, width, height)
        shrink = scale * max(width, height) / max(opened.size)
        opened.draft(None, (int(opened.width * shrink) + 1, int(opened.height * shrink) + 1))
        photo = ImageOps.exif_transpose(opened) if turn else opened
        if photo.mode.startswith("I"):
            # Converting 16-bit grey directly would clip nearly all of it to white.
            photo = photo.convert("I").point(lambda level: level / 256)
        if photo.has_transparency_data:
            grey = Image.new("RGBA", photo.size, (128, 128, 128))
            photo = Image.alpha_composite(grey, photo.convert("RGBA"))
        return photo.convert("RGB")


def box_inside(bbox: Sequence[float], frame: tuple[int, int]) -> Box:
    """COCO's (x, y, width, height) as corners inside the photo, a pixel or more apart."""
    x, y, width, height = bbox
    left, top = min(max(x, 0), frame[0] - 1), min(max(y, 0), frame[1] - 1)
    right, bottom = min(x + width, frame[0]), min(y + height, frame[1])
    return left, top, max(right, left + 1), max(bottom, top + 1)


def box_crop(path: str | Path, frame: tuple[int, int], box: Box, side: float) -> Image.Image:
    """The bare box, shrunk if it is longer than `side`."""
    across, down = box[2] - box[0], box[3] - box[1]
    scale = min(1, side / max(across, down))
    size = (max(1, round(across * scale)), max(1, round(down * scale)))
    return cut(open_photo(path, *frame, scale), frame, box, size)


def cut(
    photo: Image.Image, frame: tuple[int, int], window: Box, size: tuple[int, int]
) -> Image.Image:
    """`window`, given in a frame of the annotation's size, scaled to `size`."""
    across, down = photo.width / frame[0], photo.height / frame[1]
    box = (
        max(window[0] * across, 0),
        max(window[1] * down, 0),
        min(window[2] * across, photo.width),
        min(window[3] * down, photo.height),
    )
    return photo.resize(size, Image.Resampling.BICUBIC, box=box, reducing_gap=3)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadPhoto(TOO_LARGE)
        with Image.open(path, formats=FORMATS) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise BadPhoto(TOO_LARGE)
            yield photo
    except (BadPhoto, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise BadPhoto(TOO_LARGE) from None
    except Exception as error:
        # Pillow's decoders report damage with many exception types, and never with an errno.
        raise BadPhoto(MISSING if getattr(error, "errno", None) else CORRUPT) from error


def _upright_size(photo: Image.Image) -> tuple[int, int]:
    sideways = photo.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    # Pillow turns a TIFF as it opens it.
    return photo.size[::-1] if sideways and photo.format != "TIFF" else photo.size


def _needs_turning(photo: Image.Image, width: int, height: int) -> bool:
    """Whether the annotator saw the photo with its EXIF rotation applied.

    Most tools apply it, so it is applied unless only the stored pixels have the annotation's
    shape. A photo that was resized since, keeping its shape, is accepted.
    """
    shapes = [(True, _upright_size(photo)), (False, photo.size)]
    for turn, size in shapes:
        if size == (width, height):
            return turn
    for turn, (across, down) in shapes:
        if abs(across * height - down * width) <= 0.01 * across * height:
            return turn
    raise BadPhoto(WRONG_SIZE)
