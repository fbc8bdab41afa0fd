from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog.categories import set_supercategories
from cocoattr.catalog.models import Campaign


class Command(commands.Command):
    help = "Put categories in a supercategory, so that the planner shares what it learns of them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("supercategory", metavar="SUPERCATEGORY")
        parser.add_argument("categories", nargs="+", metavar="CATEGORY")
        parser.add_argument("--campaign", required=True, metavar="NAME")

    def run(self, **options: Any) -> Mapping[str, Any]:
        groups = dict.fromkeys(options["categories"], options["supercategory"])
        return {"changed": set_supercategories(Campaign.objects.named(options["campaign"]), groups)}
