"""Rank images by attributes and by "more X than this" feedback, and learn from that feedback."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.adaptation.judgements import ALONE, Judgements

SOFTNESS = 0.25  # of a statement's edge, in standard deviations of the attribute's scores
CORRELATED = 0.7
EDGE = 3  # images taken from each side of a contradiction
CONTRADICTION_WEIGHT = 0.25  # of one answer, shared by all of a search's reversed pairs
SAMPLE = 4096  # scores enough to measure a spread or a correlation


class Statement(NamedTuple):
    """The target has more (+1) or less (-1) of `attribute` than image `than`.

    With `than` left out: the target has (+1) or lacks (-1) the attribute.
    """

    attribute: int
    sign: int
    than: int = ALONE


def margin(scores: NDArray, statement: Statement) -> NDArray:
    """Per image, how far it is on the statement's right side, given that attribute's scores."""
    bar = 0 if statement.than == ALONE else scores[statement.than]
    return scores - bar if statement.sign > 0 else bar - scores


def relevance(scores: Sequence[NDArray], statements: Sequence[Statement]) -> NDArray:
    """Per image, the log-probability that it satisfies every statement.

    `scores[i]` holds every image's score under the model that judges `statements[i]`. Edges are
    soft, so one mistaken statement cannot bury the target. Images used as references come last.
    """
    total = np.zeros(len(scores[0]), dtype=np.float32)
    for score, statement in zip(scores, statements, strict=True):
        z = margin(score, statement).astype(np.float32, copy=False)
        z *= -1 / (SOFTNESS * float(_sample(score).std()) + 1e-9)
        np.exp(np.minimum(z, 80, out=z), out=z)
        total -= np.log1p(z, out=z)
    total[[s.than for s in statements if s.than != ALONE]] = -np.inf
    return total


def best(values: NDArray, count: int) -> NDArray:
    """Indices of the `count` largest values, largest first; ties go to the lower index."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    bar = np.partition(values, -count)[-count]
    top = np.flatnonzero(values >= bar)
    return top[np.argsort(-values[top], kind="stable")[:count]]


def by_transitivity(statements: Sequence[Statement]) -> dict[int, Judgements]:
    """Per attribute: "more than A" and "less than B", in one search, put B over A."""
    inferred = {}
    for attribute in {s.attribute for s in statements}:
        own = [s for s in statements if s.attribute == attribute and s.than != ALONE]
        below, above = ({s.than for s in own if s.sign == sign} for sign in (1, -1))
        below, above = below - above, above - below
        if below and above:
            first, second = np.meshgrid(sorted(above), sorted(below))
            # The pairs repeat the same few statements, and together weigh no more than those.
            weight = (len(below) + len(above)) / (2 * first.size)
            inferred[attribute] = Judgements.of(first.ravel(), second.ravel(), 1, weight)
    return inferred


def by_contradiction(
    scores: Mapping[int, NDArray], statements: Sequence[Statement]
) -> dict[int, Judgements]:
    """Per attribute: pairs that would let two statements that no image satisfies both hold.

    The searcher has a target in mind, so the models are wrong. For clashing statements on one
    attribute or on strongly correlated ones, the images of each set that come nearest to the other
    set are made to change places.
    """
    relative = [s for s in statements if s.than != ALONE]
    holds = {s: margin(scores[s.attribute], s) > 0 for s in relative}
    inferred: dict[int, list[Judgements]] = {}
    for one, other in combinations(holds, 2):
        if (holds[one] & holds[other]).any() or not (holds[one].any() and holds[other].any()):
            continue
        if one.than == other.than and one.attribute == other.attribute:
            continue  # a change of mind, not a fault of the model
        margins = {s: margin(scores[s.attribute], s) for s in (one, other)}
        if np.corrcoef(_sample(margins[one]), _sample(margins[other]))[0, 1] > -CORRELATED:
            continue
        edges = {}
        for own, opposed in ((one, other), (other, one)):
            members = np.flatnonzero(holds[own])
            edges[own] = members[best(margins[opposed][members], EDGE)]
        size = min(map(len, edges.values()))
        for own, opposed in ((one, other), (other, one)):
            inferred.setdefault(own.attribute, []).append(
                Judgements.of(edges[opposed][:size], edges[own][:size], own.sign)
            )
    joined = {attribute: Judgements.join(parts) for attribute, parts in inferred.items()}
    return {
        attribute: Judgements.of(j.first, j.second, j.sign, CONTRADICTION_WEIGHT / len(j))
        for attribute, j in joined.items()
    }


def _sample(scores: NDArray) -> NDArray:
    return scores[:: max(len(scores) // SAMPLE, 1)]
