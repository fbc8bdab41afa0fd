"""The budget holds when fees rise, when news comes late, and while a team has pages in hand."""

from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.crowd import handout
from cocoattr.crowd.models import Sitting
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces import budget, collecting, cycle, earnings, ledger, recruiting, settling
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import lifecycle, outlook
from tests.cast import Person
from tests.marketplaces.market import made_up

CORPORATE = Fraction(428, 1000)


def spend_the_rest(market):
    """Recruit and work until the budget buys no more. Returns those who worked."""
    visitors = []
    while True:
        market.tick(2)
        if not (visitor := market.visitor(f"worker {len(visitors)}")):
            return visitors
        visitors.append(visitor.arrive().work(seconds=119).finish())


def test_the_stage_ends_when_the_last_cents_buy_a_page_but_no_place(launch, paid):
    settings = {"strategy": "distance", "questions": 6, "page_size": 5, "grid_objects": 10}
    market = launch(paid, objects=80, seed_floor=1, seed_share=0.05, **settings)
    while market.campaign.stage != "economic":
        settle(market.campaign)
        market.visit(f"seeder {market.campaign.workers.count()}")
        settle(market.campaign)
        market.campaign.refresh_from_db()
    recruiting.stop(market.campaign)
    market.tick(3)
    # The shortest place holds several pages, and this buys about three.
    Recruitment.objects.update(reserve_share=0, sitting_minutes=30)
    lifecycle.configure(market.campaign, budget=Decimal(ledger.spent(market.campaign) + 100) / 100)
    recruiting.resume(market.campaign)
    for _ in range(3):
        market.tick()
        settle(market.campaign)
    assert not market.on_offer
    market.campaign.refresh_from_db()
    assert outlook.outlook(market.campaign).finished == "budget"


def test_a_study_is_not_extended_at_a_fee_that_has_risen(launch, sandbox):
    market = launch("prolific", budget=Decimal(17), objects=40, reserve_share=0.02)
    market.tick()
    sandbox.prolific.fee_rate = CORPORATE
    visitors = spend_the_rest(market)
    market.wind_up()
    assert 1550 < market.wallet.spent <= 1700
    assert all(visitor.earned == [("reward", 80)] for visitor in visitors)


def test_top_ups_leave_room_for_a_rise_in_the_fees_of_people_at_work(launch, sandbox):
    market = launch("prolific", budget=Decimal("5.40"))
    market.tick()
    market.visitor("slow").arrive().work(seconds=3000).finish()
    market.tick()
    at_work = [market.visitor(name).arrive().work() for name in ("ada", "ben", "cleo")]
    with pytest.raises(UserError, match="Raise the budget"):
        earnings.top_up(market.campaign)  # It would take the budget to its last cents.
    sandbox.prolific.fee_rate = CORPORATE
    for visitor in at_work:
        visitor.finish()
    market.wind_up()
    assert all(visitor.earned == [("reward", 80)] for visitor in at_work)


def test_after_a_steep_rise_what_does_not_fit_waits_for_a_higher_budget(launch, sandbox):
    market = launch("prolific", budget=Decimal(4))
    market.tick()
    visitors = [market.visitor(name).arrive().work().finish() for name in ("ada", "ben", "cleo")]
    sandbox.prolific.fee_rate = Fraction(1)
    market.tick(3)
    assert market.wallet.spent == 320
    assert "room in the budget" in " ".join(recruiting.problems(market.campaign))
    lifecycle.configure(market.campaign, budget=Decimal(5))
    market.wind_up()
    assert all(visitor.earned == [("reward", 80)] for visitor in visitors)


@pytest.fixture
def late(launch, monkeypatch):
    """A closed HIT whose one visitor has finished unseen, and a way to let MTurk show them."""
    monkeypatch.setattr(collecting, "COUNTER_LAG", timedelta(0))
    market = launch("mturk", budget=Decimal(3))
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    assignment = market.state.assignments[visitor.assignment]
    assignment.hit.assignments.remove(assignment)
    market.wind_up()
    recruiting.resume(market.campaign)

    def show():
        assignment.hit.assignments.append(assignment)
        visitor.finish()
        market.campaign.batches.update(looked=timezone.now() - cycle.SLOW_LOOK)

    return market, visitor, show


def test_a_place_stays_set_aside_for_a_submission_that_may_yet_show(late):
    market, visitor, show = late
    assert len(spend_the_rest(market)) == 1
    show()
    market.wind_up()
    assert (visitor.earned, market.wallet.spent) == ([("reward", 80)], 192)


def test_that_place_is_freed_after_a_day(late):
    market, visitor, _ = late
    Sitting.objects.filter(pk=visitor.sitting_id).update(ended=timezone.now() - timedelta(days=1))
    assert len(spend_the_rest(market)) == 2


def test_made_up_visits_cannot_tie_up_more_than_the_open_places(launch, monkeypatch):
    monkeypatch.setattr(collecting, "COUNTER_LAG", timedelta(0))
    market = launch("mturk", open_places=2)
    for turn in range(3):
        market.tick()
        for number in range(2):
            made_up(market, f"{turn}{number}").arrive().work()
        market.wind_up()
        recruiting.resume(market.campaign)
    position = budget.position(market.campaign)
    assert position.committed - position.reserve == 2 * Decimal("0.96")


def test_a_submission_with_no_place_set_aside_waits_for_room(late, monkeypatch):
    market, visitor, show = late
    monkeypatch.setattr(budget, "_in_late_news", lambda recruitment: 0)
    spend_the_rest(market)
    lifecycle.configure(market.campaign, budget=Decimal(2))
    show()
    market.tick(2)
    assert (visitor.earned, ledger.spent(market.campaign), market.counted) == ([], 192, 6)
    assert "room in the budget" in settling.unpaid(market.campaign)[0].why
    lifecycle.configure(market.campaign, budget=Decimal(3))
    market.wind_up()
    assert visitor.earned == [("reward", 80)]


@pytest.mark.parametrize("limit", [{"budget": Decimal(12)}, {"budget_hours": Decimal(1)}])
def test_a_team_working_at_once_stays_within_its_budget_with_no_tick(launch, limit):
    campaign = launch("team", objects=40, **{"budget": None} | limit).campaign
    people = [Person(campaign, name) for name in "abcdefg"]
    while in_hand := [(person, page) for person in people if (page := person.take())]:
        for person, page in in_hand:
            handout.hold_next(person.sitting.pk)
            campaign.assignments.filter(pk=page.pk).update(seconds=140)
            assert person.submit(page).state == "counted"
    assert 11 <= budget.position(campaign).spent <= 12
    assert budget.seconds_left(campaign) == 0


def test_a_second_turn_at_a_page_is_in_the_budget_as_it_is_on_the_payroll(launch):
    campaign = launch("team", objects=1).campaign
    person = Person(campaign, "ada")
    first = person.take()
    campaign.assignments.update(deadline=timezone.now())
    handout.expire(campaign)
    second = person.take()
    campaign.assignments.update(seconds=300)
    assert [person.submit(page).state for page in (second, first)] == ["counted", "surplus"]
    [(*_, owed, _)] = earnings.payroll_rows(campaign)
    assert float(budget.position(campaign).spent) == pytest.approx(float(owed), abs=0.011)
