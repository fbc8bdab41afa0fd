from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog import imports
from cocoattr.crowd import label_import, released_files

_KINDS = {"decided": "decided labels", "thirds": "three votes a cell", "shares": "shares of yes"}


class Command(commands.Command):
    help = "Take a label table as a campaign's seed, creating the campaign if it is new."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("table", metavar="TABLE", help="CSV, or a COCO Attributes .pkl file")
        parser.add_argument("--campaign", required=True, metavar="NAME")
        parser.add_argument(
            "--stand-alone",
            action="store_true",
            help="the table's ids have nothing to do with the campaign's annotation ids",
        )

    def run(self, **options: Any) -> Mapping[str, Any]:
        campaign, path = imports.campaign_to_fill(options["campaign"]), options["table"]
        alone = options["stand_alone"]
        with self.progress() as progress:
            if not released_files.is_pickle(path):
                return label_import.import_labels(
                    campaign, path, stand_alone=alone, progress=progress
                )
            progress(0, "Reading the pickle")
            table, types = released_files.read_released(path)
            return label_import.import_table(
                campaign, table, path, types=types, by_source=alone, progress=progress
            )

    def describe(self, result: Mapping[str, Any]) -> str:
        lines = [
            "Imported {objects:,} objects by {attributes:,} attributes, as {read_as}.",
            "{joined:,} joined the campaign's objects and {without_photo:,} stand alone. "
            "{seed:,} are labelled fully enough to be seed.",
        ]
        if result["left_out"]:
            lines.append("Left out {left_out:,} rows whose annotations the campaign lacks.")
        if result["ignored_columns"]:
            lines.append("Left out columns that hold text: {ignored_columns}.")
        return "\n".join(lines).format(**result, read_as=_KINDS[result["kind"]])
