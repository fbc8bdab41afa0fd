import numpy as np
import pytest

from cocoattr.algorithms import seed_growth, whole_campaign
from cocoattr.algorithms.forecasting import forecast
from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.simulator import simulate
from cocoattr.base.errors import UserError
from tests.algorithms.worlds import scenario, world


@pytest.mark.parametrize("crowd", ["replay", "noisy"])
def test_a_forecast_from_the_seed_is_near_what_the_campaign_then_costs(crowd):
    case, shares = scenario(crowd, seed_rows=400, objects=800)
    curves = forecast(case.seed, case.fitting(Settings()), 800)
    for strategy, curve in curves.items():
        fresh, _ = scenario(crowd, seed_rows=400, objects=800)
        actual = simulate(fresh, Settings(strategy)).figures(shares)
        assert curve.at_target.slots == pytest.approx(actual["slots_per_object"], rel=0.25)
        assert curve.at_target.recall == pytest.approx(actual["recall"], abs=0.06)
        assert curve.points[0].recall < 0.6 < 0.85 < curve.points[-1].recall


@pytest.mark.parametrize(("votes_needed", "team"), [(3, 1), (5, 5)])
def test_the_papers_strategy_is_priced_with_its_whole_panel(votes_needed, team):
    seed = scenario("replay", seed_rows=100)[0].seed
    settings = Settings(votes_needed=votes_needed, votes_cap=team, questions=4)
    assert (
        forecast(seed, settings, 100, ["distance"])["distance"].at_target.answers
        == 4 * votes_needed
    )


def test_a_tiny_seed_gives_no_forecast():
    with pytest.raises(UserError, match="at least"):
        forecast(scenario("perfect", seed_rows=5)[0].seed, Settings(), 100)


def test_a_seed_grows_only_while_enough_objects_remain_to_repay_it():
    seed = scenario("perfect", seed_rows=200, categories=30)[0].seed
    assert seed_growth.next_size(seed, Settings(), 100_000, 26) == 400
    assert seed_growth.next_size(seed, Settings(), 500, 26) is None


@pytest.mark.parametrize("objects", [1, 9, 40, 600, 188_000])
def test_the_first_seed_fits_the_campaign(objects):
    assert (
        min(objects, 10)
        <= seed_growth.first_size(objects, 29)
        <= min(objects, max(objects // 4, 10))
    )


def test_a_whole_campaign_costs_far_less_with_a_learned_planner_and_its_own_seed():
    table = world(2000)
    paper = whole_campaign.run(*table, "noisy", Settings("distance", questions=8), 0.36, 200)
    ours = whole_campaign.run(
        *table, "noisy", Settings(target_recall=paper.quality["recall"]), 0.36
    )
    assert ours.seed_answers == ours.seed_objects * 24 * 3
    assert len(ours.economic.labels) == 2000 - ours.seed_objects
    assert ours.economic.slots + 0.36 * ours.seed_answers < len(paper.economic.answers) / 2
    assert np.isclose(ours.quality["recall"], paper.quality["recall"], atol=0.06)
