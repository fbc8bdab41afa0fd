"""The stored estimate of recall, for the dashboard and for exports."""

import math
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
from django.utils import timezone

from cocoattr.algorithms.planning import Estimate, Scores
from cocoattr.algorithms.votes import YES
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, sheets
from economic import blocks, spending
from economic.models import Plan
from economic.rules import Rules

# Per-attribute figures read every sheet, so they are renewed only this often until the end.
EVERY = timedelta(minutes=2)


@dataclass(frozen=True)
class Recall:
    """Estimated recall, with a 95% interval."""

    recall: float
    low: float
    high: float


@dataclass(frozen=True)
class Report(Recall):
    precision: float
    # Completes "Recall is the share found of ...".
    reference: str
    # How many objects it is about, and how many more a short budget left out.
    objects: int
    left_out: int = 0
    # By attribute column. One with too few positives to tell is missing.
    attributes: dict[int, Recall] = field(default_factory=dict)

    @property
    def sentence(self) -> str:
        rest = f" {self.left_out:,} more objects were left out." if self.left_out else ""
        return (
            f"Estimated recall is {self.recall:.1%} (95% interval {self.low:.1%} to "
            f"{self.high:.1%}) on the {self.objects:,} objects outside the seed. It is the share "
            f"found of {self.reference}.{rest}"
        )


def report(campaign: Campaign) -> Report | None:
    """The latest estimate. None before the first round, and where everything is asked."""
    plan = Plan.objects.filter(campaign=campaign).first()
    if not plan or not plan.estimate or campaign.strategy == Campaign.Strategy.EXHAUSTIVE:
        return None
    covered = min(plan.covered or plan.objects_in_all, plan.objects_in_all)
    each = plan.attribute_estimates if campaign.strategy == Campaign.Strategy.LEARNED else {}
    return Report(
        **plan.estimate,
        objects=covered,
        left_out=plan.objects_in_all - covered,
        attributes={int(column): Recall(*row) for column, row in each.items()},
    )


def overall(estimate: Estimate | None) -> dict[str, Any] | None:
    if estimate is None or not all(map(math.isfinite, (estimate.recall, *estimate.interval))):
        return None
    low, high = map(float, estimate.interval)
    figures = {"recall": float(estimate.recall), "precision": float(estimate.precision)}
    return {**figures, "low": low, "high": high, "reference": estimate.reference}


def due(plan: Plan, rules: Rules) -> bool:
    """Only the learned strategy has figures per attribute."""
    stale = not plan.estimated or plan.estimated < timezone.now() - EVERY
    return rules.learned and bool(plan.finished or (stale and plan.round > 1))


def per_attribute(campaign: Campaign, scorer: blocks.Scorer) -> None:
    plan, contents = Plan.of(campaign), blocks.read(campaign, scorer)
    among = campaign.sheets.filter(seed=False, object__in=hits.askable(campaign).values("id"))
    rows = list(among.order_by("pk").values_list("pk", "labels", "probabilities"))
    if not rows or contents is None:
        return
    ids = np.array([row[0] for row in rows])
    rows = [rows[i] for i in np.sort(spending.in_turn(campaign, ids)[: plan.covered]).tolist()]
    covered, packed_labels, packed_chances = zip(*rows, strict=True)
    labels = sheets.unpack_grid(packed_labels, scorer.rules.columns)
    stored = sheets.unpack_grid(packed_chances, scorer.rules.columns, np.uint8)
    # A question with a vote that has not been scored yet counts as its label.
    stored = np.where(stored == sheets.NOTHING, (labels == YES) * np.uint8(sheets.FULL), stored)
    records = contents.records[np.isin(contents.records["id"], covered)]
    scores = Scores(labels, stored / np.float32(sheets.FULL), records)
    found = scorer.planner.estimate(scores, scorer.rules.settings, plan.state)
    figures = {}
    if found and found.attribute_recall is not None and found.attribute_interval is not None:
        table = np.column_stack([found.attribute_recall, found.attribute_interval])
        known = np.isfinite(table).all(axis=1) & scorer.rules.settings.active(len(table))
        figures = {str(column): table[column].tolist() for column in np.flatnonzero(known)}
    Plan.objects.filter(pk=plan.pk).update(attribute_estimates=figures, estimated=timezone.now())
