"""A team takes a small campaign through the economic stage."""

import numpy as np
import pytest

from cocoattr.crowd import counting, sheets
from cocoattr.pipeline import lifecycle
from tests.cast import Person, work_until_idle


@pytest.mark.parametrize(
    "strategy", ["learned", "distance", "backoff", "population", "random", "category"]
)
def test_a_team_of_exactly_three_finishes(make_campaign, strategy):
    campaign = make_campaign(objects=90, strategy=strategy, page_size=10)
    lifecycle.start(campaign)
    work_until_idle(campaign, [Person(campaign, name) for name in "abc"])

    assert campaign.stage == "done"
    assert campaign.plan.finished == "target"
    batch = sheets.load(campaign, campaign.sheets.filter(seed=False).values_list("pk", flat=True))
    true = (batch.ids[:, None] + np.arange(6)) % 3 == 0
    assert not ((batch.labels == 1) & ~true).any()
    assert (batch.labels == 1).sum() >= 0.65 * true.sum()
    assert counting.rebuild(campaign, repair=False) == 0
