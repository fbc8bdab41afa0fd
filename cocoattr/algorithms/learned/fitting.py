"""Learning the crowd's habits, the predictor and its calibration from a seed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cocoattr.algorithms.learned import calibration, predictor
from cocoattr.algorithms.learned.answers import (
    USUAL_HABITS,
    AnswerModel,
    fit_habits,
    logit,
    softmax,
)
from cocoattr.algorithms.learned.planner import LearnedPlanner, worth
from cocoattr.algorithms.learned.predictor import Examples
from cocoattr.algorithms.learned.recall import Uncertainty
from cocoattr.algorithms.planning import Objects, Settings
from cocoattr.algorithms.votes import ANONYMOUS, Array
from cocoattr.algorithms.workers import Tally, agreement

MEMBERS = 3
MOST_HELD_OUT = 1500  # Per member.
MOST_SEED = 30_000
MOST_ECONOMIC = 6000
RATE_EDGES = np.array(
    [0.02, 0.04, 0.06, 0.08, 0.1, 0.13, 0.17, 0.22, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
)


def fit(seed: Objects, settings: Settings, gold: Tally) -> LearnedPlanner:
    rng = np.random.default_rng([settings.random_seed, 3])
    seed = _sample(seed, MOST_SEED, rng)
    model, examples = _understand(seed, settings, gold, rng)
    return _train(examples, None, model, rng)


def refit(
    planner: LearnedPlanner, seed: Objects, economic: Objects, settings: Settings, gold: Tally
) -> LearnedPlanner:
    """Fit again, on economic objects too.

    Their answers are no sample of anything: the planner asked where it expected a yes. But it chose
    from what it had seen, so its posterior given all of an object's votes is free of that choice.
    Every cell, asked or not, is completed by a draw from that posterior (stochastic EM).
    Calibration still comes from seed objects alone.
    """
    rng = np.random.default_rng([settings.random_seed, 4])
    seed, economic = _sample(seed, MOST_SEED, rng), _sample(economic, MOST_ECONOMIC, rng)
    economic = planner.model.heeded(economic, gold)
    yes, no = planner.model.counts(economic)
    prior = planner.prior(economic, yes, no)
    belief = softmax(prior + planner.model.evidence(economic, yes, no, gold))
    asked = yes + no > 0
    groups = np.digitize(softmax(prior)[planner.model.truth].sum(axis=0)[asked], RATE_EDGES)
    model, examples = _understand(seed, settings, gold, rng, (groups, yes[asked], no[asked]))
    if not model.panel:
        model = replace(model, workers=model.workers + _tally(economic, belief[1]))
    outcome = (rng.random(yes.shape) > belief.cumsum(axis=0)[:-1]).sum(axis=0).astype(np.int8)
    certain = np.where(np.arange(len(belief))[:, None] == outcome[:, None], 0, -30).astype("f4")
    shares = np.tensordot(model.share, belief, 1)
    completed = Examples(
        economic.category, economic.supercategory, 0 * yes, 0 * no, outcome, certain, shares
    )
    return _train(examples, completed, model, rng)


def _sample(objects: Objects, most: int, rng: np.random.Generator) -> Objects:
    """Up to `most` of those with something known, in an order that depends only on their ids."""
    touched = (objects.decided >= 0).any(axis=1)
    touched[objects.votes.object] = True
    rows = np.flatnonzero(touched)
    return objects.take(rng.permutation(rows[np.argsort(objects.ids[rows])])[:most])


def _panel(seed: Objects, settings: Settings) -> int:
    """The panel whose majority is sought, or 0 to seek the truth behind the workers' votes.

    Without worker ids nobody's error rates can be learned, and a majority is all there is.
    """
    if settings.votes_needed == 1:
        return 1
    votes = np.add(*seed.counts())
    if (votes > 0).sum() <= (seed.decided >= 0).sum():
        return 0
    anonymous = (seed.votes.worker == ANONYMOUS).mean() > 0.5
    return 3 if anonymous and np.median(votes[votes > 0]) == 3 else 0


def _tally(objects: Objects, truth: Array) -> Tally:
    votes = objects.votes
    return Tally.of(votes.worker, truth[votes.object, votes.attribute], votes.answer)


def _understand(
    seed: Objects,
    settings: Settings,
    gold: Tally,
    rng: np.random.Generator,
    more: tuple[Array, Array, Array] | None = None,
) -> tuple[AnswerModel, Examples]:
    """The answer model, and the seed as examples. `more` is economic (group, yes, no) counts."""
    model = AnswerModel(_panel(seed, settings), USUAL_HABITS, agreement(seed.votes, *seed.counts()))
    everyone, seed = seed, model.heeded(seed, gold)
    yes, no = model.counts(seed)
    decided = seed.decided >= 0
    outcome = np.where(decided, seed.decided * (len(model.share) - 1), -1).astype(np.int8)
    shares = np.where(decided, seed.decided, yes / np.maximum(yes + no, 1)).astype(np.float32)
    examples = Examples(seed.category, seed.supercategory, yes, no, outcome, shares, shares)
    if not model.panel:
        group = np.digitize(examples.unseen_rates(10, rng)[0], RATE_EDGES)
        counts = [group.ravel(), yes.ravel(), no.ravel()]
        if more:
            extra = (more[0] + len(RATE_EDGES) + 1, *more[1:])
            counts = [np.concatenate(pair) for pair in zip(counts, extra, strict=True)]
        habits, positives = fit_habits(counts[0], counts[1], counts[2], gold)
        model = replace(model, habits=habits)
        for _ in range(2):
            evidence = model.evidence(seed, yes, no, gold)
            evidence[1] += logit(positives)[group]
            shares = softmax(evidence)[1]
            model = replace(model, workers=_tally(everyone, shares))
    evidence = np.ascontiguousarray(model.evidence(seed, yes, no, gold).transpose(1, 0, 2))
    return model, replace(examples, evidence=evidence, shares=shares)


def _train(
    seed: Examples, completed: Examples | None, model: AnswerModel, rng: np.random.Generator
) -> LearnedPlanner:
    """An ensemble whose members each leave out a different part of the seed, to be checked on."""
    examples = seed + completed if completed else seed
    rates = examples.rates()
    weights = worth(rates.overall)
    unseen = examples.unseen_rates(20, rng)
    size = min(len(seed) // (MEMBERS + 1), MOST_HELD_OUT)
    members, snapshots = [], []
    for index in range(MEMBERS):
        held = np.arange(index * size, (index + 1) * size)
        member = predictor.train(examples[np.delete(np.arange(len(examples)), held)], model, rng)
        members.append(member)
        held_rates = unseen[0][held], unseen[1][held]
        snapshots += calibration.rehearse(member, examples[held], held_rates, weights, model, rng)
    correction = calibration.fit(snapshots)
    # The less a vote says about the truth, the more rests on the form of the answer model.
    noise = 0.0 if model.panel else float(model.likelihood[0, 1, 0] + model.likelihood[1, 0, 1])
    held_out = float(seed[: MEMBERS * size].known.sum()) / seed.yes.shape[1]
    uncertainty = Uncertainty(
        held_out, calibration.dispersion(snapshots, correction), 0.02 + 0.3 * noise
    )
    return LearnedPlanner(model, rates, members, correction, uncertainty)
