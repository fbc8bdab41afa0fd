from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces import cycle


class Command(commands.Command):
    help = "Close all places on offer, even if the server is down. People at work can finish."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--campaign", help="default: every campaign on MTurk or Prolific")

    def run(self, **options: Any) -> Mapping[str, Any]:
        campaigns = list(Campaign.objects.filter(recruitment__url__gt=""))
        if options["campaign"]:
            campaigns = [Campaign.objects.named(options["campaign"])]
        if problems := cycle.stop_now(campaigns):
            raise UserError(
                f"No more places will be opened, but some may still be on offer: {problems[0]} "
                "Run this again, or close them on the marketplace's own site."
            )
        return {"stopped": [campaign.name for campaign in campaigns]}
