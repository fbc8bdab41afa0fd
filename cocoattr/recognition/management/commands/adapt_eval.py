from collections.abc import Mapping
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.algorithms.adaptation.report import METHODS, evaluate
from cocoattr.base import commands
from cocoattr.recognition.rating_files import CROWD, THRESHOLD, read_study


class Command(commands.Command):
    help = "Compare generic and personal attribute models on people's own ratings."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ratings", type=Path, help="CSV with rater, image and rating columns")
        parser.add_argument("features", type=Path, help=".npz with image and features arrays")
        parser.add_argument("--labels", type=int, default=10, help="labels that each user gives")
        parser.add_argument("--crowd", type=int, default=CROWD, help="raters who are the crowd")
        parser.add_argument("--threshold", type=float, default=THRESHOLD, help="least yes rating")
        parser.add_argument("--votes", type=int, help="keep this many crowd votes a question")
        parser.add_argument("--search", action="store_true", help="also let the users search")
        parser.add_argument("--seed", type=int, default=0)

    def run(self, **options: Any) -> dict[str, Any]:
        study = read_study(*(options[key] for key in ("ratings", "features", "crowd", "threshold")))
        with self.progress() as progress:
            chosen = {key: options[key] for key in ("labels", "votes", "search", "seed")}
            return evaluate(study, **chosen, progress=progress)

    def describe(self, result: Mapping[str, Any]) -> str:
        lines = [
            f"Mean accuracy over {result['users']} users who give {result['labels']} labels each",
            f"{'':16}{'yes/no':>8}{'pairs':>8}",
        ]
        for method in METHODS:
            pairs = f"{result['pairs'][method]:8.3f}" if result["pairs"] else f"{'-':>8}"
            lines.append(f"{method:16}{result[method]:8.3f}{pairs}")
        if ranks := dict(result.get("search", {})):
            lines.append(f"\nMean rank of the target among {ranks.pop('images')} images")
            lines += [f"{name:16}{rank:8.1f}" for name, rank in ranks.items()]
        return "\n".join(lines)
