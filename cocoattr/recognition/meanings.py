"""Learn, for search, what the crowd means by each attribute and how its members differ."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.adaptation.crowd_prior import CrowdPrior, fit_prior
from cocoattr.algorithms.adaptation.judgements import ALONE, Judgements
from cocoattr.algorithms.compact import Rows
from cocoattr.algorithms.votes import ANONYMOUS, YES, Votes
from cocoattr.base import bulk
from cocoattr.base.progress import Progress
from cocoattr.crowd import sheets
from cocoattr.recognition import comparisons
from cocoattr.recognition.examples import Examples
from cocoattr.recognition.features import locate
from cocoattr.recognition.models import Meaning
from cocoattr.recognition.packed import pack, unpack

PER_SIDE = 2000  # objects with and without the attribute to learn from


def learn(
    examples: Examples, rows: Rows, rng: np.random.Generator, progress: Progress
) -> Iterator[Meaning]:
    """Unsaved classifiers for attributes that have both answers, and rankers where compared."""
    compared = comparisons.answers(examples.attributes[0].campaign)
    labelled = examples.labelled
    samples = [
        [_sample(side, rng) for side in (labels == YES, labelled & (labels != YES))]
        for labels in examples.labels.T
    ]
    votes = _votes(examples, samples)
    for done, (attribute, (yes, no)) in enumerate(zip(examples.attributes, samples, strict=True)):
        progress(done / len(samples), "Learning how people differ")
        priors = {}
        if len(yes) and len(no):
            own = votes[np.flatnonzero(votes.attribute == attribute.column)]
            priors[False] = fit_prior(rows, *_labels(own, yes, no))
        if attribute.pk in compared:
            pairs, rater = _pairs(examples.ids, compared[attribute.pk], yes, no, rng)
            if pairs.sign.any():
                priors[True] = fit_prior(rows, pairs, rater)
        for relative, prior in priors.items():
            arrays = pack(**asdict(replace(prior, voted=examples.ids[prior.voted])))
            yield Meaning(attribute=attribute, relative=relative, arrays=arrays)


def restore(meaning: Meaning, ids: NDArray) -> CrowdPrior:
    """The stored prior, for rows that belong to the sorted object `ids`."""
    arrays = unpack(meaning.arrays)
    at, known = locate(ids, arrays["voted"])
    return CrowdPrior(
        *(arrays["mean"], arrays["basis"], arrays["covariance"], float(arrays["noise"])),
        *(np.r_[at[known], len(ids)], np.r_[arrays["residual"][known], 0]),  # never empty
    )


def _sample(mask: NDArray, rng: np.random.Generator) -> NDArray:
    return rng.choice(np.flatnonzero(mask), min(PER_SIDE, int(mask.sum())), replace=False)


def _votes(examples: Examples, samples: list[list[NDArray]]) -> Votes:
    """The votes on each attribute's sampled rows. A vote's `attribute` is the sheets' column."""
    campaign = examples.attributes[0].campaign
    width = sheets.width(campaign)
    wanted = np.zeros((len(examples.ids), width), bool)
    for attribute, sides in zip(examples.attributes, samples, strict=True):
        wanted[np.concatenate(sides), attribute.column] = True
    kept = []
    for rows in bulk.chunks(np.flatnonzero(wanted.any(axis=1))):
        votes = sheets.load(campaign, examples.ids[rows], width).votes
        votes = votes[votes.attribute < width]  # An attribute may have been added meanwhile.
        votes = votes[wanted[rows[votes.object], votes.attribute]]
        kept.append(Votes.of(rows[votes.object], *votes.columns[1:]))
    return Votes.concatenate(kept)


def _labels(votes: Votes, yes: NDArray, no: NDArray) -> tuple[Judgements, NDArray]:
    """People's votes on these objects, and each object's label as one more, anonymous, vote.

    The labels bring in corrections, imported labels and, as no, the questions never asked.
    """
    objects = np.r_[yes, no]
    signs = np.r_[2.0 * votes.answer - 1, np.ones(len(yes)), -np.ones(len(no))]
    rater = np.r_[votes.worker, np.full(len(objects), ANONYMOUS)]
    return Judgements.of(np.r_[votes.object, objects], ALONE, signs), rater


def _pairs(
    ids: NDArray, compared: NDArray, yes: NDArray, no: NDArray, rng: np.random.Generator
) -> tuple[Judgements, NDArray]:
    """Workers' comparisons, and pairs that put an object with the attribute over one without."""
    (first, has_first), (second, has_second) = (locate(ids, side) for side in compared.T[:2])
    known = has_first & has_second
    parts = [Judgements.of(first, second, compared[:, 2])[known]]
    if count := len(yes) and len(no) and max(len(yes), len(no)):
        parts.append(Judgements.of(rng.choice(yes, count), rng.choice(no, count), 1))
    return Judgements.join(parts), np.r_[compared[known, 3], np.full(count, ANONYMOUS)]
