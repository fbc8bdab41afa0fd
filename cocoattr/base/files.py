"""Opening users' files, with errors that name the file and the cause."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from cocoattr.base.errors import UserError


@contextmanager
def reading(path: str | Path, name: str, max_bytes: int) -> Iterator[Path]:
    """Refuse a file past its size limit, and explain a failure to read it inside the block."""
    try:
        size = Path(path).stat().st_size
        if size > max_bytes:
            raise UserError(
                f"{name} is {size / 2**20:,.0f} MB, and the limit is {max_bytes / 2**20:,.0f} MB. "
                "Split it into smaller files."
            )
        yield Path(path)
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise UserError(
            f"{name} is not UTF-8 text. Save it again as UTF-8 (in a spreadsheet, “CSV UTF-8”)."
        ) from None


@contextmanager
def open_text(path: str | Path, name: str, max_bytes: int) -> Iterator[TextIO]:
    with (
        reading(path, name, max_bytes) as checked,
        checked.open(encoding="utf-8-sig", newline="") as file,
    ):
        yield file


def is_stream(path: Path) -> bool:
    """A pipe or a device such as /dev/stdout, which is written to and never replaced."""
    return path.parent in (Path("/dev"), Path("/dev/fd")) or (path.exists() and not path.is_file())


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place when the block succeeds, and leaves no trace otherwise."""
    target = Path(path)
    try:
        if is_stream(target):
            with target.open("ab") as file:
                yield file
            return
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror or error}.") from None
