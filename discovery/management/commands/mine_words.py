from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog.models import Campaign
from discovery import mining


class Command(commands.Command):
    help = "Find candidate attributes: adjectives and verbs near the campaign's category names."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", help="a text file, or COCO captions")
        parser.add_argument("--campaign", required=True, metavar="NAME")

    def run(self, **options: Any) -> Mapping[str, Any]:
        campaign = Campaign.objects.named(options["campaign"])
        with self.progress() as progress:
            return mining.mine(campaign, options["file"], progress=progress)

    def describe(self, result: Mapping[str, Any]) -> str:
        top = ", ".join(f"{word} ({count:,})" for word, count in result["top"].items())
        return f"Found {result['words']:,} words, {result['new']:,} of them new.\n{top}".strip()
