"""A campaign as a learning problem: the labels of the objects with features, split by image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms import classifiers
from cocoattr.algorithms.votes import UNASKED, YES
from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Campaign
from cocoattr.crowd import sheets

TEST_SHARE = 0.4  # the paper's, for sources that name no split


@dataclass(frozen=True)
class Examples:
    """Row i of every array is object `ids[i]`; column j of the grids is `attributes[j]`."""

    ids: NDArray
    category: NDArray
    image: NDArray
    test: NDArray
    split: str  # in words
    attributes: list[Attribute]
    labels: NDArray
    probabilities: NDArray  # as sheets store them
    seed: NDArray

    @property
    def labelled(self) -> NDArray:
        return np.asarray((self.labels != UNASKED).any(axis=1))

    def targets(self, chosen: NDArray, unasked: str) -> NDArray:
        """`classifiers.targets` for these rows."""
        wanted = np.empty((len(chosen), len(self.attributes)), np.float32)
        for part, rows in zip(bulk.chunks(wanted), bulk.chunks(chosen), strict=True):
            probabilities = sheets.to_shares(self.probabilities[rows])
            part[:] = classifiers.targets(self.labels[rows], probabilities, unasked)
        return wanted


def gather(campaign: Campaign, ids: NDArray, rng: np.random.Generator) -> Examples:
    attributes = list(campaign.attributes.filter(retired=False))
    columns, width = [a.column for a in attributes], sheets.width(campaign)
    labels = np.empty((len(ids), len(columns)), np.int8)
    probabilities, seed = np.empty(labels.shape, np.uint8), np.empty(len(ids), bool)
    for rows in bulk.chunks(np.arange(len(ids))):
        batch = sheets.load(campaign, ids[rows], width)
        labels[rows], seed[rows] = batch.labels[:, columns], batch.seed
        probabilities[rows] = batch.probabilities[:, columns]
    if not (labels == YES).any():
        raise UserError("No object with features has a yes label yet. Label some objects first.")

    sources = campaign.sources.values_list("id", "split")
    held = {pk for pk, split in sources if split.lower().startswith(("val", "test"))}
    objects = campaign.instances.order_by("id").values_list("id", "category", "image", "source")
    # An object without a photo is a photo of its own.
    facts = np.fromiter(
        ((pk, category, image or -pk, source in held) for pk, category, image, source in objects),
        (np.int64, 4),
    )
    _, category, image, named = facts[np.searchsorted(facts[:, 0], ids)].T
    test, how = _split(image, named > 0, (labels != UNASKED).any(axis=1), rng)
    return Examples(ids, category, image, test, how, attributes, labels, probabilities, seed)


def _split(
    image: NDArray, named: NDArray, labelled: NDArray, rng: np.random.Generator
) -> tuple[NDArray, str]:
    """The mask of test objects, and how it came about. `named` ones are from a test source."""
    # A photo that both files list is a test photo, with all of its objects.
    test = np.isin(image, image[named])
    if test[labelled].any() and not test[labelled].all():
        return test, "the sources' train and val"
    if len(np.unique(image[labelled])) < 2:
        raise UserError("Training needs labelled objects in at least two photos.")
    test = np.isin(image, image[labelled][classifiers.held_out(image[labelled], TEST_SHARE, rng)])
    return test, f"a random {TEST_SHARE:.0%} of the images held out"
