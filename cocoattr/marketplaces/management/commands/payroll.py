from collections.abc import Mapping
from datetime import date
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands, tables
from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces import earnings


class Command(commands.Command):
    help = "Write each team member's hours and pay to a CSV file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--campaign", required=True)
        parser.add_argument("--out", required=True)
        for name, text in (("--since", "first day"), ("--until", "last day")):
            parser.add_argument(name, type=date.fromisoformat, metavar="YYYY-MM-DD", help=text)

    def run(self, **options: Any) -> Mapping[str, Any]:
        campaign = Campaign.objects.named(options["campaign"])
        rows = list(earnings.payroll_rows(campaign, options["since"], options["until"]))
        tables.write_table(options["out"], earnings.PAYROLL_HEADER, rows)
        return {"people": len(rows), "out": options["out"]}
