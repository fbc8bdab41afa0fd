"""Train a campaign's classifiers and search models, and score them on held-out images."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from django.db import transaction
from numpy.typing import NDArray
from PIL.Image import Image as Picture

from cocoattr.algorithms import classifiers
from cocoattr.algorithms.adaptation.judgements import Space
from cocoattr.algorithms.compact import Rows
from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress, silent
from cocoattr.catalog import crops
from cocoattr.catalog.imports import hold
from cocoattr.catalog.models import Campaign
from cocoattr.recognition import backbone, features, meanings, reports
from cocoattr.recognition.examples import Examples, gather
from cocoattr.recognition.models import FeatureSet, Meaning, Recogniser
from cocoattr.recognition.packed import pack, unpack

Method = Recogniser.Method
EPOCHS, MAX_EPOCHS = 3, 100
# Objects enough to measure the features' spread, and to learn the categories.
SPACE_OBJECTS, NOUN_OBJECTS = 20_000, 10_000


@dataclass(frozen=True)
class Classifiers:
    space: Space
    sampled: NDArray  # the SVMs' dimensions; empty for the other methods
    weights: NDArray  # (dimensions, attributes)
    attributes: NDArray  # ids
    category_weights: NDArray  # (dimensions, categories), on rows of `space`
    categories: NDArray  # ids

    def scores(self, vectors: NDArray) -> NDArray:
        if len(self.sampled):
            return classifiers.power_rows(vectors, self.sampled) @ self.weights
        return self.space.rows(vectors) @ self.weights

    def dump(self) -> bytes:
        return pack(**vars(self.space), **{k: v for k, v in vars(self).items() if k != "space"})

    @classmethod
    def load(cls, stored: bytes | memoryview) -> "Classifiers":
        arrays = unpack(stored)
        return cls(Space(arrays.pop("centre"), arrays.pop("scale")), **arrays)


def train(
    campaign: Campaign,
    *,
    method: str = Method.HEAD,
    feature_kind: str | None = None,
    unasked: str | None = None,
    epochs: int = EPOCHS,
    compare: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Replace the campaign's recogniser, and return its report. The old one serves until then.

    `unasked` defaults to "no" for the paper's SVMs. `compare` also trains heads on other labels.
    """
    feature_set = check(campaign, method, feature_kind, epochs)
    unasked = unasked or ("no" if method == Method.SVM else classifiers.DEFAULT_UNASKED)
    rng = np.random.default_rng(campaign.random_seed)
    features.extract_missing(feature_set, progress)
    stored = features.Stored(feature_set)
    examples = gather(campaign, stored.ids, rng)
    training, test = examples.labelled & ~examples.test, examples.labelled & examples.test
    chosen = np.flatnonzero(training)

    progress(0, "Training classifiers")
    space = Space.fit(stored.vectors(np.sort(rng.permutation(chosen)[:SPACE_OBJECTS])))
    if method == Method.SVM:
        sampled = classifiers.sample_dimensions(stored.dimensions, rng)
        power = partial(classifiers.power_rows, sampled=sampled)
        weights = classifiers.fit_svms(
            stored.vectors(chosen, power), examples.targets(chosen, unasked), progress
        )
        scores = stored.vectors(np.flatnonzero(test), power) @ weights
        rows = stored.rows(space)  # Only now, since the SVMs' library takes so much memory.
    else:
        sampled, rows = np.zeros(0, np.intp), stored.rows(space)
        weights = classifiers.fit_head(
            rows, chosen, examples.targets(chosen, unasked), examples.image, rng
        )
        scores = (rows @ weights)[test]
    attributes = np.array([attribute.pk for attribute in examples.attributes])
    fitted = Classifiers(space, sampled, weights, attributes, *_fit_nouns(examples, rows, rng))
    network = b""
    if method == Method.FINETUNE:
        tuned, wanted = backbone.Backbone(feature_set.name), examples.targets(chosen, unasked)
        fitted = _fine_tune(tuned, fitted, examples.ids[chosen], wanted, epochs, rng, progress)
        scores, test = _score_tuned(tuned, fitted, examples.ids, test, progress)
        network = tuned.dump()

    report = {
        "version": 1,
        "method": str(method),
        "features": feature_set.name,
        "unasked": unasked,
        "simulated": campaign.simulated,
        **reports.quality(examples, training, test, scores),
    }
    if compare:
        report["comparison"] = reports.comparison(examples, rows, rng, progress)
    learned = list(meanings.learn(examples, rows, rng, progress))
    report["rankers"] = sum(meaning.relative for meaning in learned)
    with transaction.atomic():
        hold(campaign)
        Recogniser.objects.filter(campaign=campaign).only("id").delete()
        recogniser = Recogniser.objects.create(
            campaign=campaign,
            feature_set=feature_set,
            method=method,
            report=report,
            arrays=fitted.dump(),
            network=network,
        )
        for meaning in learned:
            meaning.recogniser = recogniser
        Meaning.objects.bulk_create(learned, batch_size=20)
    return report


def check(campaign: Campaign, method: str, feature_kind: str | None, epochs: int) -> FeatureSet:
    """Refuse at once what cannot work, before hours of extraction. Returns the features to use."""
    if not 1 <= epochs <= MAX_EPOCHS:
        raise UserError(f"Epochs must be from 1 to {MAX_EPOCHS}.")
    if not campaign.sheets.exclude(labels=b"").exists():
        raise UserError(f"The campaign {campaign} has no labels yet. Label some objects first.")
    if method == Method.FINETUNE:
        if feature_kind not in (None, FeatureSet.Kind.BACKBONE):
            raise UserError("Fine-tuning changes the backbone, so it needs backbone features.")
        backbone.require()
        feature_kind = FeatureSet.Kind.BACKBONE
    return features.choose(campaign, feature_kind)


def current(campaign: Campaign) -> Recogniser:
    found = Recogniser.objects.filter(campaign=campaign).defer("arrays", "network").first()
    if found is None:
        raise UserError(f"The campaign {campaign} has no classifiers yet. Train them first.")
    return found


def _fit_nouns(examples: Examples, rows: Rows, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Weights and ids of the categories, which need no crowd and few examples."""
    some = rng.permutation(len(rows))[:NOUN_OBJECTS]
    categories = np.unique(examples.category[some])
    member = (examples.category[some, None] == categories).astype(np.float32)
    return classifiers.fit_head(rows, some, member, examples.image, rng), categories


def _fine_tune(
    tuned: backbone.Backbone,
    fitted: Classifiers,
    ids: NDArray,
    wanted: NDArray,
    epochs: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Classifiers:
    def batches() -> Iterator[tuple[list[Picture], NDArray]]:
        for _ in range(epochs):
            for chunk in bulk.chunks(rng.permutation(ids), backbone.BATCH):
                if found := dict(crops.plain_crops(chunk.tolist())):
                    yield list(found.values()), wanted[np.searchsorted(ids, list(found))]

    steps = epochs * -(-len(ids) // backbone.BATCH)
    weights = tuned.fine_tune(
        batches(), steps, fitted.space, fitted.weights, lambda n: progress(n / steps, "Fine-tuning")
    )
    return replace(fitted, weights=weights)


def _score_tuned(
    tuned: backbone.Backbone, fitted: Classifiers, ids: NDArray, test: NDArray, progress: Progress
) -> tuple[NDArray, NDArray]:
    """Scores of the test objects whose photos can still be read, and the mask of those."""
    scores = [np.zeros((0, len(fitted.attributes)))]
    scored: list[int] = []
    for chunk in bulk.chunks(ids[test].tolist(), features.BLOCK):
        progress(len(scored) / test.sum(), "Scoring test objects")
        if found := dict(crops.plain_crops(chunk)):
            scores.append(fitted.scores(tuned.extract(list(found.values()))))
            scored += found
    return np.vstack(scores), np.isin(ids, scored)
