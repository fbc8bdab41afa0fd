from dataclasses import replace

import numpy as np
import pytest

from cocoattr.algorithms import gold
from cocoattr.algorithms.crowds import make_crowd
from cocoattr.algorithms.planning import Objects, Page, Settings
from cocoattr.algorithms.votes import Votes
from cocoattr.algorithms.workers import Tally, unreliable
from cocoattr.base.errors import UserError


def share_stopped(hit_rate, false_alarm_rate, checks):
    """Of 300 such workers, each tested after every gold answer."""
    rng, workers = np.random.default_rng(0), np.arange(1, 301)
    tally, stopped = Tally.none(), set()
    for _ in range(checks):
        truth = rng.integers(2, size=300)
        tally += Tally.of(
            workers, truth, rng.random(300) < np.where(truth, hit_rate, false_alarm_rate)
        )
        stopped |= set(unreliable(tally))
    return len(stopped) / 300


@pytest.mark.parametrize(
    ("rates", "checks"),
    [((0, 0), 36), ((1, 1), 18), ((0.5, 0.5), 90), ((0.3, 0.3), 200), ((0.1, 0.9), 60)],
)
def test_workers_who_do_not_look_are_stopped(rates, checks):
    assert share_stopped(*rates, checks) > 0.85


@pytest.mark.parametrize("rates", [(0.88, 0.04), (0.7, 0.03), (0.9, 0.15), (1, 0)])
def test_honest_workers_are_not(rates):
    assert share_stopped(*rates, 200) <= 0.01


def test_a_tally_keeps_misses_and_false_alarms_apart():
    tally = Tally.of(worker=[9, 9, 4, 0], truth=[1, 0.25, 0, 1], answer=[0, 1, 1, 1])
    assert tally.workers.tolist() == [4, 9]
    assert tally.counts.tolist() == [[[0, 1], [0, 0]], [[0, 0.75], [1, 0.25]]]


def test_new_workers_get_more_gold_than_proven_ones():
    page = Page(0, np.arange(49), 1, np.zeros(49))
    new, proven = np.zeros((2, 2)), np.array([[20, 1], [2, 18]])
    assert [gold.gold_slots(counts, page, Settings()) for counts in (new, proven)] == [6, 1]
    assert gold.gold_slots(new, replace(page, workers=3), Settings()) == 1
    assert gold.gold_slots(new, page, Settings(gold=False)) == 0


def test_gold_is_half_positive_however_rare_they_are_and_blends_in():
    rng, labels, alike = np.random.default_rng(0), np.zeros(1000, int), np.arange(1000) % 2 == 0
    labels[:20], labels[500:] = 1, -1
    drawn = np.concatenate([gold.draw_gold(labels, alike, 4, rng) for _ in range(100)])
    assert 0.4 < labels[drawn].mean() < 0.6
    assert alike[drawn].all()
    assert len(gold.draw_gold(np.full(5, -1), np.ones(5, bool), 4, rng)) == 0


def test_only_unanimous_or_decided_labels_become_gold():
    objects = Objects.blank(*[np.zeros(1, int)] * 3, 5)
    objects.decided[0, 4] = 1
    votes = Votes.from_counts(np.array([[3, 2, 0, 2, 0]]), np.array([[0, 1, 3, 0, 0]]))
    objects = replace(objects, votes=votes)
    assert gold.near_certain(objects).tolist() == [[1, -1, 0, -1, 1]]
    sure = np.array([[0.9, 0.99, 0.001, 0.99, 1]])
    assert gold.near_certain(objects, sure).tolist() == [[-1, -1, 0, 1, 1]]


def test_replay_hands_out_the_recorded_votes_in_random_order_and_no_fourth():
    shares, rows = np.tile([[0.33], [0.67]], (200, 1)), np.arange(400)
    crowd = make_crowd("replay", shares, np.random.default_rng(0))
    votes = np.array([crowd.answer(0, rows, 0) for _ in range(3)])
    assert votes.sum(axis=0).tolist() == [1, 2] * 200
    assert 0.4 < votes[0].mean() < 0.6
    with pytest.raises(IndexError):
        crowd.answer(0, rows, 0)
    with pytest.raises(UserError, match="recorded votes"):
        make_crowd("replay", np.eye(3), np.random.default_rng(0))


def test_the_noisy_crowd_errs_together_and_has_six_clickers():
    shares, rows = np.tile([0.0, 1.0], (4000, 1)), np.arange(4000)
    crowd = make_crowd("noisy", shares, np.random.default_rng(0))
    votes = np.array([[crowd.answer(w, rows, a) for a in (0, 1)] for w in crowd.workers])
    clicker = np.isin(crowd.workers, crowd.clickers)
    assert clicker.sum() == 6
    assert votes[clicker].mean(axis=(0, 2)) == pytest.approx([0.3, 0.3], abs=0.02)
    assert votes[~clicker].mean(axis=(0, 2)) == pytest.approx([0.05, 0.835], abs=0.02)
    assert np.corrcoef(votes[~clicker][:2, 1])[0, 1] > 0.05
