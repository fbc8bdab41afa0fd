"""A whole campaign on drawn scenes, done by a simulated crowd."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
from django.conf import settings

from cocoattr.algorithms import scoring
from cocoattr.algorithms.crowds import NoisyCrowd
from cocoattr.algorithms.votes import Array
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress
from cocoattr.catalog import coco_import, vocabulary
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, kinds, sheets
from cocoattr.crowd.models import Assignment, Gold, Sitting
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import forecast, lifecycle, snapshots
from cocoattr.recognition import training
from cocoattr.simulation import market_crowd, scenes, team_crowd
from cocoattr.simulation.sandbox.server import Sandbox
from discovery import curation
from exhaustive import gold_grids

OBJECTS = 2000
NAMES = [f"Robot {number}" for number in range(1, 21)]
# Drawings are plainer than photos: fewer false alarms and misses than the noisy crowd's.
EASIER = np.array([-1.5, 1.3])
STALLED_SECONDS = 120


@dataclass
class Labeller:
    """Answers every kind of page, as people who can see the scenes would."""

    objects: Array  # Object ids, in the order of `truth`'s rows.
    truth: Array
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.row = {pk: row for row, pk in enumerate(self.objects.tolist())}
        crowd = NoisyCrowd(self.truth.astype(float), self.rng, len(NAMES))
        crowd.log_odds += EASIER
        self.ticking = team_crowd.Ticking(crowd, self.objects)

    def __call__(self, sitting: Sitting, assignment: Assignment) -> tuple[kinds.Form, float]:
        if assignment.kind != "discovery":
            return self.ticking(sitting, assignment)
        left, right = (self.truth[self.row[pk]] for pk in assignment.hit.payload["objects"])
        words = np.array(list(scenes.ATTRIBUTES))
        form = {"left": [", ".join(words[left > right])], "right": [", ".join(words[right > left])]}
        return {**form, "alike": ["on"]}, self.ticking.seconds(assignment)

    def answers(self, slots: Array) -> Array:
        rows = [self.row[pk] for pk in slots["object"].tolist()]
        return self.truth[rows, slots["attribute"]].astype(np.int8)


def run(
    researcher: Any, objects: int, marketplace: str, sandbox: Sandbox | None, progress: Progress
) -> tuple[Campaign, dict[str, Any]]:
    """Take a new campaign through all three stages. Returns it, and how good its labels are."""
    taken = set(Campaign.objects.values_list("name", flat=True))
    name = next(n for i in count(1) if (n := "demo" if i == 1 else f"demo {i}") not in taken)
    budget = Decimal(max(objects, 500))
    campaign = lifecycle.create(
        name, researcher, simulated=True, random_seed=0, marketplace=marketplace, budget=budget
    )
    labeller = _import_scenes(campaign, objects, progress)
    lifecycle.launch(campaign, researcher)
    team = [] if sandbox else team_crowd.hire(campaign, NAMES)

    def work_until(finished: Callable[[], bool], share: float) -> None:
        last_page = time.monotonic()
        while True:
            settle(campaign)
            campaign.refresh_from_db()
            if finished():
                return
            progress(share, f"The crowd works on the {campaign.stage} stage")
            if (
                market_crowd.work(sandbox, campaign, NAMES, labeller)
                if sandbox
                else team_crowd.work(team, labeller)
            ):
                last_page = time.monotonic()
            elif time.monotonic() - last_page > STALLED_SECONDS:
                raise UserError(f'"{campaign}" has stalled. Its dashboard says why.')

    work_until(lambda: not hits.unfinished(campaign), 0.3)
    _curate(campaign, researcher)
    for pool in Gold.Pool.values:
        grid = gold_grids.propose(campaign, pool)
        gold_grids.save(campaign, grid, labeller.answers(grid.slots), researcher)
    lifecycle.finish_discovery(campaign, researcher)
    work_until(lambda: campaign.stage != Campaign.Stage.EXHAUSTIVE, 0.4)
    work_until(lambda: campaign.stage == Campaign.Stage.DONE, 0.6)

    progress(0.9, "Training classifiers for search")
    training.train(campaign, feature_kind="simple")
    progress(0.95, "Pricing the other strategies")
    with suppress(forecast.TooLittleSeed):
        forecast.simulate(campaign)
    snapshots.refresh(campaign)
    return campaign, _figures(campaign, labeller)


def _import_scenes(campaign: Campaign, objects: int, progress: Progress) -> Labeller:
    folder = settings.COCOATTR_HOME / "files" / f"scenes-{campaign.pk}"
    drawn = scenes.draw(folder, objects, progress=lambda share, note: progress(share / 5, note))
    progress(0.2, "Importing the scenes")
    for path in drawn.files:
        coco_import.import_coco(campaign, path, images=folder)
    ids = dict(campaign.instances.values_list("annotation_id", "id"))
    ordered = np.array([ids[str(row + 1)] for row in range(objects)])
    return Labeller(ordered, drawn.truth, np.random.default_rng(0))


def _curate(campaign: Campaign, researcher: Any) -> None:
    """As a researcher would: accept the crowd's words, add what it overlooked, and define them."""
    entries = [vocabulary.Entry(name, *about) for name, about in scenes.ATTRIBUTES.items()]
    vocabulary.add_attributes(campaign, entries)
    for candidate in campaign.candidates.filter(word__in=list(scenes.ATTRIBUTES)):
        curation.merge(campaign, [candidate.pk], into=candidate.word, user=researcher)


def _figures(campaign: Campaign, labeller: Labeller) -> dict[str, Any]:
    batch = sheets.load(campaign, labeller.objects)
    quality = scoring.quality(batch.labels[batch.rows(labeller.objects)], labeller.truth)
    economic = campaign.assignments.filter(kind="economic", state=Assignment.State.COUNTED).count()
    return {
        "campaign": campaign.name,
        "simulated": True,
        "objects": len(batch),
        "attributes": len(scenes.ATTRIBUTES),
        "seed_objects": int(batch.seed.sum()),
        "slots_per_object": round(economic * campaign.page_size / max((~batch.seed).sum(), 1), 1),
        "precision": round(quality["precision"] or 0, 3),
        "recall": round(quality["recall"] or 0, 3),
    }
