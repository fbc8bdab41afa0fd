"""Aggregate a file of votes from anywhere: `item,worker,label` in, one label an item out."""

from array import array
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from cocoattr.algorithms import aggregation
from cocoattr.base.errors import UserError
from cocoattr.base.tables import (
    Table,
    cell_id,
    cell_text,
    open_table,
    quoted,
    read_columns,
    write_table,
)

METHODS = ("model", "majority")
YES = {"1", "yes", "y", "true"}
NO = {"0", "no", "n", "false"}


@dataclass(frozen=True)
class VoteFile:
    """Items and workers are numbered in name order, so the order of rows changes no result."""

    items: NDArray
    workers: NDArray
    item: NDArray
    worker: NDArray
    yes: NDArray


class _Numbering(dict[str, int]):
    """Numbers a column's cells as they come, so that each of millions of rows takes four bytes."""

    def __init__(self, table: Table, column: str) -> None:
        self.table, self.column, self.place = table, column, table.column(column) or 0
        self.rows = array("i")

    def add(self, line: int, cells: list[str]) -> None:
        if (number := self.get(cell := cells[self.place])) is None:
            if not cell_text(cell):
                raise self.table.error(
                    line, f"{self.column} is empty. Fill it in or remove the row."
                )
            number = self[cell] = len(self)
        self.rows.append(number)

    def by_name(self) -> tuple[NDArray, NDArray]:
        """The sorted names, and each row's place among them. This empties it."""
        names = np.fromiter(map(cell_id, self), StringDType(), len(self))
        self.clear()
        names, place = np.unique(names, return_inverse=True)
        return names, place.astype(np.int32)[np.asarray(self.rows)]


def read_votes(path: str | Path) -> VoteFile:
    """The votes that count: a campaign's export marks those of discarded workers `set_aside`."""
    with open_table(path, ("item", "worker", "label")) as table:
        items, workers = _Numbering(table, "item"), _Numbering(table, "worker")
        label, aside = table.column("label") or 0, table.column("set_aside")
        yes, line = bytearray(), None
        for line, cells in table:
            answer = _answer(table, line, "label", cells[label])
            if aside is None or not _answer(table, line, "set_aside", cells[aside]):
                yes.append(answer)
                items.add(line, cells)
                workers.add(line, cells)
    if line is None:
        raise table.error(table.header_line, "there are no rows below the header.")
    if not yes:
        raise UserError(f"{path}: every vote is set aside, so there is nothing to aggregate.")
    (item_names, item), (worker_names, worker) = items.by_name(), workers.by_name()
    return VoteFile(item_names, worker_names, item, worker, np.frombuffer(yes, bool))


def read_gold(path: str | Path, items: NDArray) -> NDArray:
    """For each of `items`, its known truth from an `item,truth` file, or NaN."""
    columns = read_columns(path, ("item", "truth"))
    known: dict[str, bool] = {}
    rows = zip(columns.lines, columns.ids("item"), columns.cells["truth"], strict=True)
    for line, item, cell in rows:
        truth = _answer(columns.table, line, "truth", cell)
        if known.setdefault(item, truth) != truth:
            raise columns.table.error(
                line, f"item {quoted(item)} is both yes and no. Keep one row."
            )
    if known.keys().isdisjoint(items):
        raise UserError(f"{path}: none of its items has a vote. Use the votes file's item names.")
    return np.fromiter((known.get(item, np.nan) for item in items), float)


def aggregate_file(
    votes_path: Path,
    labels_path: Path,
    method: str = "model",
    gold_path: Path | None = None,
    workers_path: Path | None = None,
) -> dict[str, int]:
    """Write each item's label and probability of yes, and optionally each worker's rates."""
    taken = {path.resolve() for path in (votes_path, gold_path) if path}
    for path in filter(None, (labels_path, workers_path)):
        if path.resolve() in taken:
            raise UserError(f"{path} is named twice and would be overwritten. Use another name.")
        taken.add(path.resolve())

    votes = read_votes(votes_path)
    gold = read_gold(gold_path, votes.items) if gold_path else None
    arrays = votes.item, votes.worker, votes.yes, gold
    if method == "majority":
        result = aggregation.majority(*arrays)
    else:
        result = aggregation.worker_model(*arrays, rng=np.random.default_rng(0))

    order = np.argsort(np.unique(votes.item, return_index=True)[1])
    write_table(
        labels_path,
        ("item", "label", "probability"),
        zip(
            votes.items[order],
            result.labels[order].astype(int).tolist(),
            result.probability[order].round(6).tolist(),
            strict=True,
        ),
    )
    if workers_path:
        rates = np.bincount(votes.worker), result.miss.round(4), result.false_alarm.round(4)
        write_table(
            workers_path,
            ("worker", "votes", "miss_rate", "false_alarm_rate"),
            zip(votes.workers, *rates, strict=True),
        )
    return {
        "votes": len(votes.yes),
        "workers": len(votes.workers),
        "items": len(votes.items),
        "yes": int(result.labels.sum()),
    }


def _answer(table: Table, line: int, column: str, cell: str) -> bool:
    if (answer := _meaning(cell)) is None:
        raise table.error(line, f"{column} is {quoted(cell)}. Write 1 or yes, or 0 or no.")
    return answer


@lru_cache
def _meaning(cell: str) -> bool | None:
    word = cell_id(cell).lower()
    return word in YES if word in YES | NO else None
