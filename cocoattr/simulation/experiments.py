"""One run of `simulate`: from two label tables to figures, and the files that back them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.simulator import Outcome, Scenario, Simulation
from cocoattr.base import home
from cocoattr.base.errors import UserError
from cocoattr.base.label_tables import LabelTable, read_label_table, write_label_table
from cocoattr.base.progress import Progress, silent
from cocoattr.base.tables import fold, write_table

LABELS, ANSWERS = "labels.csv", "answers.csv"


def spare_inputs(out: Path, *tables: Path) -> None:
    """Refuse a folder in which a result would replace one of these tables."""
    for result in (out / LABELS, out / ANSWERS):
        if result.exists() and any(result.samefile(table) for table in tables):
            raise UserError(
                f"--out would replace {result}, which is an input. Name another folder."
            )


def read_tables(seed_path: Path, test_path: Path) -> tuple[LabelTable, int]:
    """SEED's rows and then TEST's as one table, and how many are SEED's."""
    seed, test = read_label_table(seed_path), read_label_table(test_path)
    test = test.with_attributes(seed.attributes, test_path.name)
    if not seed.asked.any():
        raise UserError(f"{seed_path.name} has no labels to learn from: every cell is empty.")
    if not test.asked.all():
        row, column = np.argwhere(~test.asked)[0]
        raise UserError(
            f"{test_path.name}, line {test.lines[row]}: “{test.attributes[column]}” is empty, so "
            "the crowd could not answer it. TEST needs a value in every cell."
        )
    spellings: dict[str, str] = {}

    def alike(names: list[str]) -> list[str]:
        spelt = {name: spellings.setdefault(fold(name), name) for name in dict.fromkeys(names)}
        return [spelt[name] for name in names]

    table = LabelTable(
        seed.ids + test.ids,
        alike(seed.categories + test.categories),
        alike(seed.supercategories + test.supercategories),
        seed.attributes,
        np.concatenate([seed.shares, test.shares]),
        test.sources and [""] * len(seed) + test.sources,
        ignored_columns=sorted({*seed.ignored_columns, *test.ignored_columns}),
    )
    return table, len(seed)


def scenario_of(
    table: LabelTable, seed_rows: int, crowd: str, random_seed: int = 0, workers: int = 60
) -> Scenario:
    names = np.array(table.categories), np.array(table.supercategories)
    return Scenario.build(table.shares, *names, seed_rows, crowd, random_seed, workers)


def run(
    table: LabelTable,
    seed_rows: int,
    settings: Settings,
    crowd: str,
    *,
    workers: int = 60,
    budget: float | None = None,
    live: bool = False,
    out: Path | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """`budget` is in slots per object."""
    if out:
        out.mkdir(parents=True, exist_ok=True)  # A bad path fails now, not after the run.
    scenario = scenario_of(table, seed_rows, crowd, settings.random_seed, workers)
    settings = scenario.fitting(settings)
    if live:
        from cocoattr.simulation import live as campaigns

        home.prepare()
        outcome = campaigns.run(scenario, settings, table, progress)
    else:
        progress(0, "Learning from the seed")
        slots = None if budget is None else int(budget * len(scenario.objects))
        simulation = Simulation(scenario, settings)
        outcome = simulation.run(settings, slots, lambda share: progress(share, "Labelling"))
    if out:
        _write(out, table, seed_rows, outcome)
    return outcome.figures(table.shares[seed_rows:])


def _write(folder: Path, table: LabelTable, seed_rows: int, outcome: Outcome) -> None:
    """Gold answers are about seed objects; their ids get a prefix, as TEST may use the same."""
    labels = replace(
        table,
        ids=table.ids[seed_rows:],
        categories=table.categories[seed_rows:],
        supercategories=table.supercategories[seed_rows:],
        shares=np.where(outcome.labels >= 0, outcome.labels, np.nan),
        sources=table.sources and table.sources[seed_rows:],
    )
    write_label_table(folder / LABELS, labels)
    ids = [f"seed:{id_}" for id_ in table.ids[:seed_rows]] + labels.ids
    # Where TEST has sources, its ids are unique only within each.
    sources = [[source] for source in table.sources] if table.sources else [[]] * len(table)
    columns = (column.tolist() for column in (outcome.assignment, *outcome.answers.columns))
    write_table(
        folder / ANSWERS,
        ("assignment", "worker", "id", "attribute", "answer", *["source"] * bool(table.sources)),
        (
            (assignment + 1, worker, ids[row], table.attributes[attribute], answer, *sources[row])
            for assignment, row, attribute, worker, answer in zip(*columns, strict=True)
        ),
    )
