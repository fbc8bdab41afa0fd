"""The label table: `id,category,supercategory`, then each attribute's share of yes votes."""

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from cocoattr.base import tables
from cocoattr.base.errors import UserError
from cocoattr.base.tables import Table, cell_id, cell_text, fold, format_cell, format_row, quoted

RESERVED_COLUMNS = ("id", "category", "supercategory", "source")
MAX_CELLS = 200_000_000
_BLOCK = 2_000
_WORDS = {"": math.nan, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


@dataclass
class LabelTable:
    """n objects by m attributes. `shares` is float32 (n, m) from 0 to 1, NaN where unasked."""

    ids: list[str]
    categories: list[str]
    supercategories: list[str]
    attributes: list[str]
    shares: np.ndarray
    sources: list[str] | None = None
    # Known only for a table that was read: each row's line, and the columns of notes left out.
    lines: list[int] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def asked(self) -> np.ndarray:
        return ~np.isnan(self.shares)

    @property
    def yes(self) -> np.ndarray:
        return self.shares > 0.5

    @cached_property
    def kind(self) -> Literal["decided", "thirds", "shares"]:
        """Only 0 and 1 (no votes behind them), three votes a cell, or any other shares."""
        kind: Literal["decided", "thirds"] = "decided"
        for start in range(0, len(self), _BLOCK):
            block = self.shares[start : start + _BLOCK]
            split = block[(block > 0) & (block < 1)]
            if split.size:
                if np.abs(np.abs(split - 0.5) - 1 / 6).max() > 0.01:
                    return "shares"
                kind = "thirds"
        return kind

    def with_attributes(self, attributes: Sequence[str], name: str) -> "LabelTable":
        """This table with the columns of another, whatever their case and order here."""
        place = {fold(attribute): index for index, attribute in enumerate(self.attributes)}
        wanted = {fold(attribute) for attribute in attributes}
        odd = [f"lacks {quoted(a)}" for a in attributes if fold(a) not in place]
        odd += [f"adds {quoted(a)}" for a in self.attributes if fold(a) not in wanted]
        if odd:
            raise UserError(f"{name} must have the same attributes, but it {', '.join(odd[:5])}.")
        shares = self.shares[:, [place[fold(attribute)] for attribute in attributes]]
        return LabelTable(
            self.ids,
            self.categories,
            self.supercategories,
            list(attributes),
            np.ascontiguousarray(shares),
            self.sources,
            self.lines,
            self.ignored_columns,
        )


class _Shares(dict[str, float]):
    """Raw cell to share, parsed once per spelling. Other text gets -1 - its place in `texts`."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def __missing__(self, cell: str) -> float:
        share = tables.cell_number(cell)
        if share is None:
            share = _WORDS.get(cell.strip().lower())
        elif not 0 <= share <= 1:
            raise ValueError(cell)
        if share is None:
            self.texts.append(cell)
            share = -len(self.texts)
        if len(self) < 100_000:
            self[cell] = share
        return share


class _Spellings(dict[str, str]):
    """Raw cell to name. Names that differ only in case take the spelling seen first."""

    def __init__(self) -> None:
        self.first: dict[str, str] = {}

    def __missing__(self, cell: str) -> str:
        text = cell_text(cell)
        self[cell] = self.first.setdefault(fold(text), text)
        return self[cell]


def read_label_table(path: str | Path, *, name: str | None = None) -> LabelTable:
    """Read a label table. Ids are text; a missing supercategory is the empty string."""
    with tables.open_table(path, ("id", "category"), name=name) as table:
        places = [table.column(column) for column in RESERVED_COLUMNS]
        # pandas and R save their row numbers in a first column with no name.
        numbering = None if table.header[0] else 0
        taken = sorted((place for place in (*places, numbering) if place is not None), reverse=True)
        titles = [title for index, title in enumerate(table.header) if index not in taken]
        result = LabelTable([], [], [], titles, np.empty(0), None if places[3] is None else [])
        shares, spellings, values = _Shares(), _Spellings(), array("f")
        seen: dict[tuple[str, str], int] = {}
        for line, cells in table:
            id_, category, supercategory, source = ("" if p is None else cells[p] for p in places)
            id_, category, source = cell_id(id_), spellings[category], cell_text(source)
            if not id_ or not category:
                missing = "category" if id_ else "id"
                raise table.error(line, f"{missing} is empty. Fill it in or remove the row.")
            if seen.setdefault((source, id_), line) != line:
                raise table.error(
                    line,
                    f"id {quoted(id_)} is also on line {seen[source, id_]}. Remove one row, or "
                    "tell them apart in a column named source.",
                )
            for place in taken:
                del cells[place]
            try:
                values.fromlist(list(map(shares.__getitem__, cells)))
            except ValueError as error:
                cell = error.args[0]
                raise _not_a_share(table, line, titles[cells.index(cell)], cell) from None
            if len(values) > MAX_CELLS:
                raise table.error(line, f"more than {MAX_CELLS:,} cells, the limit.")
            result.lines.append(line)
            result.ids.append(id_)
            result.categories.append(category)
            result.supercategories.append(spellings[supercategory])
            if result.sources is not None:
                result.sources.append(source)
    if not result.ids:
        raise table.error(table.header_line, "there are no rows below the header.")
    result.shares = np.frombuffer(values, dtype=np.float32).reshape(len(result), len(titles))
    _drop_notes(table, result, shares.texts)
    if not result.attributes:
        raise table.error(table.header_line, "no column holds an attribute's shares, from 0 to 1.")
    return result


def _drop_notes(table: Table, labels: LabelTable, texts: list[str]) -> None:
    """Leave out columns of notes and empty nameless ones. Text among shares is an error."""
    keep = []
    for index, title in enumerate(labels.attributes):
        if title and not texts:
            keep.append(index)
            continue
        column = labels.shares[:, index]
        text_rows, has_shares = np.flatnonzero(column < 0), bool((column >= 0).any())
        if len(text_rows) > 1 and not has_shares:
            labels.ignored_columns.append(title)
        elif len(text_rows):
            row = text_rows[0]
            raise _not_a_share(table, labels.lines[row], title, texts[-1 - int(column[row])])
        elif title:
            keep.append(index)
        elif has_shares:
            raise table.error(table.header_line, "a column has no name. Name it or remove it.")
    if len(keep) < len(labels.attributes):
        labels.attributes = [labels.attributes[index] for index in keep]
        labels.shares = np.ascontiguousarray(labels.shares[:, keep])


def _not_a_share(table: Table, line: int, title: str, cell: str) -> UserError:
    return table.error(
        line,
        f"column {quoted(title)} has {quoted(cell)}. A cell is a number from 0 to 1, "
        "or empty for unasked.",
    )


def header_line(attributes: Sequence[str], with_source: bool = False) -> str:
    return format_row([*RESERVED_COLUMNS[: 4 if with_source else 3], *attributes])


_SPELT = np.array([f",{n / 1000:g}" for n in range(1001)] + [","], dtype=object)


def row_lines(leads: Iterable[Sequence[object]], shares: np.ndarray) -> str:
    """Formatted rows: each row's leading cells, then its shares to three decimals."""
    codes = np.nan_to_num(np.rint(shares * 1000.0), nan=1001).astype(np.intp)
    return "".join(
        f"{','.join(map(format_cell, lead))}{''.join(cells)}\n"
        for lead, cells in zip(leads, _SPELT[codes].tolist(), strict=True)
    )


def write_label_table(path: str | Path, labels: LabelTable) -> None:
    columns = [labels.ids, labels.categories, labels.supercategories]
    if labels.sources is not None:
        columns.append(labels.sources)

    def lines() -> Iterator[str]:
        yield header_line(labels.attributes, labels.sources is not None)
        for start in range(0, len(labels), _BLOCK):
            rows = slice(start, start + _BLOCK)
            yield row_lines(zip(*(c[rows] for c in columns), strict=True), labels.shares[rows])

    tables.write_lines(path, lines())
