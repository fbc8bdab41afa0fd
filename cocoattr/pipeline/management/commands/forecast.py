from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands, home
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import forecast, forecast_plot
from cocoattr.pipeline.forecast_costs import Prices, papers_costs

SIZES = ("objects", "attributes", "seed_objects", "questions", "target_recall", "votes", "wage")


class Command(commands.Command):
    help = "Forecast the cost, hours and recall of exhaustive labelling, the ELA and learned."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--campaign", help="simulated on its seed, if it has one")
        parser.add_argument("--plot", type=Path, help="draw it to this .png, .svg or .pdf file")
        parser.add_argument("--paper-prices", action="store_true", help="pay as the paper did")
        parser.add_argument("--paper", action="store_true", help="work out the paper's own costs")
        sizes = parser.add_argument_group("without a campaign")
        sizes.add_argument("--objects", type=int)
        sizes.add_argument("--attributes", type=int)
        sizes.add_argument("--seed-objects", type=int, help="default: a tenth of the objects")
        sizes.add_argument("--questions", type=int, help="per object, for the ELA")
        sizes.add_argument("--target-recall", type=float, help="default: 0.8")
        sizes.add_argument("--votes", type=int, help="default: 3")
        sizes.add_argument("--wage", type=float, help="dollars an hour, without fees; default: 12")

    def run(self, **options: Any) -> Mapping[str, Any]:
        if options["paper"]:
            return {"paper": papers_costs()}
        if options["plot"]:
            forecast_plot.format_of(options["plot"])
        sizes = {name: options[name] for name in SIZES if options[name] is not None}
        if options["campaign"] is None:
            result, target = _from_sizes(options["paper_prices"], **sizes)
        elif sizes:
            option = next(iter(sizes)).replace("_", "-")
            raise UserError(f"A campaign has its own settings. Leave out --{option} or --campaign.")
        else:
            home.prepare()
            campaign = Campaign.objects.named(options["campaign"])
            with self.progress() as progress, suppress(forecast.TooLittleSeed):
                forecast.simulate(campaign, progress)
            prices = Prices.papers(campaign.votes_needed) if options["paper_prices"] else None
            result, target = forecast.latest(campaign, prices), campaign.target_recall
        if options["plot"]:
            forecast_plot.draw(result, target, options["plot"])
        return asdict(result)

    def describe(self, result: Mapping[str, Any]) -> str:
        if "paper" in result:
            return "\n".join(f"{f'${cost:,}':>9}  {what}" for what, cost in result["paper"].items())
        lines = [
            f"{result['objects']:,} objects, {result['attributes']} attributes, "
            f"a seed of {result['seed_objects']:,}",
            f"{'':16}{'Answers':>14}{'Hours':>11}{result['currency']:>14}{'Recall':>8}",
        ]
        for row in result["rows"]:
            recall = "–" if row["recall"] is None else f"{row['recall']:.2f}"
            figures = f"{row['answers']:>14,}{row['hours']:>11,.1f}{row['cost']:>14,}{recall:>8}"
            lines.append(f"{row['label']:16}{figures}")
        return "\n".join([*lines, *filter(None, (result["note"], result["advice"]))])


def _from_sizes(
    paper_prices: bool,
    objects: int = 0,
    attributes: int = 0,
    seed_objects: int | None = None,
    questions: int | None = None,
    target_recall: float = 0.8,
    votes: int = 3,
    wage: float = 12,
) -> tuple[forecast.Forecast, float]:
    if not (objects and attributes):
        raise UserError("Give --campaign NAME, or --objects and --attributes, or --paper.")
    seed = -(-objects // 10) if seed_objects is None else seed_objects
    limits = {
        "objects": (objects, 1, 10**9),
        "attributes": (attributes, 1, 10**5),
        "seed-objects": (seed, 0, objects),
        "questions": (1 if questions is None else questions, 1, attributes),
        "target-recall": (target_recall, 0.3, 0.99),
        "votes": (votes, 1, 9),
        "wage": (wage, 0.01, 10**6),
    }
    for option, (value, low, high) in limits.items():
        if not low <= value <= high:
            raise UserError(f"--{option} must be between {low:,} and {high:,}.")
    prices = Prices.papers(votes) if paper_prices else Prices.at_wage(wage, votes)
    scale = forecast.Scale(objects, attributes, seed, target_recall, questions)
    return forecast.compare(scale, prices), target_recall
