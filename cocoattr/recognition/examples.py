"""A campaign as a learning problem: the labels of the objects with features, split by image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.classifiers import held_out
from cocoattr.algorithms.votes import UNASKED, YES, Votes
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
    probabilities: NDArray
    seed: NDArray
    votes: Votes  # `object` is a row, and `attribute` an attribute's own `column`

    @property
    def labelled(self) -> NDArray:
        return np.asarray((self.labels != UNASKED).any(axis=1))


def gather(campaign: Campaign, ids: NDArray, rng: np.random.Generator) -> Examples:
    attributes = list(campaign.attributes.filter(retired=False))
    columns, width = [a.column for a in attributes], sheets.width(campaign)
    labels, probabilities, seed, votes = [], [], [], []
    for chunk in bulk.chunks(ids, 5000):
        batch = sheets.load(campaign, chunk, width)
        labels.append(batch.labels[:, columns])
        probabilities.append(sheets.to_shares(batch.probabilities[:, columns]))
        seed.append(batch.seed)
        offset = np.searchsorted(ids, chunk[0])
        votes.append(Votes.of(batch.votes.object + offset, *batch.votes.columns[1:]))
    grid = np.vstack(labels)
    if not (grid == YES).any():
        raise UserError("No object with features has a yes label yet. Label some objects first.")

    facts = campaign.instances.values_list("id", "category_id", "image_id", "source__split")
    by_id = {pk: (category, image or -pk, split.lower()) for pk, category, image, split in facts}
    category, image, split = map(np.array, zip(*map(by_id.__getitem__, ids.tolist()), strict=True))
    test, how = _split(image, split, (grid != UNASKED).any(axis=1), rng)
    return Examples(
        *(ids, category, image, test, how, attributes, grid),
        *(np.vstack(probabilities), np.concatenate(seed), Votes.concatenate(votes)),
    )


def _split(
    image: NDArray, split: NDArray, labelled: NDArray, rng: np.random.Generator
) -> tuple[NDArray, str]:
    named = np.char.startswith(split, "val") | np.char.startswith(split, "test")
    # A photo that both files list is a test photo, with all of its objects.
    test = np.isin(image, image[named])
    if test[labelled].any() and not test[labelled].all():
        return test, "the sources' train and val"
    if len(np.unique(image[labelled])) < 2:
        raise UserError("Training needs labelled objects in at least two photos.")
    test = np.isin(image, image[labelled][held_out(image[labelled], TEST_SHARE, rng)])
    return test, f"a random {TEST_SHARE:.0%} of the images held out"
