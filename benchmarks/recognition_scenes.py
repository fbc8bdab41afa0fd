"""Classifiers and search on the demo's drawn scenes, with a simulated crowd and searchers.

python benchmarks/recognition_scenes.py [OBJECTS]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from cocoattr.algorithms import classifiers
from cocoattr.algorithms.adaptation.crowd_prior import fit_prior
from cocoattr.algorithms.adaptation.judgements import ALONE, Judgements, Space
from cocoattr.algorithms.adaptation.search_evaluation import target_ranks
from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.simulator import Scenario, Simulation
from cocoattr.algorithms.votes import majority
from cocoattr.recognition import simple_features
from cocoattr.simulation import scenes

SEED_SHARE = 0.15
# What each searcher may mean by three vague words: their own mix of these true attributes.
WORDS = {
    "warm": ["red", "yellow", "brown", "pink", "lit up"],
    "cheerful": ["yellow", "pink", "red", "happy", "sprinkled"],
    "patterned": ["spotted", "striped", "muddy", "sprinkled", "shiny"],
}


def draw(objects):
    """Features, true attributes, category, image and a training mask, one row per object."""
    with tempfile.TemporaryDirectory() as folder:
        drawn, table = scenes.draw(Path(folder), objects), []
        for split, path in enumerate(drawn.files):
            coco = json.loads(path.read_text())
            names = {image["id"]: image["file_name"] for image in coco["images"]}
            for one in coco["annotations"]:
                x, y, width, height = one["bbox"]
                with Image.open(drawn.folder / names[one["image_id"]]) as photo:
                    vector = simple_features.extract([photo.crop((x, y, x + width, y + height))])
                row = (vector[0], drawn.truth[one["id"] - 1], one["category_id"], one["image_id"])
                table.append((*row, split == 0))
    return map(np.array, zip(*table, strict=True))


def label_gap(features, truth, category, image, training, run):
    """Mean AP against the truth, after training on the same objects labelled in each way."""
    rng, count = np.random.default_rng(run), int(training.sum())
    rows, seed = Space.fit(features[training]).rows(features), int(SEED_SHARE * count)
    family = np.array(list(scenes.CATEGORIES.values()))[category[training]]
    scenario = Scenario.build(truth[training] * 1.0, category[training], family, seed, "noisy", run)
    settings = Settings(random_seed=run)
    simulation = Simulation(scenario, settings)
    simulation.run(settings)
    scores = simulation.planner.score(
        simulation.objects, scenario.fitting(settings), simulation.workforce.gold
    )
    labels = np.vstack([scenario.seed.majority(3), scores.labels])
    probabilities = np.vstack([labels[:seed], scores.probabilities])
    everything = scenario.crowd.label_exhaustively(np.arange(count))
    targets = {"exhaustive": majority(*everything.counts(*labels.shape)).astype(np.float32)}
    for unasked in classifiers.UNASKED_POLICIES:
        targets[unasked] = classifiers.targets(labels, probabilities, unasked)

    def mean_ap(scores):
        return np.nanmean(classifiers.average_precisions(scores, truth[~training]))

    results = {"chance": truth[~training].mean()}
    for name, wanted in targets.items():
        weights = classifiers.fit_head(rows, np.flatnonzero(training), wanted, image, rng)
        results[f"head, {name}"] = mean_ap(rows[~training] @ weights)
    power = classifiers.power_rows(features, classifiers.sample_dimensions(features.shape[1], rng))
    for name in ("exhaustive", "no"):
        weights = classifiers.fit_svms(power[training], targets[name])
        results[f"svm, {name}"] = mean_ap(power[~training] @ weights)
    return results


def searches(features, truth, training, rng, people=60, searchers=30):
    """Ranks in three-attribute searches. The crowd gives three votes an object and word."""
    rows, names = Space.fit(features[training]).rows(features), list(scenes.ATTRIBUTES)
    cues = np.array([[truth[:, names.index(name)] for name in mix] for mix in WORDS.values()])
    # A person weighs a cue alike in every word that has it, so warm and cheerful go together.
    taste = rng.lognormal(0, 0.7, (people + searchers, len(names)))
    mixes = taste[:, [[names.index(name) for name in mix] for mix in WORDS.values()]]
    seen = np.einsum("pwc,wco->pwo", mixes, cues) - 0.7
    seen += rng.normal(0, 0.1, seen.shape)
    objects = np.repeat(np.flatnonzero(training), 3)
    priors = []
    for word in range(len(WORDS)):
        voter = rng.integers(people, size=len(objects))
        votes = Judgements.of(objects, ALONE, np.sign(seen[voter, word, objects]))
        priors.append(fit_prior(rows, votes, voter + 1))
    ranks = []
    for own in seen[people:]:
        asked = rng.choice(np.flatnonzero(training), 10, replace=False)
        explicit = [Judgements.of(asked, ALONE, np.sign(word[asked])) for word in own]
        ranks.append(target_ranks(priors, rows, own, explicit, training, rng))
    return {name: np.mean([own[name] for own in ranks]) for name in ranks[0]}


def main(objects):
    features, truth, category, image, training = draw(objects)
    runs = [label_gap(features, truth, category, image, training, run) for run in range(3)]
    means = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    print(f"Mean AP on {np.sum(~training):,} val objects:")
    print(*(f"  {name:20}{value:.3f}" for name, value in means.items()), sep="\n")
    ranks = searches(features, truth, training, np.random.default_rng(0))
    print("Mean rank of the target:")
    print(*(f"  {name:20}{value:.1f}" for name, value in ranks.items()), sep="\n")
    close = means["head, exhaustive"] - means[f"head, {classifiers.DEFAULT_UNASKED}"] <= 0.02
    return 0 if close and ranks["personal"] < ranks["generic"] else "A target was missed."


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3000))
