from dataclasses import replace

import numpy as np
import pytest

from cocoattr.algorithms import planners
from cocoattr.algorithms.ela import Ela
from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.simulator import Scenario, Simulation, simulate
from tests.algorithms.plain_ela import PlainEla
from tests.algorithms.worlds import scenario, world


def walk(ela, truth, category, family, steps, strategy, hybrid=False, luck=None):
    history, allowed = np.zeros((len(truth), 0), int), np.ones(truth.shape[1], bool)
    fallbacks = 0
    for _ in range(steps):
        asked, fell_back = ela.next_questions(
            category, family, history, allowed, strategy, hybrid, luck
        )
        history = np.column_stack([history, 2 * asked + truth[np.arange(len(truth)), asked]])
        fallbacks += fell_back.sum()
    return history, fallbacks


@pytest.mark.parametrize("strategy", ["random", "population", "backoff", "distance", "category"])
@pytest.mark.parametrize(("hybrid", "holes"), [(False, 0), (True, 0), (False, 0.1)])
def test_the_batch_asks_what_the_plain_version_asks(strategy, hybrid, holes):
    shares, category, family = world(730)
    rng, truth = np.random.default_rng(1), shares.astype(np.int8)
    seed = np.where(rng.random((700, 24)) < holes, -1, truth[:700]), category[:700], family[:700]
    truth, category, family = truth[700:], category[700:].copy(), family[700:].copy()
    category[:4], family[:2] = 99, 77  # A category that the seed lacks, and a supercategory.
    luck, plain = rng.random(truth.shape), PlainEla(*seed)

    history, fallbacks = walk(Ela(*seed), truth, category, family, 20, strategy, hybrid, luck)

    assert fallbacks > 30 or strategy == "category"
    for row, steps in enumerate(history):
        for step in range(20):
            so_far = steps[:step] >> 1, steps[:step] & 1
            expected = plain.next_question(
                category[row], family[row], *so_far, strategy, hybrid, luck[row]
            )
            assert steps[step] >> 1 == expected


def test_the_first_question_blends_category_and_supercategory():
    # Donuts: 0.6 against 0.4. All food: 0.2 against 0.8. Eq. 3 gives 0.4 against 0.6.
    labels = np.array([[1, 0]] * 3 + [[0, 1]] * 12, np.int8)
    ela = Ela(labels, np.array([0] * 5 + [1] * 10), np.zeros(15, int))
    one = np.zeros(1, int)
    assert walk(ela, labels[:1], one, one, 1, "distance")[0][0, 0] >> 1 == 1
    assert walk(ela, labels[:1], one, one, 1, "category")[0][0, 0] >> 1 == 0


def test_the_order_of_seed_rows_changes_nothing():
    shares, category, family = world(600)
    labels, order = shares.astype(np.int8), np.random.default_rng(0).permutation(500)
    walks = [
        walk(
            Ela(labels[r], category[r], family[r]),
            labels[500:],
            category[500:],
            family[500:],
            20,
            "distance",
        )[0]
        for r in (np.arange(500), order)
    ]
    assert (walks[0] == walks[1]).all()


def test_each_question_gets_three_different_workers_on_pages_of_siblings():
    case, shares = scenario("perfect", objects=200)
    outcome = simulate(case, Settings("distance", questions=5))
    answers = outcome.answers
    assert outcome.figures(shares)["answers_per_object"] == 15
    assert len({*zip(answers.object, answers.attribute, answers.worker, strict=True)}) == 3000
    family = case.objects.supercategory[answers.object - 400]
    assert (
        len({*zip(outcome.assignment, answers.attribute, family, strict=True)})
        == outcome.slots // 50
    )


def test_a_target_sets_questions_per_supercategory_and_the_estimate_covers_the_result():
    case, shares = scenario("perfect", seed_rows=1500)
    settings = Settings("distance", target_recall=0.8)
    planner = planners.load(planners.dump(planners.fit(case.seed, settings)))
    figures = Simulation(case, settings, planner).run(settings).figures(shares)
    assert 0.78 < figures["object_recall"] < 0.9
    low, high = figures["estimated_recall_interval"]
    assert low < figures["recall"] < high < low + 0.1
    families = np.arange(2)
    more = planner.questions(families, replace(settings, target_recall=0.95))
    assert (more > planner.questions(families, settings)).all()


@pytest.mark.parametrize("lacks", ["categories", "attributes"])
def test_the_interval_allows_for_what_the_seed_lacks(lacks):
    shares, category, family = world(1500, categories=12)
    if lacks == "categories":
        shares, category, family = (a[np.argsort(category)] for a in (shares, category, family))
    else:
        shares[:1000, :12] = np.nan
    case = Scenario.build(shares, category, family, 1000, "perfect")
    outcome = simulate(case, Settings("distance", questions=5))
    recall = outcome.figures(shares[1000:])["recall"]
    assert outcome.estimate.interval[0] < recall < outcome.estimate.recall - 0.1


def test_asking_everything_finds_everything_but_a_retired_attribute():
    case, shares = scenario("perfect", objects=30)
    labels = simulate(case, Settings("backoff", questions=99, retired=(3,))).labels
    assert (labels[:, 3] == -1).all()
    assert (np.delete(labels, 3, axis=1) == np.delete(shares, 3, axis=1)).all()
