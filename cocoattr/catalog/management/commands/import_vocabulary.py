from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog import imports, vocabulary


class Command(commands.Command):
    help = "Add attributes to a campaign, creating the campaign if it is new."

    def add_arguments(self, parser: CommandParser) -> None:
        given = parser.add_mutually_exclusive_group(required=True)
        given.add_argument(
            "file", nargs="?", metavar="FILE", help="a name a line, or CSV: name,type,definition"
        )
        given.add_argument("--starter", action="store_true", help="use the starter vocabulary")
        parser.add_argument("--campaign", required=True, metavar="NAME")

    def run(self, **options: Any) -> Mapping[str, Any]:
        campaign = imports.campaign_to_fill(options["campaign"])
        path = vocabulary.STARTER if options["starter"] else options["file"]
        return vocabulary.import_vocabulary(campaign, path)
