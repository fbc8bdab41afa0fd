"""Compare ways of learning one person's meaning, on people who rated the same images.

Every setting is chosen on the crowd's raters and the training images. Users and test images are
only ever scored.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.adaptation import svm
from cocoattr.algorithms.adaptation.crowd_prior import (
    CrowdPrior,
    fit_prior,
    most_telling,
    personalise,
)
from cocoattr.algorithms.adaptation.judgements import ALONE, Judgements
from cocoattr.base.errors import UserError

GENERIC_COSTS = (0.1, 0.3, 1.0, 3.0)
SETTINGS = np.array(list(product((0, 0.25, 0.5, 0.75, 1), (0.03, 0.1, 0.3, 1, 3, 10))))  # δ, C
DRAWS = 5  # of the labels that the paper's methods get at random
TUNING_RATERS = 100
PAIRS_PER_IMAGE = 3


class TooFewAnswers(UserError):
    def __init__(self) -> None:
        super().__init__("Too few ratings to train and test on. Add raters or images.")


@dataclass(frozen=True)
class Study:
    rows: NDArray  # (images, dimensions), from `Space.rows`
    crowd: NDArray  # (raters, images) ratings; NaN where not rated
    users: NDArray  # likewise
    training: NDArray  # (images,) True for training images, False for test images
    threshold: float  # the least rating that means yes


@dataclass(frozen=True)
class Questions:
    """Images or pairs, with what each rater would answer: ±1, or 0 for unrated or equal."""

    asked: Judgements
    crowd: NDArray
    users: NDArray

    def answers(self, signs: NDArray, which: NDArray) -> Judgements:
        return Judgements.of(self.asked.first[which], self.asked.second[which], signs[which])

    def votes(self) -> tuple[Judgements, NDArray]:
        rater, which = np.nonzero(self.crowd)
        asked = self.asked[which]
        return Judgements.of(asked.first, asked.second, self.crowd[rater, which]), rater + 1

    def majority(self) -> Judgements:
        signs = np.sign(self.crowd.sum(axis=0))
        if np.count_nonzero(signs) < 2:
            raise TooFewAnswers
        return self.answers(signs, np.flatnonzero(signs))


def questions(
    study: Study,
    images: NDArray,
    rng: np.random.Generator,
    *,
    pairs: bool = False,
    votes: int | None = None,
) -> Questions:
    """Questions on the `images` (a mask), with at most `votes` of the crowd's answers to each."""
    ratings = np.vstack([study.crowd, study.users])
    if pairs:
        rated = [np.flatnonzero(images & ~np.isnan(row)) for row in ratings]
        rated = [own for own in rated if len(own) > 1]
        authors = rng.integers(len(rated), size=PAIRS_PER_IMAGE * images.sum()) if rated else []
        drawn = [rng.choice(rated[author], 2, replace=False) for author in authors]
        first, second = np.array(drawn, dtype=np.intp).reshape(-1, 2).T
        signs = np.nan_to_num(np.sign(ratings[:, first] - ratings[:, second]))
    else:
        first, second = np.flatnonzero(images), np.full(images.sum(), ALONE)
        signs = (ratings[:, first] >= study.threshold) * 1.0 - (ratings[:, first] < study.threshold)
    crowd, users = np.split(signs, [len(study.crowd)])
    if votes is not None:
        turn = np.where(crowd != 0, rng.random(crowd.shape), 2).argsort(axis=0).argsort(axis=0)
        crowd = np.where(turn < votes, crowd, 0)
    return Questions(Judgements.of(first, second, 0), crowd, users)


def compare(
    study: Study,
    labels: int,
    rng: np.random.Generator,
    *,
    pairs: bool = False,
    votes: int | None = None,
) -> dict[str, float]:
    """Each method's accuracy on the test images, averaged over users who each give `labels`.

    `generic_plus` adds that many more of the crowd's votes. `default` picks its own questions;
    `default_random` is the same model given the questions that the other methods get.
    """
    rows = study.rows
    train = questions(study, study.training, rng, pairs=pairs, votes=votes)
    test = questions(study, ~study.training, rng, pairs=pairs)
    scored = train.users.any(axis=1) & test.users.any(axis=1)
    if not scored.any():
        raise TooFewAnswers
    users, truth = train.users[scored], test.users[scored]
    test_rows = test.asked.gather(rows)
    cost, exclusive, adapted = _tune(study, labels, rng, pairs, votes)

    agreed = svm.constraints(rows, train.majority())
    generic = svm.fit_generic(agreed, cost)
    crowd_votes, rater = train.votes()
    prior = fit_prior(rows, crowd_votes, rater)
    models: dict[str, list[NDArray]] = {"generic": [generic]}
    for _ in range(DRAWS):
        more = svm.constraints(rows, crowd_votes[rng.integers(len(crowd_votes), size=labels)])
        given = [_draw(train, signs, labels, rng) for signs in users]
        both = svm.adapt(_stack(rows, given), generic, *np.transpose([exclusive, adapted]))
        for name, weights in {
            "generic_plus": svm.fit_generic(np.vstack([agreed, more]), cost),
            "user_exclusive": both[:, 0],
            "adapted": both[:, 1],
            "default_random": np.array([personalise(prior, rows, own) for own in given]),
        }.items():
            models.setdefault(name, []).append(weights)
    among = np.flatnonzero(study.training)
    interviews = [interview(prior, rows, train, signs, labels, among) for signs in users]
    models["default"] = [np.array([personalise(prior, rows, own) for own in interviews])]
    result = {
        name: float(np.mean([_accuracy(weights @ test_rows.T, truth) for weights in draws]))
        for name, draws in models.items()
    }
    return result | {"delta": float(adapted[0]), "cost": float(adapted[1]), "users": len(users)}


def interview(
    prior: CrowdPrior, rows: NDArray, train: Questions, signs: NDArray, labels: int, among: NDArray
) -> Judgements:
    """Ask one rater the most telling question that they can answer, `labels` times over."""
    left, asked = np.flatnonzero(signs), np.array([], dtype=np.intp)
    for _ in range(min(labels, len(left))):
        pick = most_telling(prior, rows, train.answers(signs, asked), train.asked[left], among)[0]
        asked, left = np.append(asked, left[pick]), np.delete(left, pick)
    return train.answers(signs, asked)


def _tune(
    study: Study, labels: int, rng: np.random.Generator, pairs: bool, votes: int | None
) -> tuple[float, NDArray, NDArray]:
    """The generic C, and (δ, C) for the user-exclusive and adapted models.

    Some of the crowd play users, and each third of the training images plays the test once.
    """
    held = rng.permutation(len(study.crowd)) < min(TUNING_RATERS, max(len(study.crowd) // 4, 1))
    inner = Study(
        study.rows, study.crowd[~held], study.crowd[held], study.training, study.threshold
    )
    third = rng.permutation(len(study.training)) % 3
    folds = []
    for fold in range(3):
        train = questions(inner, study.training & (third != fold), rng, pairs=pairs, votes=votes)
        test = questions(inner, study.training & (third == fold), rng, pairs=pairs)
        agreed = svm.constraints(study.rows, train.majority())
        generics = np.array([svm.fit_generic(agreed, cost) for cost in GENERIC_COSTS])
        folds.append((train, test.asked.gather(study.rows), test.users, generics))
    best = np.argmax(sum(_accuracy((ws @ rows.T)[:, None], truth) for _, rows, truth, ws in folds))
    accuracy = np.zeros(len(SETTINGS))
    for train, test_rows, truth, generics in folds:
        given = [_draw(train, signs, labels, rng) for signs in train.users]
        deltas, costs = SETTINGS.T
        weights = svm.adapt(_stack(study.rows, given), generics[best], deltas, costs, 0.01)
        accuracy += _accuracy(weights.transpose(1, 0, 2) @ test_rows.T, truth)
    alone = SETTINGS[:, 0] == 0
    return (
        GENERIC_COSTS[best],
        SETTINGS[alone][np.argmax(accuracy[alone])],
        SETTINGS[~alone][np.argmax(accuracy[~alone])],
    )


def _draw(train: Questions, signs: NDArray, labels: int, rng: np.random.Generator) -> Judgements:
    return train.answers(signs, rng.permutation(np.flatnonzero(signs))[:labels])


def _stack(rows: NDArray, given: list[Judgements]) -> NDArray:
    """People's constraints in one array, padded with zeros, which bind nothing."""
    z = np.zeros((len(given), max(map(len, given)), rows.shape[1]))
    for own, answers in zip(z, given, strict=True):
        own[: len(answers)] = svm.constraints(rows, answers)
    return z


def _accuracy(scores: NDArray, truth: NDArray) -> NDArray:
    """Mean over raters. `truth` is (raters, questions) and `scores` broadcasts against it."""
    right = (np.where(scores > 0, 1, -1) == truth).sum(axis=-1)
    answered = np.count_nonzero(truth, axis=1)
    return (right / np.maximum(answered, 1)).sum(axis=-1) / max(np.count_nonzero(answered), 1)
