from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import counting


class Command(commands.Command):
    help = "Work out a campaign's votes and labels again from its assignments, and compare."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--campaign", required=True)
        parser.add_argument("--repair", action="store_true", help="store the result")

    def run(self, **options: Any) -> Mapping[str, Any]:
        campaign = Campaign.objects.named(options["campaign"])
        with self.progress() as progress:
            wrong = counting.rebuild(campaign, repair=options["repair"], progress=progress)
        return {"objects_repaired" if options["repair"] else "objects_that_differ": wrong}
