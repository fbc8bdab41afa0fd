from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.algorithms.classifiers import UNASKED_POLICIES
from cocoattr.base import commands
from cocoattr.base.errors import UserError
from cocoattr.base.files import replacing
from cocoattr.catalog.models import Campaign
from cocoattr.recognition import reports, training
from cocoattr.recognition.models import FeatureSet, Recogniser


class Command(commands.Command):
    help = "Train attribute classifiers and search models on a campaign's labels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--campaign", required=True)
        parser.add_argument("--method", choices=Recogniser.Method.values, default="head")
        parser.add_argument(
            "--features",
            choices=FeatureSet.Kind.values,
            help="default: imported ones, else those used last, else the backbone's",
        )
        parser.add_argument(
            "--unasked", choices=UNASKED_POLICIES, help="what an unasked question counts as"
        )
        parser.add_argument("--epochs", type=int, default=training.EPOCHS, help="of fine-tuning")
        parser.add_argument(
            "--compare", action="store_true", help="also compare economic with exhaustive labels"
        )
        parser.add_argument("--plot", type=Path, help="draw AP against chance: .png, .svg or .pdf")

    def run(self, **options: Any) -> dict[str, Any]:
        campaign, plot = Campaign.objects.named(options["campaign"]), options["plot"]
        if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise UserError("The name after --plot must end in .png, .svg or .pdf.")
        chosen = {key: options[key] for key in ("method", "unasked", "epochs", "compare")}
        with self.progress() as progress:
            report = training.train(
                campaign, feature_kind=options["features"], **chosen, progress=progress
            )
        if plot:
            with replacing(plot) as file:
                file.write(reports.chart(report, plot.suffix[1:].lower()))
        return report

    def describe(self, result: Mapping[str, Any]) -> str:
        lines = [f"{'attribute':30}{'AP':>7}{'chance':>8}"]
        for entry in result["attributes"]:
            lines.append(f"{entry['name']:30}{_ap(entry['ap']):>7}{_ap(entry['chance']):>8}")
        lines += [
            f"{'mean':30}{_ap(result['mean_ap']):>7}{_ap(result['mean_chance']):>8}",
            f"\nTrained on {result['train_objects']:,} objects and tested on "
            f"{result['test_objects']:,} ({result['split']}), with {result['features']}.",
        ]
        for run in result.get("comparison", ()):
            lines.append(
                f"{run['labels']} labels, unasked as {run['unasked']}, {run['train_objects']:,} "
                f"objects: mean AP {_ap(run['mean_ap'])}, {_ap(run['seed_mean_ap'])} on the seed"
            )
        return "\n".join(lines + ["The labels come from a simulated crowd."] * result["simulated"])


def _ap(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
