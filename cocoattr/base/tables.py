"""The one CSV reader and writer: tables as people save them, and text that stays text."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from cocoattr.base.errors import UserError
from cocoattr.base.files import open_text, replacing

MAX_BYTES = 2**30
MAX_COLUMNS = 5_000
MAX_LINE_LENGTH = 1_000_000
HEADER_WITHIN_LINES = 50
SEPARATORS = ",;\t"

# Spreadsheets run a cell that starts with one of these signs. The writer puts an apostrophe in
# front and the reader takes one off; text that already starts with apostrophes gets one more.
_FORMULA = re.compile(r"['\s]*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_WHOLE = re.compile(r"(-?\d+)([.,]0{1,2})?")


def tidy(text: str) -> str:
    """Text with composed accents and single spaces, so that what looks equal is equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The form in which names are compared: tidy, and without case or width."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def cell_text(cell: str) -> str:
    """The text that a raw cell stands for."""
    text = tidy(cell)
    return text[1:].lstrip() if text[:1] == "'" and _FORMULA.match(text, 1) else text


def cell_id(cell: str) -> str:
    """The identifier that a raw cell stands for: 12.0, as spreadsheets save it, is 12."""
    text = cell_text(cell)
    whole = _WHOLE.fullmatch(unicodedata.normalize("NFKC", text))
    return whole[1] if whole else text


def cell_number(cell: str) -> float | None:
    """A raw cell's finite number, written with a decimal point or comma; None for other text."""
    text = unicodedata.normalize("NFKC", cell).strip()
    if len(text) > 64 or not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def quoted(text: str) -> str:
    """Users' text as it appears in an error message: short and printable."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


class MissingHeader(UserError):
    """No row near the top of the file names the required columns."""


class Table:
    """An open table. Iterating gives (line number, raw cells) for each row that is not blank.

    Every row is as long as `header`. The header is the first row that names all the `required`
    columns, in any case and order, and that also settles the separator.
    """

    def __init__(self, file: TextIO, name: str, required: Sequence[str], pad: bool) -> None:
        self.name = name
        self._pad = pad
        lines = self._checked_lines(file)
        head = list(itertools.islice(lines, HEADER_WITHIN_LINES))
        self.separator, start = self._find_header(head, required)
        self.header_line = start + 1
        self._reader = csv.reader(
            itertools.chain(head[start:], lines), delimiter=self.separator, skipinitialspace=True
        )
        self._records = self._read_records()
        self.header = [cell_text(cell) for cell in next(self._records)[1]]
        while self.header and not self.header[-1]:
            self.header.pop()
        if len(self.header) > MAX_COLUMNS:
            raise self.error(self.header_line, f"more than {MAX_COLUMNS:,} columns, the limit.")
        self._columns: dict[str, int] = {}
        for index, title in enumerate(self.header):
            if title and self._columns.setdefault(fold(title), index) != index:
                raise self.error(
                    self.header_line, f"two columns are named {quoted(title)}. Rename one."
                )

    def column(self, name: str) -> int | None:
        return self._columns.get(fold(name))

    def error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {cause}")

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.header)
        for line, cells in self._records:
            # A lone ``` closes a table that was copied from a chat or a README.
            if not any(map(str.strip, cells)) or cells == ["```"]:
                continue
            if len(cells) != width:
                if "".join(cells[width:]).strip() or (len(cells) < width and not self._pad):
                    raise self.error(
                        line,
                        f"the row starting {quoted(cells[0])} has {len(cells)} cells but the "
                        f"header has {width}. Remove the row if it is not data, and put quotes "
                        f"around any cell that contains {self.separator!r}.",
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            yield line, cells

    def _checked_lines(self, file: TextIO) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > MAX_LINE_LENGTH:
                raise self.error(number, f"longer than {MAX_LINE_LENGTH:,} characters, the limit.")
            if "\0" in line:
                raise self.error(number, "has a NUL character. Save the file as CSV in UTF-8.")
            yield line
        # The csv module would take the rest of the file as one cell; this marker gives it away.
        yield "\n"
        yield "\0"

    def _read_records(self) -> Iterator[tuple[int, list[str]]]:
        reader, line = self._reader, self.header_line
        unclosed = "a quotation mark is never closed, or a cell is far too long."
        try:
            for cells in reader:
                if cells and cells[-1].endswith("\0"):
                    if cells == ["\0"]:
                        return
                    raise self.error(line, unclosed)
                yield line, cells
                line = self.header_line + reader.line_num
        except csv.Error:
            raise self.error(line, unclosed) from None

    def _find_header(self, head: list[str], required: Sequence[str]) -> tuple[str, int]:
        wanted = {fold(name) for name in required}
        nearest: tuple[int, set[str]] = (0, set())
        for index, line in enumerate(head):
            for separator in SEPARATORS:
                try:
                    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                except csv.Error:
                    continue
                found = wanted & {fold(cell) for cell in cells}
                if found == wanted:
                    return separator, index
                if len(found) > len(nearest[1]):
                    nearest = (index + 1, found)
        needs = f"It needs a header row with the columns {', '.join(required)}."
        if nearest[1]:
            missing = ", ".join(name for name in required if fold(name) not in nearest[1])
            raise MissingHeader(f"{self.name}, line {nearest[0]}: no column {missing}. {needs}")
        cause = "no header was found" if "".join(head).strip("\0 \r\n") else "the file is empty"
        raise MissingHeader(f"{self.name}: {cause}. {needs}")


@contextmanager
def open_table(
    path: str | Path,
    required: Sequence[str],
    *,
    name: str | None = None,
    pad: bool = False,
    max_bytes: int = MAX_BYTES,
) -> Iterator[Table]:
    """Read a table row by row. `name` is what errors call the file; `pad` allows short rows."""
    name = name or str(path)
    with open_text(path, name, max_bytes) as file:
        yield Table(file, name, required, pad)


@dataclass(frozen=True)
class Columns:
    """Whole columns of a table. Row i came from line `lines[i]` of the file."""

    table: Table
    lines: list[int]
    cells: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def error(self, row: int, cause: str) -> UserError:
        return self.table.error(self.lines[row], cause)

    def text(self, column: str) -> list[str]:
        """The column's text; a cell may be empty."""
        texts = {cell: cell_text(cell) for cell in set(self.cells[column])}
        return [texts[cell] for cell in self.cells[column]]

    def ids(self, column: str) -> list[str]:
        """The column's identifiers; an empty cell is an error."""
        known = {cell: cell_id(cell) for cell in set(self.cells[column])}
        ids = [known[cell] for cell in self.cells[column]]
        if "" in known.values():
            raise self.error(ids.index(""), f"{column} is empty. Fill it in or remove the row.")
        return ids

    def numbers(self, column: str) -> np.ndarray:
        """The column as finite float64 numbers; anything else is an error."""
        cells = self.cells[column]
        numbers = {cell: cell_number(cell) for cell in dict.fromkeys(cells)}
        for cell, number in numbers.items():
            if number is None:
                cause = f"{column} is {quoted(cell)}, which is not a number."
            elif self.table.separator != ";" and _THOUSANDS_OR_DECIMALS.fullmatch(cell.strip()):
                cause = f"the comma in {quoted(cell)} could mark thousands. Use a decimal point."
            else:
                continue
            raise self.error(cells.index(cell), cause)
        return np.array([numbers[cell] for cell in cells], dtype=np.float64)


def read_columns(
    path: str | Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    name: str | None = None,
    pad: bool = False,
    max_bytes: int = MAX_BYTES,
) -> Columns:
    """Read the named columns of a table that has at least one row; others are ignored."""
    with open_table(path, required, name=name, pad=pad, max_bytes=max_bytes) as table:
        places = {c: i for c in (*required, *optional) if (i := table.column(c)) is not None}
        columns = Columns(table, [], {column: [] for column in places})
        targets = [(index, columns.cells[column].append) for column, index in places.items()]
        # Equal cells share one string: votes repeat a few workers and labels millions of times.
        shared: dict[str, str] = {}
        for line, cells in table:
            columns.lines.append(line)
            for index, append in targets:
                append(shared.setdefault(cells[index], cells[index]))
    if not columns.lines:
        raise table.error(table.header_line, "there are no rows below the header.")
    return columns


def format_cell(value: object) -> str:
    """One cell as written: None is empty, numbers are bare, and text can never be a formula."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = "'" + value if _FORMULA.match(value) else value
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def format_row(values: Iterable[object]) -> str:
    return ",".join(map(format_cell, values)) + "\n"


def write_lines(path: str | Path, lines: Iterable[str]) -> None:
    """Write formatted rows. The file appears whole or not at all."""
    with replacing(path) as file, io.TextIOWrapper(file, encoding="utf-8", newline="") as text:
        text.writelines(lines)


def write_table(path: str | Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_lines(path, map(format_row, itertools.chain([header], rows)))
