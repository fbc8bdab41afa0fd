"""A campaign's attributes: reading a list of them, and adding or editing them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction

from cocoattr.base import tables
from cocoattr.base.errors import UserError
from cocoattr.base.files import open_text
from cocoattr.base.label_tables import RESERVED_COLUMNS
from cocoattr.base.tables import cell_text, fold, quoted, tidy
from cocoattr.catalog import imports
from cocoattr.catalog.models import Attribute, Campaign

STARTER = Path(__file__).with_name("starter_vocabulary.csv")
TYPES = ("action", "pose", "emotion", "age", "surface", "material", "pattern", "shape", "state")
MAX_ATTRIBUTES = 2_000
MAX_BYTES = 5 * 2**20
_LENGTHS = {"name": 100, "type": 50, "definition": 500}
# The last is tried last because it may be a title above the real header.
_NAME_COLUMNS = ("name", "attribute", "attribute name", "word", "attributes")
_BULLET = re.compile(r"([-*•]|\d+[.)])\s+")
CONTROL_CHARACTER = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


class Entry(NamedTuple):
    name: str
    type: str = ""
    definition: str = ""


def checked(entry: Entry) -> Entry:
    entry = Entry(tidy(entry.name), tidy(entry.type).lower(), tidy(entry.definition))
    if not entry.name:
        raise UserError("An attribute needs a name.")
    if fold(entry.name) in RESERVED_COLUMNS:
        raise UserError(f"{quoted(entry.name)} names a column of every label table. Rename it.")
    for (part, limit), text in zip(_LENGTHS.items(), entry, strict=True):
        if len(text) > limit:
            raise UserError(f"The {part} {quoted(text)} is over {limit} characters. Shorten it.")
        if CONTROL_CHARACTER.search(text):
            raise UserError(f"The {part} {quoted(text)} has a control character. Remove it.")
    return entry


@transaction.atomic
def add_attributes(campaign: Campaign, entries: Iterable[Entry]) -> list[Attribute]:
    """The attribute for each entry, added unless the campaign has that name in any case.

    An existing one comes out of retirement and takes the entry's type and definition, if given.
    """
    imports.hold(campaign)
    attributes = list(campaign.attributes.all())
    known = {fold(attribute.name): attribute for attribute in attributes}
    column = max((attribute.column + 1 for attribute in attributes), default=0)
    new: list[Attribute] = []
    result = []
    for entry in map(checked, entries):
        attribute = known.get(fold(entry.name))
        if attribute is None:
            if column + len(new) >= MAX_ATTRIBUTES:
                raise UserError(f"A campaign has at most {MAX_ATTRIBUTES:,} attributes.")
            attribute = Attribute(campaign=campaign, column=column + len(new), name=entry.name)
            new.append(known.setdefault(fold(entry.name), attribute))
        wanted = (entry.type or attribute.type, entry.definition or attribute.definition, False)
        if wanted != (attribute.type, attribute.definition, attribute.retired):
            attribute.type, attribute.definition, attribute.retired = wanted
            if attribute.pk:
                attribute.save()
        result.append(attribute)
    Attribute.objects.bulk_create(new, batch_size=500)
    return result


@transaction.atomic
def edit_attribute(attribute: Attribute, user: Any = None, **changes: str) -> Attribute:
    """Change `name`, `type` or `definition`. Its labels stay with it."""
    campaign = attribute.campaign
    imports.hold(campaign)
    before = Entry(attribute.name, attribute.type, attribute.definition)
    entry = checked(before._replace(**changes))
    others = campaign.attributes.exclude(pk=attribute.pk).values_list("name", flat=True)
    if fold(entry.name) in map(fold, others):
        raise UserError(f"The campaign already has an attribute named {quoted(entry.name)}.")
    if entry != before:
        attribute.name, attribute.type, attribute.definition = entry
        attribute.save(update_fields=entry._fields)
        renamed = f", now “{entry.name}”" if entry.name != before.name else ""
        campaign.log(f"Edited the attribute “{before.name}”{renamed}.", user)
    return attribute


def import_vocabulary(
    campaign: Campaign, path: str | Path = STARTER, *, name: str = "", user: Any = None
) -> dict[str, int]:
    """Add a file's attributes, by default the starter's. Returns `added` and `attributes`."""
    entries = read_vocabulary(path, name or str(path))
    with transaction.atomic():
        imports.hold(campaign)
        active = campaign.attributes.filter(retired=False)
        before = active.count()
        add_attributes(campaign, entries)
        after = active.count()
        if after > before:
            campaign.log(f"Added {after - before} attributes to the vocabulary.", user)
    return {"added": after - before, "attributes": after}


def read_vocabulary(path: str | Path, name: str) -> list[Entry]:
    """A table with a column of names, or else a list with one name a line."""
    entries: dict[str, tuple[int, Entry]] = {}
    for line, entry in _table_entries(path, name) or _list_entries(path, name):
        try:
            entry = checked(entry)
        except UserError as error:
            raise UserError(f"{name}, line {line}: {error}") from None
        first_line, first = entries.setdefault(fold(entry.name), (line, entry))
        if first[1:] != entry[1:]:
            raise UserError(
                f"{name}, line {line}: {quoted(entry.name)} is also on line {first_line}, with "
                "another type or definition. Remove or rename one."
            )
        if len(entries) > MAX_ATTRIBUTES:
            raise UserError(f"{name} has over {MAX_ATTRIBUTES:,} attributes, the limit.")
    if not entries:
        raise UserError(f"{name} has no attributes in it. Write one name a line.")
    return [entry for _, entry in entries.values()]


def _table_entries(path: str | Path, name: str) -> list[tuple[int, Entry]]:
    """Empty unless the file has a header."""
    for key in _NAME_COLUMNS:
        with (
            suppress(tables.MissingHeader),
            tables.open_table(path, [key], name=name, pad=True, max_bytes=MAX_BYTES) as table,
        ):
            if len(table.header) == 1 and table.header_line > 1 and not _is_spreadsheet(name):
                continue  # An attribute called "name", some way down a plain list.
            places = [
                next((at for title in titles if (at := table.column(title)) is not None), None)
                for titles in ([key], ["type", "supercategory"], ["definition", "description"])
            ]
            rows = [
                (line, Entry(*("" if at is None else cell_text(cells[at]) for at in places)))
                for line, cells in table
            ]
            if not rows:
                raise table.error(table.header_line, "there are no attributes below the header.")
            return rows
    return []


def _is_spreadsheet(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv"))


def _list_entries(path: str | Path, name: str) -> Iterable[tuple[int, Entry]]:
    with open_text(path, name, MAX_BYTES) as file:
        lines = [(number, line.strip()) for number, line in enumerate(file, 1) if line.strip()]
    if _is_spreadsheet(name):
        lines = [(n, line.rstrip(",;")) for n, line in lines if line.strip(",;")]
    for number, line in lines:
        if "\t" in line or (_is_spreadsheet(name) and re.search('[,;"]', line)):
            raise UserError(
                f"{name}, line {number}: a table needs a header row with a column called name, "
                "and may have type and definition too."
            )
        if line.startswith(("# ", "## ", "```")):
            continue
        if len(re.findall("[,;]", line)) > 1:
            raise UserError(
                f"{name}, line {number}: {quoted(line)} looks like several names. Write one a "
                "line, or if it is one name, put it in quotes in a table with a name column."
            )
        bullet = _BULLET.match(line)
        yield number, Entry(cell_text(line[bullet.end() :] if bullet else line))
