from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.recognition import comparisons


class Command(commands.Command):
    help = 'Ask the crowd "which is more X?" about pairs of objects, to train a ranker.'

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("attribute")
        parser.add_argument("--campaign", required=True)
        parser.add_argument("--pairs", type=int, default=comparisons.PAIRS)

    def run(self, **options: Any) -> dict[str, int]:
        campaign, name = Campaign.objects.named(options["campaign"]), options["attribute"]
        attribute = campaign.attributes.filter(name__iexact=name).order_by("retired").first()
        if attribute is None:
            raise UserError(f'The campaign {campaign} has no attribute named "{name}".')
        return comparisons.request(attribute, options["pairs"])
