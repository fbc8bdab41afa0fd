import numpy as np
import pytest
from scipy.special import expit, logit

from cocoattr.algorithms import aggregation
from cocoattr.algorithms.aggregation import majority, worker_model


@pytest.fixture
def rng(monkeypatch):
    monkeypatch.setattr(aggregation, "MAX_CHAINS", 1)
    return np.random.default_rng(0)


def crowd(rng, hit, false_alarm, votes=3, items=1500, prevalence=0.3, confusion=0.0):
    truth = rng.random(items) < prevalence
    worker = rng.random((items, len(hit))).argsort(axis=1)[:, :votes]
    chance = np.where(truth[:, None], np.array(hit)[worker], np.array(false_alarm)[worker])
    chance = expit(logit(chance) + confusion * rng.normal(size=(items, 1)))
    yes = rng.random(chance.shape) < chance
    return (np.repeat(np.arange(items), votes), worker.ravel(), yes.ravel()), truth


def test_majority_gives_the_share_of_yes_and_a_tie_is_no():
    result = majority([0, 0, 0, 1, 1], [0, 1, 2, 0, 1], [1, 1, 0, 1, 0])
    assert result.probability == pytest.approx([2 / 3, 1 / 2])
    assert result.labels.tolist() == [True, False]


def test_a_worker_who_repeats_a_vote_is_heard_once():
    result = majority([0] * 5, [0, 0, 0, 1, 2], [1, 1, 1, 0, 0])
    assert result.probability == pytest.approx([1 / 3])


def test_miss_and_false_alarm_rates_are_told_apart(rng):
    hit, false_alarm = [0.95, 0.95, 0.95, 0.5, 0.95], [0.05, 0.05, 0.05, 0.05, 0.5]
    result = worker_model(*crowd(rng, hit, false_alarm, votes=5)[0], rng=rng)
    assert result.miss == pytest.approx(1 - np.array(hit), abs=0.06)
    assert result.false_alarm == pytest.approx(false_alarm, abs=0.06)


def test_random_clickers_are_outweighed_and_probabilities_are_calibrated(rng):
    votes, truth = crowd(rng, [0.9] * 5 + [0.5] * 5, [0.1] * 5 + [0.5] * 5, votes=5)
    result = worker_model(*votes, rng=rng)
    accuracy = np.mean(result.labels == truth)
    assert accuracy > np.mean(majority(*votes).labels == truth) + 0.05
    confidence = np.maximum(result.probability, 1 - result.probability)
    assert confidence.mean() == pytest.approx(accuracy, abs=0.05)


@pytest.mark.parametrize(
    ("workers", "votes", "prevalence"),
    [(60, 1, 0.05), (1, 1, 0.5), (2, 2, 0.1), (3, 3, 0.9), (2000, 3, 0.1), (60, 3, 0.01)],
)
def test_the_model_does_no_harm_where_there_is_little_to_learn(rng, workers, votes, prevalence):
    given, truth = crowd(rng, [0.92] * workers, [0.01] * workers, votes, 1500, prevalence, 1)
    modelled = np.mean(worker_model(*given, rng=rng).labels == truth)
    assert modelled >= np.mean(majority(*given).labels == truth) - 0.01


def test_gold_is_kept_and_exposes_a_majority_that_colludes(rng):
    (item, worker, yes), truth = crowd(rng, [0.97] * 3, [0.03] * 3, items=300, prevalence=0.5)
    yes = np.where(worker > 0, (rng.random(300) < 0.5)[item], yes)
    gold = np.where(np.arange(300) < 150, truth, np.nan)
    result = worker_model(item, worker, yes, gold, rng=rng)
    assert result.probability[:150].tolist() == truth[:150].tolist()
    assert result.miss[0] < 0.3 < result.miss[1]
    without = worker_model(item, worker, yes, rng=rng)
    assert np.mean((result.labels == truth)[150:]) > np.mean((without.labels == truth)[150:]) + 0.1


def test_a_yes_always_rests_on_somebodys_yes(rng):
    votes, _ = crowd(rng, [0.95] * 4 + [0.01], [0.05] * 4 + [0.01], votes=2, prevalence=0.9)
    assert not worker_model(*votes, rng=rng).labels[majority(*votes).probability == 0].any()
