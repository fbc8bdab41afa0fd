"""A budget too small for the target is spent in the way that the researcher chose."""

from decimal import Decimal

import pytest

from cocoattr.crowd import sittings
from cocoattr.crowd.hours import worked
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces import recruiting
from cocoattr.pipeline import lifecycle, outlook
from economic import estimates
from tests.economic.world import World

pytestmark = pytest.mark.django_db


def short_of_hours(shortfall, hours, **settings):
    world = World.start(
        120, 600, campaign={"budget_hours": Decimal(str(hours))}, page_size=50, **settings
    )
    outlook.configure(world.campaign, shortfall=shortfall)
    world.run()
    assert world.campaign.stage == "done"
    assert outlook.outlook(world.campaign).finished == "budget"
    assert 0.55 * hours < worked(world.campaign) < 1.03 * hours
    return world, (world.labels >= 0).sum(axis=1)


def test_all_objects_more_thinly_and_the_rest_when_the_budget_is_raised():
    world, asked = short_of_hours("thin", 2, questions=4)
    assert asked.min() >= 1 and asked.mean() < 3.3
    view = outlook.outlook(world.campaign)
    assert "budget ran out" in view.notices[0]
    assert 3 <= view.shortfall.hours_needed <= 5

    lifecycle.configure(world.campaign, budget_hours=Decimal(12))
    world.run()
    assert ((world.labels >= 0).sum(axis=1) == 4).all()
    assert outlook.outlook(world.campaign).shortfall is None


def test_fewer_objects_get_all_their_questions():
    world, asked = short_of_hours("fewer", 2, questions=4)
    assert (asked == 0).sum() > 200
    assert (asked == 4).sum() > 0.7 * (asked > 0).sum()
    assert estimates.report(world.campaign).left_out == (asked == 0).sum()


def test_fewer_objects_reach_the_target_under_the_learned_strategy():
    world, asked = short_of_hours("fewer", 0.7, strategy="learned")
    truth, found = world.truth[world.seed :][asked > 0], world.labels[asked > 0] == 1
    assert (asked == 0).sum() > 50
    assert found[truth].mean() > 0.72
    assert "left out" in estimates.report(world.campaign).sentence


def test_a_raised_budget_is_not_spent_on_waves_sized_for_the_old_one():
    world = World.start(
        120, 600, campaign={"budget_hours": Decimal("0.01")}, page_size=50, questions=4
    )
    outlook.configure(world.campaign, shortfall="fewer")
    assert not world.run().pages.exists()
    lifecycle.configure(world.campaign, budget_hours=Decimal(4))
    recruiting.resume(world.campaign)
    world.team = [sittings.begin(m.worker, "again", confirmed=True) for m in world.team]
    assert ((world.run().labels >= 0).sum(axis=1) == 4).sum() > 400


def test_pages_that_the_budget_no_longer_covers_leave_the_pool():
    world = World.start(questions=4, campaign={"budget_hours": Decimal(10)})
    settle(world.campaign)
    world.campaign.workers.filter(pk=world.team[0].worker_id).update(seconds=10 * 3600 - 10)
    assert world.turn() == 0
    assert world.run().campaign.stage == "done"
