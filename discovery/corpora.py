"""Reading a corpus: a text file, or a COCO captions file."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from cocoattr.base import json_files
from cocoattr.base.errors import UserError
from cocoattr.base.files import open_text

MAX_BYTES = 200 * 2**20


class _Caption(Struct, gc=False):
    caption: str


class _Captions(Struct):
    annotations: list[_Caption]


def passages(path: str | Path, name: str) -> Iterator[tuple[float, str]]:
    """Each caption or line, with the share of the corpus that comes before it."""
    with open_text(path, name, MAX_BYTES) as file:
        if name.lower().endswith(".json") or re.match(r'\s*\{\s*"', file.read(200)):
            data = json_files.read_json_bytes(path, name)
            captions = json_files.decode(data, _Captions, name).annotations
            for index, entry in enumerate(captions):
                yield index / len(captions), entry.caption
            return
        file.seek(0)
        size, done = max(Path(path).stat().st_size, 1), 0
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise UserError(f"{name}, line {number}: has a NUL. Save it as plain UTF-8 text.")
            yield done / size, line
            done += len(line)
