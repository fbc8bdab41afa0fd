from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog import coco_import, imports, photos


class Command(commands.Command):
    help = "Add a COCO instance file's objects to a campaign, creating the campaign if it is new."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE")
        parser.add_argument("--campaign", required=True, metavar="NAME")
        parser.add_argument("--images", metavar="DIR", help="the folder with the photos")
        parser.add_argument("--categories", default="all", help="all (default), paper, or a,b")
        parser.add_argument(
            "--min-size", type=float, default=32, metavar="PX", help="keep areas over PX×PX (32)"
        )
        parser.add_argument("--split", default="", help="by default, taken from the file's name")

    def run(self, **options: Any) -> Mapping[str, Any]:
        with self.progress() as progress:
            return coco_import.import_coco(
                imports.campaign_to_fill(options["campaign"]),
                options["file"],
                progress=progress,
                **{key: options[key] for key in ("images", "categories", "min_size", "split")},
            )

    def describe(self, result: Mapping[str, Any]) -> str:
        skipped = ", ".join(
            f"{n:,} {why.replace('_', ' ')}" for why, n in result["skipped"].items()
        )
        added = f"Added {result['objects']:,} objects. Skipped: {skipped or 'none'}."
        return "\n".join([added, *photos.describe_photos(result)])
