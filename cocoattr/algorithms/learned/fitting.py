"""Learning the crowd's habits, the predictor and its calibration from a seed."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cocoattr.algorithms.learned import calibration, predictor, updating
from cocoattr.algorithms.learned.answers import (
    USUAL_HABITS,
    AnswerModel,
    fit_habits,
    logit,
    sigmoid,
    softmax,
)
from cocoattr.algorithms.learned.planner import LearnedPlanner, no_offsets
from cocoattr.algorithms.learned.predictor import Examples
from cocoattr.algorithms.learned.recall import Uncertainty
from cocoattr.algorithms.learned.stopping import worth
from cocoattr.algorithms.planning import Objects, Settings
from cocoattr.algorithms.votes import ANONYMOUS, Array
from cocoattr.algorithms.workers import Tally, agreement

MEMBERS = 3
EPOCHS = 30
MOST_EXAMPLES = 350_000  # Objects times epochs.
LARGE_SEED = 3000
EPOCH_LADDER = (4, 16, 48, 128)  # A smaller seed climbs it for as long as held-out objects gain.
FLAT = -2.6
MOST_HELD_OUT = 1500  # Per member.
MOST_SEED = 30_000
MOST_ECONOMIC = 10_000
RATE_EDGES = np.array(
    [0.02, 0.04, 0.06, 0.08, 0.1, 0.13, 0.17, 0.22, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
)


def fit(seed: Objects, settings: Settings, gold: Tally) -> LearnedPlanner:
    rng = np.random.default_rng([settings.random_seed, 3])
    seed = _sample(seed, MOST_SEED, rng)
    model, examples = _understand(seed, settings, gold, rng)
    return _train(examples, model, rng)


def refit(
    planner: LearnedPlanner, seed: Objects, economic: Objects, settings: Settings, gold: Tally
) -> LearnedPlanner:
    """Bring a planner that was fitted on this seed up to date with the economic answers."""
    rng = np.random.default_rng([settings.random_seed, 4])
    planner = replace(planner, **no_offsets(planner.attributes))
    everyone = _sample(economic, MOST_ECONOMIC, rng)
    economic = planner.model.heeded(everyone, gold)
    if not planner.model.panel:
        yes, no = planner.model.counts(economic)
        prior = planner.prior(economic, yes, no)
        truth = softmax(prior + planner.model.evidence(economic, yes, no, gold))[1]
        asked = yes + no > 0
        more = np.digitize(softmax(prior)[1][asked], RATE_EDGES), yes[asked], no[asked]
        model, _ = _understand(_sample(seed, MOST_SEED, rng), settings, gold, rng, more)
        workers = model.workers + _tally(everyone, truth)
        planner = replace(planner, model=replace(model, workers=workers))
    return updating.with_offsets(planner, economic)


def _sample(objects: Objects, most: int, rng: np.random.Generator) -> Objects:
    """Up to `most` of those with something known, in an order that depends only on their ids."""
    touched = objects.decided.max(axis=1) >= 0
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
        model = replace(model, habits=habits, workers=Tally.none())
        for _ in range(3):
            evidence = model.evidence(seed, yes, no, gold)
            truth = sigmoid(evidence[1] - evidence[0] + logit(positives)[group])
            model = replace(model, workers=_tally(everyone, truth))
        # A flat prior: the category's would carry each object's votes into its neighbours' shares,
        # and from there into the rates that it is to be predicted from.
        shares = sigmoid(evidence[1] - evidence[0] + FLAT)
    evidence = np.ascontiguousarray(model.evidence(seed, yes, no, gold).transpose(1, 0, 2))
    return model, replace(examples, evidence=evidence, shares=shares)


def _frequency(seed: Examples, model: AnswerModel) -> Array:
    """Each attribute's share of true positives, by EM, so that false alarms do not inflate it."""
    seed = seed[:5000]
    odds = calibration.truth_log_odds(seed.evidence.transpose(1, 0, 2), model)
    frequency = np.full(odds.shape[1], 0.1, np.float32)
    for _ in range(5):
        positives = np.sum(sigmoid(odds + logit(frequency)), axis=0, where=seed.known)
        frequency = ((positives + 1) / (seed.known.sum(axis=0) + 10)).astype(np.float32)
    return frequency


def _train(seed: Examples, model: AnswerModel, rng: np.random.Generator) -> LearnedPlanner:
    """An ensemble whose members each leave out a different part of the seed, to be checked on."""
    unseen = seed.unseen_rates(20, rng)
    frequency = _frequency(seed, model)
    weights = worth(frequency)
    size = min(len(seed) // (MEMBERS + 1), MOST_HELD_OUT)
    folds = [np.arange(index * size, (index + 1) * size) for index in range(MEMBERS)]
    checks = [(seed[held], (unseen[0][held], unseen[1][held])) for held in folds]
    best, members = np.inf, []
    for epochs in (
        [min(EPOCHS, MOST_EXAMPLES // len(seed))] if len(seed) > LARGE_SEED else EPOCH_LADDER
    ):
        trained = [
            predictor.train(seed[np.delete(np.arange(len(seed)), held)], model, epochs, rng)
            for held in folds
        ]
        loss = sum(
            predictor.loss(m, *check, model) for m, check in zip(trained, checks, strict=True)
        )
        if loss >= best:
            break
        best, members = loss, trained
    snapshots = [
        snapshot
        for member, check in zip(members, checks, strict=True)
        for snapshot in calibration.rehearse(member, *check, weights, model, rng)
    ]
    correction = calibration.fit(snapshots)
    # The less a vote says about the truth, the more rests on the form of the answer model.
    noise = 0.0 if model.panel else float(model.likelihood[0, 1, 0] + model.likelihood[1, 0, 1])
    held_out = float(seed[: MEMBERS * size].known.sum()) / seed.yes.shape[1]
    uncertainty = Uncertainty(
        held_out,
        calibration.dispersion(snapshots, correction),
        0.02 + 0.3 * noise + 0.9 / (held_out + 1) ** 0.5,
    )
    return LearnedPlanner(
        model,
        seed.rates(),
        frequency,
        members,
        correction,
        uncertainty,
        **no_offsets(len(frequency)),
    )
