from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog.models import Campaign
from cocoattr.recognition import features


class Command(commands.Command):
    help = "Use feature vectors that were computed elsewhere for training and search."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help=".npz with id (annotation ids) and features")
        parser.add_argument("--campaign", required=True)

    def run(self, **options: Any) -> dict[str, int]:
        return features.import_features(
            Campaign.objects.named(options["campaign"]), options["file"]
        )
