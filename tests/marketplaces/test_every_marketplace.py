"""The suite that all three adapters pass."""

from decimal import Decimal

import pytest

from cocoattr.crowd import sheets, workers
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces import budget, earnings, launching, recruiting, settling
from cocoattr.pipeline import lifecycle, stages
from cocoattr.recognition import comparisons
from tests.marketplaces.market import careless


@pytest.fixture(params=["team", "mturk", "prolific"])
def marketplace(request):
    return request.param


def test_the_review_says_where_and_that_the_money_is_not_real(launch, marketplace):
    review = launching.review(launch(marketplace, launched=False).campaign)
    assert not review.problems
    assert not review.real_money
    assert ("team" if marketplace == "team" else "local sandbox") in review.where


def test_a_campaign_is_labelled_by_distinct_workers_and_all_are_paid(launch, marketplace):
    market = launch(marketplace, objects=4)
    for turn in range(40):
        market.tick()
        if visitor := market.visitor(f"worker {turn % 8}"):
            visitor.arrive().work().finish()
        stages.advance(market.campaign)
        if market.campaign.stage == "done":
            break
    assert market.campaign.stage == "done"
    ids = list(market.campaign.instances.values_list("id", flat=True))
    yes, no = sheets.load(market.campaign, ids).counts()
    assert ((yes + no) == 3).all()
    market.wind_up()
    assert not settling.unpaid(market.campaign)
    assert len(earnings.report(market.campaign).rows) >= 3
    position = budget.position(market.campaign)
    assert position.committed == position.reserve


def test_discovery_pages_work(launch, marketplace):
    market = launch(marketplace, attributes=0)
    market.visit("ada")
    market.tick()
    assert market.campaign.assignments.filter(kind="discovery", state="counted").exists()


def test_economic_pages_work(launch, marketplace):
    options = {"strategy": "distance", "questions": 1, "votes_needed": 1, "grid_objects": 10}
    market = launch(marketplace, objects=24, seed_floor=3, **options)
    for turn in range(3):
        market.tick()
        if visitor := market.visitor(f"worker {turn}"):
            visitor.arrive().work().finish()
        market.tick()
        settle(market.campaign)
    assert market.campaign.assignments.filter(kind="economic", state="counted").exists()


def test_comparisons_work_even_after_labelling_has_finished(launch, marketplace):
    market = launch(marketplace, objects=9, votes_needed=1, grid_objects=10)
    market.visit("ada")
    market.tick()
    stages.advance(market.campaign)
    assert market.campaign.stage == "done"
    comparisons.request(market.campaign.attributes.first(), pairs=2)
    market.visit("ben")
    market.tick()
    assert market.campaign.assignments.filter(kind=comparisons.KIND, state="counted").exists()


def test_the_quiz_comes_first_and_only_once(launch, marketplace):
    market = launch(marketplace, quiz=True, grid_objects=2, objects=60)
    visitor = market.visit("ada")
    market.tick()
    kinds = list(visitor.worker.assignments.order_by("id").values_list("kind", flat=True))
    assert kinds[0] == "quiz"
    assert set(kinds[1:]) == {"grid"}


def test_someone_who_fails_the_quiz_adds_no_votes(launch, marketplace):
    market = launch(marketplace, quiz=True)
    visitor = market.visit("ada", careless)
    market.tick()
    assert visitor.worker.qualification == "failed"
    assert not market.counted


def test_a_reload_returns_to_the_same_sitting(launch, marketplace):
    market = launch(marketplace)
    market.tick()
    visitor = market.visitor("ada").arrive().work(1)
    assert visitor.sitting_id == visitor.arrive().sitting_id


def test_an_altered_link_opens_nothing(launch, marketplace, client):
    market = launch(marketplace)
    market.tick()
    path, _, query = market.visitor("ada").url.partition("?")
    assert client.get(f"{path[:-3]}--/?{query}").status_code == 403
    assert not market.campaign.workers.filter(sittings__isnull=False).exists()


def test_entry_pages_can_be_framed_and_set_no_cookie(launch, marketplace, client):
    market = launch(marketplace)
    market.tick()
    response = client.get(market.visitor("ada").url)
    assert "X-Frame-Options" not in response.headers
    assert not response.cookies


def test_discarded_work_is_still_owed(launch, marketplace):
    market = launch(marketplace)
    market.tick()
    visitor = market.visitor("ada").arrive().work(1, seconds=60)
    workers.discard(visitor.worker)
    visitor.finish()
    market.wind_up()
    [row] = earnings.report(market.campaign).rows
    assert row.paid + row.owed >= Decimal("0.20")


def test_stopping_lets_a_page_in_hand_be_finished_and_nobody_new_in(launch, marketplace, client):
    market = launch(marketplace)
    market.tick()
    visitor = market.visitor("ada").arrive()
    page = client.get(visitor.page).context["assignment"]
    recruiting.stop(market.campaign)
    market.tick()
    late = market.visitor("ben")
    assert not late or client.get(late.url).status_code == 403
    assert client.post(f"{visitor.page}{page.pk}/submit").status_code == 200
    visitor.work().finish()
    market.wind_up()
    assert market.counted
    assert not settling.unpaid(market.campaign)
    recruiting.resume(market.campaign)
    market.visit("ben")


def test_work_stops_at_the_budget_and_goes_on_when_it_is_raised(launch, marketplace):
    market = launch(marketplace, budget=Decimal(3))
    for turn in range(20):
        market.tick(2)
        visitor = market.visitor(f"worker {turn}")
        if not visitor or not market.recruitment.recruiting:
            break
        visitor.arrive().work(2, seconds=100).work(100 * (marketplace != "team")).finish()
    assert 2 <= turn < 19
    assert "budget" in recruiting.problems(market.campaign)[0]
    assert budget.position(market.campaign).spent <= 3
    lifecycle.configure(market.campaign, budget=Decimal(50))
    recruiting.resume(market.campaign)
    market.visit("late")
