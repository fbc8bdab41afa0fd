from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cocoattr.algorithms.crowds import CROWDS
from cocoattr.algorithms.planning import STRATEGIES, Settings
from cocoattr.base import commands
from cocoattr.base.errors import UserError
from cocoattr.simulation import experiments


class Command(commands.Command):
    help = "Label TEST's objects with a simulated crowd, learning from SEED, and report the cost."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("seed_table", metavar="SEED", type=Path, help="a label table to learn from")
        add("test_table", metavar="TEST", type=Path, help="a label table that only the crowd sees")
        add("--strategy", choices=STRATEGIES, default="learned", help="default: learned")
        add("--crowd", choices=CROWDS, required=True)
        amount = parser.add_mutually_exclusive_group().add_argument
        amount("--questions", type=int, metavar="N", help="per object; not for learned")
        amount("--target-recall", type=float, metavar="R", help="default: 0.8")
        add("--hybrid", action="store_true", help="ask the ten most popular attributes first")
        add("--budget", type=float, metavar="SLOTS", help="at most this many slots per object")
        add("--workers", type=int, default=60, metavar="N", help="not for replay; default: 60")
        add("--seed", type=int, default=0, metavar="N", help="the random seed; default: 0")
        add("--live", action="store_true", help="run a real campaign in the database")
        add("--out", type=Path, metavar="DIR", help="write labels.csv and answers.csv here")

    def run(self, **options: Any) -> Mapping[str, Any]:
        settings = _settings(options)
        paths = options["seed_table"], options["test_table"]
        if options["out"]:
            experiments.spare_inputs(options["out"], *paths)
        with self.progress() as progress:
            table, seed_rows = experiments.read_tables(*paths)
            if table.ignored_columns:
                self.stderr.write(
                    f"Left out, as they hold text: {', '.join(table.ignored_columns)}"
                )
            return experiments.run(
                table,
                seed_rows,
                settings,
                options["crowd"],
                workers=options["workers"],
                budget=options["budget"],
                live=options["live"],
                out=options["out"],
                progress=progress,
            )

    def describe(self, result: Mapping[str, Any]) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, list):
                return " to ".join(map(shown, value))
            return (
                f"{value:.3f}" if isinstance(value, float) else "none" if value is None else value
            )

        return super().describe({key: shown(value) for key, value in result.items()})


def _settings(options: Mapping[str, Any]) -> Settings:
    strategy, questions, target = (options[k] for k in ("strategy", "questions", "target_recall"))
    if strategy == "learned" and (questions is not None or options["hybrid"]):
        raise UserError(
            "The learned strategy decides what to ask and when to stop, so it takes neither "
            "--questions nor --hybrid. Give --target-recall, or choose another --strategy."
        )
    if questions is not None and questions < 1:
        raise UserError("--questions must be at least 1.")
    if target is not None and not 0 < target <= 1:
        raise UserError("--target-recall must be above 0 and at most 1, such as 0.8.")
    if not 0 <= options["seed"] < 2**31:
        raise UserError(f"--seed must be from 0 to {2**31 - 1}.")
    if not 3 <= options["workers"] <= 1000:
        raise UserError("--workers must be from 3 to 1000.")
    if options["budget"] is not None and (options["live"] or not 0 < options["budget"] < 1e9):
        raise UserError(
            "--budget must be a positive number of slots, and does not work with --live."
        )
    return Settings(
        strategy=strategy,
        hybrid=options["hybrid"],
        random_seed=options["seed"],
        questions=questions,
        target_recall=target or Settings.target_recall,
    )
