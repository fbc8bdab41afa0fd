from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog import photos
from cocoattr.catalog.models import Campaign


class Command(commands.Command):
    help = "Find a campaign's waiting, missing or moved photos in a folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", metavar="DIR")
        parser.add_argument("--campaign", required=True, metavar="NAME")
        parser.add_argument("--source", default="", help="only this imported file's photos")

    def run(self, **options: Any) -> Mapping[str, Any]:
        campaign = Campaign.objects.named(options["campaign"])
        with self.progress() as progress:
            return photos.attach_photos(campaign, options["folder"], options["source"], progress)

    def describe(self, result: Mapping[str, Any]) -> str:
        attached = f"Attached {result['attached']:,} photos."
        return "\n".join([attached, *photos.describe_photos(result)])
