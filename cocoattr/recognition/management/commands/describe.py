from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog.models import Campaign
from cocoattr.recognition import descriptions


class Command(commands.Command):
    help = "Describe an object in a new photo with a campaign's classifiers."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("photo", type=Path)
        parser.add_argument("--campaign", required=True)
        parser.add_argument("--box", default="", help="x,y,width,height (default: the whole photo)")
        parser.add_argument("--category", default="", help="what it is (default: predicted)")

    def run(self, **options: Any) -> dict[str, Any]:
        campaign = Campaign.objects.named(options["campaign"])
        box = descriptions.parse_box(options["box"])
        return descriptions.describe(campaign, options["photo"], box, options["category"])

    def describe(self, result: Mapping[str, Any]) -> str:
        return str(result["description"])
