"""What labels cost under every strategy: the figures and plots of docs/results.md.

    python -m benchmarks.cost ../shared/data/labels [PART ...] [--plots docs/images]

Parts, all by default: headline, noisy, whole, targets, resplits, shuffle, live, curves, paper.
Every slot paid for counts against `learned`; the paper's strategies are charged only their answers.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import cost_plots
from cocoattr.algorithms import planners, whole_campaign
from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.simulator import Scenario, Simulation
from cocoattr.simulation.experiments import read_tables

SEEDS = (0, 1, 2)
TARGETS = (0.7, 0.8, 0.9)
SEED_ANSWER, SLOT = 0.0006, 0.00168  # Dollars.
OWN_CROWD = {"sun": "replay", "apascal": "perfect"}
COLUMNS = ("slots_per_object", "answers_per_object", "recall", "precision", "attribute_recall")


class Data:
    def __init__(self, folder, name):
        self.paths = [folder / f"{name}-{part}.csv" for part in ("seed", "test")]
        table, self.seed_rows = read_tables(*self.paths)
        self.name, self.attributes = name, table.attributes
        self.columns = table.shares, np.array(table.categories), np.array(table.supercategories)
        self.truth = table.shares[self.seed_rows :]
        self.planner = cache(self._planner)

    def scenario(self, crowd, seed):
        return Scenario.build(*self.columns, self.seed_rows, crowd, seed)

    def _planner(self, crowd, seed, strategy, hybrid):
        settings = Settings(strategy, hybrid, random_seed=seed)
        return planners.fit(self.scenario(crowd, seed).seed, settings)

    def start(self, crowd, settings):
        planner = self.planner(crowd, settings.random_seed, settings.strategy, settings.hybrid)
        return Simulation(self.scenario(crowd, settings.random_seed), settings, planner)

    def simulate(self, crowd, seed, strategy="learned", **options):
        """The same figures as the `simulate` command gives."""
        settings = Settings(strategy, random_seed=seed, **options)
        return self.start(crowd, settings).run(settings).figures(self.truth)


def show(title, runs, keys=(*COLUMNS, "estimated_recall", "rounds")):
    """Each figure's mean over the runs, and its range."""
    print(title)
    for key in keys:
        values = [run[key] for run in runs]
        print(f"    {key:20} {np.mean(values):9.4f}  ({min(values):.4f} to {max(values):.4f})")
    sys.stdout.flush()


def headline(sets, options):
    sun = sets["sun"]
    show("SUN, replay, learned", [sun.simulate("replay", seed) for seed in SEEDS])
    for strategy, questions in (("distance", 20), ("category", 16)):
        run = sun.simulate("replay", 0, strategy, questions=questions)
        show(f"SUN, replay, {strategy}, {questions} questions", [run])
    show("SUN, replay, learned, pages of one", [sun.simulate("replay", 0, page_size=1)])


def noisy(sets, options):
    for name, data in sets.items():
        paper = [data.simulate("noisy", seed, "distance", questions=20) for seed in SEEDS]
        show(f"{name}, noisy, distance, 20 questions", paper)
        for precision in (None, 0.97):
            aims = [
                {"target_recall": run["recall"], "target_precision": precision} for run in paper
            ]
            ours = [data.simulate("noisy", seed, **aims[seed]) for seed in SEEDS]
            show(f"{name}, noisy, learned at that recall, precision {precision or 'default'}", ours)


def whole(sets, options):
    columns = sets["apascal"].columns
    objects = len(columns[0])

    def campaign(settings, seed_size=None):
        run = whole_campaign.run(*columns, "noisy", settings, SEED_ANSWER / SLOT, seed_size)
        slots = run.economic.slots
        if settings.questions:
            slots = 3 * settings.questions * (objects - run.seed_objects)
        precision, recall = run.quality["precision"], run.quality["recall"]
        return {
            "dollars": SEED_ANSWER * run.seed_answers + SLOT * slots,
            "seed_objects": run.seed_objects,
            "f1": 2 * precision * recall / (precision + recall),
            **run.quality,
        }

    paper = [
        campaign(Settings("distance", random_seed=s, questions=20), objects // 10) for s in SEEDS
    ]
    show("aPascal pooled, noisy, a 10% seed and distance", paper, paper[0])
    ours = [campaign(Settings(random_seed=s, target_recall=paper[s]["recall"])) for s in SEEDS]
    show("aPascal pooled, noisy, a grown seed and learned at that recall", ours, ours[0])


def targets(sets, options):
    keys = ("slots_per_object", "recall", "estimated_recall", "precision", "attribute_recall")
    for name, data in sets.items():
        for target in TARGETS:
            runs = [data.simulate(OWN_CROWD[name], seed, target_recall=target) for seed in SEEDS]
            show(f"{name}, {OWN_CROWD[name]}, target {target}", runs, keys)


def resplit(data, split, seed_rows):
    """Fresh rows for seed and test. One campaign raises its target from 0.7 to 0.9."""
    rows = np.random.default_rng(split).permutation(len(data.columns[0]))[: seed_rows + 1000]
    columns = [column[rows] for column in data.columns]
    scenario = Scenario.build(*columns, seed_rows, OWN_CROWD[data.name], split)
    simulation, results = Simulation(scenario, Settings(random_seed=split)), []
    for target in TARGETS:
        outcome = simulation.run(Settings(random_seed=split, target_recall=target))
        recall = outcome.figures(columns[0][seed_rows:])["recall"]
        low, high = outcome.estimate.interval
        covered = low <= recall <= high
        results.append({"recall": recall, "half_width": (high - low) / 2, "covered": covered})
    return results


def resplits(sets, options):
    for name, data in sets.items():
        results = [resplit(data, split, options.seed_rows) for split in range(options.resplits)]
        for target, runs in zip(TARGETS, zip(*results, strict=True), strict=True):
            show(f"{name}, target {target}, {len(runs)} re-splits", runs, runs[0])


def shuffle(sets, options):
    sun = sets["sun"]
    shuffled = np.random.default_rng(0).permutation(sun.truth)
    for title, truth in (("as they are", sun.truth), ("shuffled", shuffled)):
        shares = np.concatenate([sun.columns[0][: sun.seed_rows], truth])
        for settings in (Settings(), Settings("population", hybrid=True, questions=9)):
            scenario = Scenario.build(shares, *sun.columns[1:], sun.seed_rows, "replay")
            planner = sun.planner("replay", 0, settings.strategy, settings.hybrid)
            budget = None if settings.questions else 27 * len(truth)
            run = Simulation(scenario, settings, planner).run(settings, budget).figures(truth)
            strategy = "the 9 most popular" if settings.questions else "learned"
            show(f"SUN rows {title}, {strategy}", [run], (*COLUMNS, "estimated_recall"))


def live(sets, options):
    sun = sets["sun"]
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "cocoattr", "simulate", *sun.paths, "--crowd", "replay"]
        environment = {**os.environ, "COCOATTR_HOME": home}
        output = subprocess.check_output([*command, "--live", "--json"], env=environment)
    show("SUN, replay, learned, live", [json.loads(output)])
    show("SUN, replay, learned, in memory", [sun.simulate("replay", 0)])


def curves(sets, options):
    cost_plots.cost_against_recall(sets, OWN_CROWD, options.plots / "cost-recall.png")


def paper(sets, options):
    cost_plots.paper_figures(sets, options.plots)


PARTS = {
    f.__name__: f for f in (headline, noisy, whole, targets, resplits, shuffle, live, curves, paper)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="the folder of sun-*.csv and apascal-*.csv")
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--plots", type=Path, default=Path("docs/images"))
    parser.add_argument("--resplits", type=int, default=60)
    parser.add_argument("--seed-rows", type=int, default=3200, help="in each re-split")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    options.plots.mkdir(parents=True, exist_ok=True)
    sets = {name: Data(options.labels, name) for name in OWN_CROWD}
    for part in options.parts:
        PARTS[part](sets, options)
