from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import exports


class Command(commands.Command):
    help = "Write a campaign's labels or votes to a file, with a dataset card beside it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--campaign", required=True, metavar="NAME")
        parser.add_argument("--format", required=True, choices=exports.FORMATS)
        parser.add_argument("--out", required=True, metavar="PATH")

    def run(self, **options: Any) -> Mapping[str, Any] | None:
        campaign = Campaign.objects.named(options["campaign"])
        with self.progress() as progress:
            result = exports.export(campaign, options["format"], options["out"], progress)
        # Without a card the export went to a pipe, which may be standard output itself.
        return result if result["card"] or options["json"] else None

    def describe(self, result: Mapping[str, Any]) -> str:
        text = "Wrote {objects:,} objects by {attributes:,} attributes to {file}, and {card}."
        if result["left_out"]:
            text += "\nLeft out {left_out:,} objects that have no image: a csv export has them."
        return text.format(**result)
