"""A campaign's labels and votes as files, each with its dataset card."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cocoattr.base import home
from cocoattr.base.errors import UserError
from cocoattr.base.files import is_stream, replacing
from cocoattr.base.progress import Progress, silent
from cocoattr.catalog.models import Campaign
from cocoattr.pipeline.exports import card, coco, released, tables
from cocoattr.pipeline.exports.contents import Contents


class Format(NamedTuple):
    title: str
    suffix: str
    # What a missing answer looks like, for the card.
    unasked: str
    write: Callable[[Contents], Iterator[bytes]]


FORMATS = {
    "csv": Format("Label table", ".csv", "an empty cell", tables.decided_labels),
    "shares": Format("Vote shares", ".csv", "an empty cell", tables.vote_shares),
    "coco": Format("COCO", ".json", "a name missing from `attributes`", coco.instances),
    "votes": Format("Raw votes", ".csv", "a question with no row", tables.votes),
    "cocottributes": Format("COCO Attributes pickle", ".pkl", "−1", released.pickled),
}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise UserError(f"There is no such export format. Choose from {', '.join(FORMATS)}.")
    return FORMATS[name]


def card_path(path: str | Path) -> Path:
    return Path(f"{path}.card.md")


def export(
    campaign: Campaign, format: str, path: str | Path, progress: Progress = silent
) -> dict[str, Any]:
    """Write the file, whole or not at all, and its card beside it."""
    chosen, target = format_named(format), Path(path)
    home.refuse_own(target)
    contents = Contents(campaign, progress)
    with replacing(target) as file:
        file.writelines(chosen.write(contents))
    # A pipe has no place beside it.
    beside = None if is_stream(target) else card_path(target)
    if beside:
        with replacing(beside) as file:
            file.write(card.text(contents, chosen.title, chosen.unasked).encode())
    return {
        "file": str(target),
        "card": beside and str(beside),
        "objects": contents.objects,
        "attributes": len(contents.attributes),
        "left_out": contents.left_out,
    }
