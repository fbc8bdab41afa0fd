import numpy as np
import pytest

from cocoattr.crowd import workers
from cocoattr.pipeline import lifecycle
from exhaustive import flags
from tests.cast import Person, make_gold, truth, work_until_idle


def erring(rate, seed):
    rng = np.random.default_rng(seed)
    return lambda slots: truth(slots) ^ (rng.random(len(slots)) < rate)


@pytest.fixture
def crowd(make_campaign):
    def run(gold, **settings):
        campaign = make_campaign(
            objects=30, attributes=18, strategy="exhaustive", votes_needed=4, **settings
        )
        if gold:
            make_gold(campaign, "hidden")
        lifecycle.start(campaign)
        rates = {"a": 0.04, "b": 0.04, "fair": 0.04, "sloppy": 0.4}
        people = [Person(campaign, n, erring(r, i)) for i, (n, r) in enumerate(rates.items())]
        work_until_idle(campaign, people)
        return campaign

    return run


def flagged(campaign):
    flags.review(campaign)
    return list(campaign.workers.exclude(flag="").values_list("name", flat=True))


def test_gold_alone_decides_until_two_workers_are_trusted(crowd):
    campaign = crowd(gold=True)
    assert flagged(campaign) == ["sloppy"]
    assert campaign.workers.get(name="sloppy").welcome


def test_two_trusted_workers_become_the_yardstick(crowd):
    campaign = crowd(gold=False)
    workers.trust(campaign.workers.get(name="a"))
    assert flagged(campaign) == []
    workers.trust(campaign.workers.get(name="b"))
    assert flagged(campaign) == ["sloppy"]


def test_nobody_is_flagged_on_too_little_evidence(crowd):
    assert flagged(crowd(gold=True, flag_evidence=500)) == []


def test_a_reviewed_worker_is_not_flagged_again_on_the_same_answers(crowd):
    campaign = crowd(gold=True)
    assert flagged(campaign) == ["sloppy"]
    workers.restore(campaign.workers.get(name="sloppy"))
    workers.trust(campaign.workers.get(name="a"))
    assert flagged(campaign) == []
