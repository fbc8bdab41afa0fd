"""Measure how soon searchers find a target under generic and under personal models."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.adaptation import search
from cocoattr.algorithms.adaptation.crowd_prior import CrowdPrior, fit_prior, personalise
from cocoattr.algorithms.adaptation.evaluation import Study, interview, questions
from cocoattr.algorithms.adaptation.judgements import Judgements
from cocoattr.algorithms.adaptation.search import Statement

STATEMENTS = 8  # in each search
PAST_SEARCHES = 10
TARGETS = 40


def describe_target(
    perceived: NDArray, target: int, references: NDArray, rng: np.random.Generator
) -> list[Statement]:
    """One search by someone who sees `perceived` (attributes, images).

    They say whether the target has each attribute (a value above 0), then compare it with
    references drawn at random, passing over any that look equal.
    """
    statements = [Statement(a, 1 if seen[target] > 0 else -1) for a, seen in enumerate(perceived)]
    signs = np.sign(perceived[:, [target]] - perceived[:, references])
    for attribute, at in rng.permutation(np.argwhere(signs))[: STATEMENTS * len(perceived)]:
        statements.append(Statement(attribute, int(signs[attribute, at]), references[at]))
    return statements


def target_ranks(
    priors: Sequence[CrowdPrior],
    rows: NDArray,
    perceived: NDArray,
    explicit: Sequence[Judgements],
    training: NDArray,
    rng: np.random.Generator,
) -> dict[str, float]:
    """One searcher's mean rank of the target among the test images, under each kind of model.

    `perceived` is NaN for images they never saw. Implicit labels come from earlier searches among
    the training images, so no model has learned from a target or its references.
    """
    seen = ~np.isnan(perceived).any(axis=0)
    past, present = np.flatnonzero(seen & training), np.flatnonzero(seen & ~training)
    generic = {a: rows @ prior.mean for a, prior in enumerate(priors)}
    history = [describe_target(perceived, t, past, rng) for t in rng.choice(past, PAST_SEARCHES)]
    chained = [search.by_transitivity(statements) for statements in history]
    clashed = [search.by_contradiction(generic, statements) for statements in history]
    given = [dict(enumerate(explicit))]
    searches = {
        t: describe_target(perceived, t, present, rng) for t in rng.choice(present, TARGETS)
    }

    ranks = {}
    for name, sources in {
        "generic": [],
        "explicit": given,
        "transitivity": chained,
        "contradiction": clashed,
        "implicit": chained + clashed,
        "personal": given + chained + clashed,
    }.items():
        scores = [
            rows @ personalise(prior, rows, Judgements.join([s[a] for s in sources if a in s]))
            for a, prior in enumerate(priors)
        ]
        found = []
        for target, statements in searches.items():
            fit = search.relevance([scores[s.attribute] for s in statements], statements)
            found.append(np.sum(fit[~training] >= fit[target]))
        ranks[name] = float(np.mean(found))
    return ranks


def compare_searches(study: Study, labels: int, rng: np.random.Generator) -> dict[str, float]:
    """`target_ranks` averaged over the study's users, who each give `labels` explicit answers."""
    train = questions(study, study.training, rng)
    prior = fit_prior(study.rows, *train.votes())
    among = np.flatnonzero(study.training)
    ranks = []
    for ratings, signs in zip(study.users, train.users, strict=True):
        if signs.any() and not np.isnan(ratings[~study.training]).all():
            explicit = interview(prior, study.rows, train, signs, labels, among)
            perceived = ratings[None] - study.threshold + 1e-9
            ranks.append(
                target_ranks([prior], study.rows, perceived, [explicit], study.training, rng)
            )
    means = {name: float(np.mean([own[name] for own in ranks])) for name in ranks[0]}
    return means | {"images": int(np.sum(~study.training))}
