"""Users' JSON files, decoded with errors that name the file, the place and the cause."""

import codecs
import re
from pathlib import Path
from typing import Any

import msgspec

from cocoattr.base.errors import UserError
from cocoattr.base.files import reading

MAX_BYTES = 2**30
MAX_DEPTH = 100


def read_json_bytes(path: str | Path, name: str) -> memoryview:
    with reading(path, name, MAX_BYTES) as checked:
        data = checked.read_bytes()
    return memoryview(data)[3 if data.startswith(codecs.BOM_UTF8) else 0 :]


def decode(data: Any, shape: Any, name: str, place: str = "") -> Any:
    """Decode to `shape`, taking "12" and 12.0 for 12. `place` is where `data` lies in the file."""
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        where = (place + path.rstrip("`")).lstrip(".") or "top level"
        raise UserError(f"{name}, {where}: {cause}.") from None
    except msgspec.DecodeError as error:
        found = re.search(r"\(byte (\d+)\)", str(error))
        before = bytes(memoryview(data)[: int(found[1])] if found else data)
        line = before.count(b"\n") + 1
        cause = str(error) if len(data) else "the file is empty"
        raise UserError(
            f"{name}, line {line}: {cause}. It must be whole, valid JSON in UTF-8."
        ) from None
    except UnicodeDecodeError:
        raise _not_utf8(name) from None
    except RecursionError:
        raise _too_deep(name) from None


def record_text(record: msgspec.Raw, name: str) -> str:
    """A record kept undecoded, as text that is sure to decode again later."""
    try:
        text = str(record, "utf-8")
    except UnicodeDecodeError:
        raise _not_utf8(name) from None
    if len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH:
        depth = 0
        for token in re.findall(r'"(?:[^"\\]|\\.)*+"|([\[\]{}])', text):
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            if depth > MAX_DEPTH:
                raise _too_deep(name)
    return text


def _not_utf8(name: str) -> UserError:
    return UserError(f"{name} is not UTF-8 text. Save it again as UTF-8.")


def _too_deep(name: str) -> UserError:
    return UserError(f"{name} is nested more than {MAX_DEPTH} levels deep, the limit.")
