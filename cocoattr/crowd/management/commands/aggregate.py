from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.crowd.vote_files import METHODS, aggregate_file


class Command(commands.Command):
    help = "Turn a CSV of item,worker,label votes into item,label,probability."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("votes", type=Path, help="CSV with item, worker and label columns")
        parser.add_argument("--out", type=Path, required=True, help="where to write the labels")
        parser.add_argument("--method", choices=METHODS, default="model")
        parser.add_argument("--gold", type=Path, help="CSV of item,truth for answers you trust")
        parser.add_argument("--workers", type=Path, help="also write each worker's error rates")

    def run(self, **options: Any) -> dict[str, int]:
        return aggregate_file(
            options["votes"], options["out"], options["method"], options["gold"], options["workers"]
        )
