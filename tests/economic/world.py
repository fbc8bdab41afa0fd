"""A made-up table of correlated attributes, and simulated campaigns on it."""

from dataclasses import dataclass

import numpy as np

from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.simulator import Scenario
from cocoattr.base.label_tables import LabelTable
from cocoattr.crowd import sheets
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from cocoattr.simulation import live, team_crowd


def table(rows, attributes=12, categories=4):
    """Each object is of a hidden sort that sets its attributes, but for a few at random."""
    rng = np.random.default_rng(0)
    sorts = rng.random((categories, 3, attributes)) < 0.25
    category = np.arange(rows) % categories
    truth = sorts[category, rng.integers(0, 3, rows)] ^ (rng.random((rows, attributes)) < 0.03)
    return LabelTable(
        ids=[str(row) for row in range(rows)],
        categories=[f"thing {c}" for c in category],
        supercategories=[f"family {c % 2}" for c in category],
        attributes=[f"word {a}" for a in range(attributes)],
        shares=truth.astype(np.float32),
    )


def scenario(labels, seed, crowd="perfect", people=6):
    groups = np.array(labels.categories), np.array(labels.supercategories)
    return Scenario.build(labels.shares, *groups, seed, crowd, 0, people)


@dataclass
class World:
    campaign: object
    ids: np.ndarray
    team: list
    answer: team_crowd.Ticking
    truth: np.ndarray
    seed: int

    @classmethod
    def start(cls, seed=120, objects=200, people=6, attributes=12, campaign=None, **settings):
        """A running campaign whose seed is in. Its crowd is perfect, and gets hidden gold."""
        labels = table(seed + objects, attributes)
        setting = scenario(labels, seed, people=people)
        setting.crowd.gold = True
        settings = Settings(**{"strategy": "distance", "page_size": 20, **settings})
        made, ids, team = live.prepare(setting, settings, labels)
        lifecycle.configure(made, **(campaign or {}))
        lifecycle.start(made)
        return cls(
            made, ids, team, team_crowd.Ticking(setting.crowd, ids), labels.shares > 0.5, seed
        )

    def turn(self, team=None, answer=None):
        settle(self.campaign)
        return team_crowd.work(team or self.team, answer or self.answer)

    def run(self, team=None, answer=None):
        idle = 0
        while idle < 2:
            idle = 0 if self.turn(team, answer) else idle + 1
        self.campaign.refresh_from_db()
        return self

    @property
    def labels(self):
        return sheets.load(self.campaign, self.ids[self.seed :]).labels

    @property
    def recall(self):
        truth = self.truth[self.seed :]
        return (self.labels[:, : truth.shape[1]] == 1)[truth].mean()

    @property
    def pages(self):
        return self.campaign.assignments.filter(kind="economic").order_by("id")


def asked_twice(campaign):
    """How often a worker met a question again, on a grid or a page, for real or as gold."""
    met = [
        (assignment.worker_id, *question)
        for assignment in campaign.assignments.exclude(state="expired")
        for question in assignment.slots[["object", "attribute"]].tolist()
    ]
    return len(met) - len(set(met))
