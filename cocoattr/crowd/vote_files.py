"""Aggregate a file of votes from anywhere: `item,worker,label` in, one label an item out."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms import aggregation
from cocoattr.base.errors import UserError
from cocoattr.base.tables import Columns, cell_id, quoted, read_columns, write_table

METHODS = ("model", "majority")
YES = {"1", "yes", "y", "true"}
NO = {"0", "no", "n", "false"}


@dataclass(frozen=True)
class VoteFile:
    """Items and workers are numbered in name order, so the order of rows changes no result."""

    items: list[str]
    workers: list[str]
    item: NDArray
    worker: NDArray
    yes: NDArray


def read_votes(path: str | Path) -> VoteFile:
    """The votes that count: a campaign's export marks those of discarded workers `set_aside`."""
    columns = read_columns(path, ("item", "worker", "label"), ("set_aside",))
    yes = _answers(columns, "label")
    counts = ~_answers(columns, "set_aside") if "set_aside" in columns else np.ones(len(yes), bool)
    if not counts.any():
        raise UserError(f"{path}: every vote is set aside, so there is nothing to aggregate.")
    (items, item), (workers, worker) = (
        _numbered(list(compress(columns.ids(name), counts.tolist()))) for name in ("item", "worker")
    )
    return VoteFile(items, workers, item, worker, yes[counts])


def read_gold(path: str | Path, items: list[str]) -> NDArray:
    """For each of `items`, its known truth from an `item,truth` file, or NaN."""
    columns = read_columns(path, ("item", "truth"))
    known: dict[str, bool] = {}
    answers = zip(columns.ids("item"), _answers(columns, "truth").tolist(), strict=True)
    for row, (item, truth) in enumerate(answers):
        if known.setdefault(item, truth) != truth:
            raise columns.error(row, f"item {quoted(item)} is both yes and no. Keep one row.")
    if known.keys().isdisjoint(items):
        raise UserError(f"{path}: none of its items has a vote. Use the votes file's item names.")
    return np.array([known.get(item, np.nan) for item in items], dtype=float)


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
            (votes.items[i] for i in order.tolist()),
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


def _numbered(cells: list[str]) -> tuple[list[str], NDArray]:
    names = sorted(set(cells))
    number = {name: i for i, name in enumerate(names)}
    return names, np.fromiter(map(number.__getitem__, cells), np.int32, len(cells))


def _answers(columns: Columns, column: str) -> NDArray:
    cells, meaning = columns.cells[column], {}
    for cell in dict.fromkeys(cells):
        word = cell_id(cell).lower()
        if word not in YES | NO:
            cause = f"{column} is {quoted(cell)}. Write 1 or yes, or 0 or no."
            raise columns.error(cells.index(cell), cause)
        meaning[cell] = word in YES
    return np.fromiter(map(meaning.__getitem__, cells), bool, len(cells))
