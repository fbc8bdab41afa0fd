import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from cocoattr.algorithms.adaptation import crowd_prior, search, svm
from cocoattr.algorithms.adaptation.crowd_prior import fit_prior, most_telling, personalise
from cocoattr.algorithms.adaptation.judgements import ALONE, Judgements, Space
from cocoattr.algorithms.adaptation.search import Statement


def accuracy(answers, scores):
    return np.mean((answers.gather(scores) > 0) == (answers.sign > 0))


def solve_primal(z, generic, delta, cost):
    """The objective as published, handed to a general solver with w and ξ as its unknowns."""
    count, size = z.shape

    def objective(x):
        w = x[:size]
        value = (1 - delta) / 2 * w @ w + delta / 2 * np.sum((w - generic) ** 2)
        return value + cost * x[size:].sum(), np.r_[w - delta * generic, np.full(count, cost)]

    return minimize(
        objective,
        np.r_[np.zeros(size), np.ones(count)],
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * size + [(0, None)] * count,
        constraints=LinearConstraint(np.hstack([z, np.eye(count)]), lb=1),
        options={"ftol": 1e-12, "maxiter": 500},
    ).x[:size]


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_solvers_agree_with_a_general_quadratic_programme(seed, pairs):
    rng = np.random.default_rng(seed)
    rows, generic = rng.normal(size=(30, 6)), rng.normal(size=6)
    second = np.arange(12, 24) if pairs else ALONE
    z = svm.constraints(rows, Judgements.of(np.arange(12), second, rng.choice([-1, 1], 12)))
    deltas, costs = [0, 0.3, 1], [1, 5, 0.1]
    solved = svm.adapt(z[None], generic, deltas, costs, tolerance=1e-8)[0]
    for weights, delta, cost in zip(solved, deltas, costs, strict=True):
        assert weights == pytest.approx(solve_primal(z, generic, delta, cost), abs=1e-3)
    assert svm.fit_generic(z, 1) == pytest.approx(solved[0], abs=1e-2)


def test_without_labels_the_adapted_model_is_the_generic_one():
    assert svm.adapt(np.zeros((1, 0, 2)), np.array([1.0, 2]), 1, 1)[0, 0].tolist() == [1, 2]


@pytest.fixture(scope="module")
def world():
    """Everyone heeds feature 0; half the people like feature 1 and half dislike it."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 12))
    rows = Space.fit(features).rows(features)
    rater, image = np.repeat(np.arange(200), 60), rng.integers(200, size=12_000)
    seen = features[image, 0] + np.where(rater % 2, 1.5, -1.5) * features[image, 1]
    prior = fit_prior(rows, Judgements.of(image, ALONE, np.sign(seen)), rater)
    return rows, prior, features[:, 0] + 1.5 * features[:, 1]


def test_four_telling_questions_reveal_which_school_a_person_belongs_to(world):
    rows, prior, perceived = world
    everything = Judgements.of(np.arange(300), ALONE, np.sign(perceived))
    asked = np.array([], dtype=int)
    for _ in range(4):
        left = np.setdiff1d(np.arange(200), asked)
        order = most_telling(prior, rows, everything[asked], everything[left], np.arange(200))
        asked = np.append(asked, left[order[0]])
    assert accuracy(everything[200:], rows @ prior.mean) < 0.75
    assert accuracy(everything[200:], rows @ personalise(prior, rows, everything[asked])) > 0.85


def test_the_fit_of_how_people_differ_is_the_textbook_em():
    rng = np.random.default_rng(0)
    rater = rng.permutation(np.repeat(np.arange(1, 41), rng.integers(1, 15, 40)))
    design, deviation = rng.normal(size=(len(rater), 5)), rng.normal(size=len(rater))
    guess = np.diag([crowd_prior.CONFORMITY, crowd_prior.LENIENCY, *[crowd_prior.TASTE] * 3])
    covariance, noise, weight = guess, np.mean(deviation**2), crowd_prior.GUESS_IN_RATERS
    for _ in range(crowd_prior.EM_STEPS):
        second, error = weight * guess, 0
        for one in range(1, 41):
            x, y = design[rater == one], deviation[rater == one]
            unsure = np.linalg.inv(x.T @ x / noise + np.linalg.inv(covariance))
            own = unsure @ x.T @ y / noise
            second += unsure + np.outer(own, own)
            error += np.sum((y - x @ own) ** 2) + np.trace(x @ unsure @ x.T)
        covariance, noise = second / (40 + weight), error / len(rater)
    found = crowd_prior._differences(design, deviation, rater)
    assert found[0] == pytest.approx(covariance)
    assert found[1] == pytest.approx(noise)


def test_pairs_adapt_a_model_and_their_order_does_not_matter(world):
    rows, prior, perceived = world
    pairs = Judgements.of(np.arange(150), np.arange(150, 300), 0)
    pairs = Judgements.of(pairs.first, pairs.second, np.sign(pairs.gather(perceived)))
    weights = personalise(prior, rows, pairs[:15])
    assert accuracy(pairs[15:], rows @ weights) > accuracy(pairs[15:], rows @ prior.mean) + 0.1
    assert personalise(prior, rows, pairs[14::-1]) == pytest.approx(weights)


def test_calling_two_images_equal_draws_their_scores_together(world):
    rows, prior, _ = world
    scores = rows @ prior.mean
    equal = Judgements.of([scores.argmax()], [scores.argmin()], 0)
    assert abs(equal.gather(rows @ personalise(prior, rows, equal))[0]) < np.ptp(scores) / 2


def test_feedback_from_both_sides_ranks_the_middle_first_and_references_last():
    scores = np.arange(11.0)
    statements = [Statement(0, 1, than=2), Statement(0, -1, than=8)]
    order = search.best(search.relevance([scores] * 2, statements), 11)
    assert order[0] == 5
    assert set(order[-2:]) == {2, 8}


def test_the_best_few_are_the_start_of_the_whole_order():
    values = np.random.default_rng(0).integers(5, size=50).astype(float)
    assert search.best(values, 7).tolist() == search.best(values, 50)[:7].tolist()


def test_transitivity_puts_the_upper_reference_over_the_lower_within_an_attribute():
    inferred = search.by_transitivity(
        [Statement(0, 1), Statement(0, 1, than=4), Statement(0, -1, than=7), Statement(1, -1, 9)]
    )
    assert list(inferred) == [0]
    assert [inferred[0].first, inferred[0].second, inferred[0].sign] == [[7], [4], [1]]


def test_a_contradiction_reverses_pairs_at_the_edges_of_the_two_sets():
    scores = {0: np.arange(20.0), 1: 2 * np.arange(20.0)}
    inferred = search.by_contradiction(scores, [Statement(0, 1, than=12), Statement(1, -1, than=6)])
    assert inferred[0].first.tolist() == [5, 4, 3]
    assert inferred[0].second.tolist() == [13, 14, 15]
    assert [accuracy(inferred[a], scores[a]) for a in (0, 1)] == [0, 0]


def test_statements_that_can_both_hold_or_concern_unrelated_attributes_do_not_clash():
    line = np.arange(200.0)
    assert not search.by_contradiction({0: line}, [Statement(0, 1, 5), Statement(0, -1, 12)])
    other = np.random.default_rng(0).permutation(line)
    clash = [Statement(0, 1, 198), Statement(1, -1, int(other.argsort()[1]))]
    assert not search.by_contradiction({0: line, 1: other}, clash)
