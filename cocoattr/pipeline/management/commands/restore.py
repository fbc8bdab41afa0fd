from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.pipeline import backups


class Command(commands.Command):
    help = "Load a backup into an empty installation, on either database."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file")

    def run(self, **options: Any) -> Mapping[str, Any]:
        with self.progress() as progress:
            return backups.restore(options["file"], progress)
