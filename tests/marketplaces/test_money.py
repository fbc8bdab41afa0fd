"""The ledger, the budget, bonuses whose outcome is unknown, wages and payroll."""

import csv
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
from django.core.management import call_command
from django.db.models import ProtectedError
from django.http import JsonResponse
from hypothesis import given
from hypothesis import strategies as st

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import workers
from cocoattr.marketplaces import (
    adapters,
    budget,
    earnings,
    ledger,
    pay,
    paying,
    recruiting,
    settling,
    team,
)
from cocoattr.marketplaces.clients.mturk import MTurkClient
from cocoattr.marketplaces.endpoints import Endpoint
from cocoattr.marketplaces.errors import Refused
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import lifecycle
from cocoattr.simulation.sandbox import mturk_api, mturk_state, prolific_state
from cocoattr.simulation.sandbox.clock import Clock
from cocoattr.simulation.sandbox.faults import Fault
from tests.marketplaces.market import careless

PAY_BONUS = "POST bulk-bonus-payments/{id}/pay/"


@given(st.integers(1, 100_000), st.sampled_from([333, 428]), st.sampled_from([0, 20]))
def test_the_fee_set_aside_covers_the_fee_charged(cents, per_mille, vat):
    prolific = prolific_state.Prolific(Clock())
    prolific.fee_rate, prolific.vat_rate = Fraction(per_mille, 1000), Fraction(vat, 100)
    account = {"fee_rate": prolific.cost(100_000) / 100_000 - 1}

    def adapter(name):
        return adapters.of(Recruitment(phase="open", marketplace=name, account=account))

    assert 0 <= adapter("prolific").most_fee(cents) - (prolific.cost(cents) - cents) <= 3
    assert adapter("mturk").most_fee(cents) == mturk_state.fee_on(cents)


@given(st.decimals(1, 100, places=2), st.integers(1, 3600))
def test_pay_is_never_below_the_wage_nor_a_cent_above(wage, seconds):
    exact = Fraction(wage) * 100 * seconds / 3600
    assert exact <= pay.for_time(Campaign(hourly_wage=wage), seconds) < exact + 1


def test_the_ledger_cannot_be_changed(launch):
    market = launch("mturk")
    market.visit("ada")
    market.tick()
    entries = market.campaign.ledger
    entry = entries.get()
    for change in (entry.save, entry.delete, entries.all().delete, lambda: entries.update(cents=0)):
        with pytest.raises(TypeError, match="append-only"):
            change()
    [row] = ledger.rows(market.campaign)
    assert row[4:] == (Decimal("0.80"), Decimal("0.16"), Decimal("0.96"), "USD", "no")
    assert entry.worker.external_id not in row


def test_only_a_rehearsal_can_be_deleted(launch):
    market = launch("mturk")
    market.visit("ada")
    market.wind_up()
    market.campaign.batches.update(real_money=True)
    with pytest.raises(ProtectedError):
        market.campaign.delete()
    market.campaign.batches.update(real_money=False)
    market.campaign.delete()


def test_tax_and_a_change_of_fees_still_end_in_equal_books(launch, sandbox):
    sandbox.prolific.vat_rate = Fraction(1, 5)
    market = launch("prolific", quiz=True)
    market.visit("ada")
    sandbox.prolific.fee_rate = Fraction(428, 1000)
    market.wind_up()
    assert market.campaign.ledger.last().purpose == "fee adjustment"
    recruiting.resume(market.campaign)
    market.tick()
    market.visit("ben")
    market.wind_up()
    assert market.campaign.ledger.filter(purpose="fee adjustment").count() == 1


def test_the_budget_cannot_be_set_below_what_is_promised(launch, paid):
    market = launch(paid)
    market.tick()
    for amount in (Decimal(2), None):
        with pytest.raises(UserError, match="budget"):
            lifecycle.configure(market.campaign, budget=amount)
    market.wind_up()
    lifecycle.configure(market.campaign, budget=Decimal(2))


def test_failed_quizzes_cannot_run_the_budget_over(launch):
    market = launch("prolific", quiz=True, budget=Decimal(5))
    for turn in range(10):
        market.tick()
        if visitor := market.visitor(f"worker {turn}", careless):
            visitor.arrive().work().finish()
            market.tick()
            assert sum(cents for _, cents in visitor.earned) == 80
    assert visitor is None
    market.wind_up()
    assert 200 < market.wallet.spent <= 500


def test_compensation_that_does_not_fit_closes_places_until_it_does(launch, sandbox):
    market = launch("prolific", budget=Decimal("3.70"))
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    sandbox.clock.advance(3600)
    market.tick()
    assert visitor.worker.payments.get().state == "held"
    market.tick(2)
    assert visitor.earned == [("bonus", 80)]


def test_a_compensated_visit_that_turns_up_submitted_is_not_paid_again(launch, sandbox):
    market = launch("prolific")
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    sandbox.clock.advance(3600)
    market.tick()
    market.listed[0].submissions[0].status = "AWAITING REVIEW"
    market.tick(2)
    assert visitor.earned == [("bonus", 80)]
    assert "already compensated" in settling.unpaid(market.campaign)[0].why


def test_an_mturk_error_does_not_quote_the_session_token(sandbox, monkeypatch):
    message = "The signature does not match.\n\nExpected 'x-amz-security-token:secret'"
    refusal = JsonResponse({"__type": "InvalidSignatureException", "message": message}, status=400)
    monkeypatch.setattr(mturk_api, "answer", lambda turk, request: refusal)
    with pytest.raises(Refused, match=r"does not match\.$"):
        MTurkClient(Endpoint("mturk", sandbox.url)).read("get_account_balance")


def test_someone_who_returns_half_way_is_paid_for_that_half(launch):
    market = launch("prolific")
    market.tick()
    visitor = market.visitor("ada").arrive().work(1)
    visitor.give_back()
    market.wind_up()
    assert (visitor.earned, market.counted) == ([("bonus", 40)], 1)


@pytest.mark.parametrize("fault", list(Fault))
def test_an_mturk_bonus_is_paid_once_whatever_goes_wrong(launch, sandbox, fault):
    market = launch("mturk", quiz=True)
    visitor = market.visit("ada")
    sandbox.faults.plan("SendBonus", fault)
    market.tick()
    sandbox.mturk.tokens.clear()  # As after a day.
    market.wind_up()
    assert visitor.earned == [("reward", 80), ("bonus", 40)]


def test_a_prolific_bonus_with_a_lost_reply_is_awaited_and_not_repeated(launch, sandbox):
    market = launch("prolific", quiz=True)
    visitor = market.visit("ada")
    sandbox.prolific.bonus_delay = 300
    sandbox.faults.plan(PAY_BONUS, Fault.THROTTLE, Fault.LOST_REPLY)
    market.tick(4)
    assert "not confirmed" in settling.unpaid(market.campaign)[0].why
    sandbox.clock.advance(301)
    market.wind_up()
    assert (sandbox.calls[PAY_BONUS], visitor.earned) == (2, [("reward", 80), ("bonus", 40)])


@pytest.mark.parametrize("fault", [Fault.ERROR, Fault.LOST_REPLY])
def test_a_bonus_that_never_shows_is_put_before_the_researcher(launch, sandbox, monkeypatch, fault):
    monkeypatch.setattr(paying, "BONUS_PATIENCE", timedelta(0))
    market = launch("prolific", quiz=True)
    visitor = market.visit("ada")
    sandbox.prolific.bonus_delay = 300
    sandbox.faults.plan(PAY_BONUS, fault)
    market.tick(4)
    [row] = settling.unpaid(market.campaign)
    assert (row.choices, sandbox.calls[PAY_BONUS]) == (("was_paid", "send_again"), 1)
    settling.decide(row.payment, "send_again")
    with pytest.raises(UserError, match="cannot be done"):
        settling.decide(row.payment, "send_again")
    sandbox.clock.advance(301)  # One that did get through shows up just in time.
    sandbox.prolific.bonus_delay = 0
    market.wind_up()
    assert visitor.earned == [("reward", 80), ("bonus", 40)]


def test_work_that_approves_itself_reaches_the_ledger(launch, paid, sandbox):
    market = launch(paid)
    market.tick()
    market.visitor("ada").submit_anyway()
    market.tick()
    sandbox.clock.advance(22 * 86_400)
    market.wind_up()
    assert market.campaign.ledger.get().amount == Decimal("0.80")


def test_a_top_up_brings_slow_workers_to_the_wage_once(launch, paid):
    market = launch(paid)
    market.tick()
    visitors = [
        market.visitor(name).arrive().work(seconds=seconds).finish()
        for name, seconds in (("quick", 60), ("slow", 179), ("idle", 3000))
    ]
    market.tick()
    if back_again := market.visitor("slow"):  # on Prolific
        back_again.arrive()
    before = earnings.report(market.campaign)
    assert [round(row.hourly) for row in before.rows] == [24, 8, 0]
    assert earnings.top_up(market.campaign) == before.shortfall
    assert earnings.top_up(market.campaign) == 0
    assert not market.campaign.payments.filter(carrier__state="here").exists()
    market.wind_up()
    after = earnings.report(market.campaign)
    assert 12 <= after.rows[1].hourly < Decimal("12.15")
    assert [sum(cents for _, cents in visitor.earned) for visitor in visitors][::2] == [80, 160]
    assert earnings.top_up(market.campaign) == 0


def test_a_top_up_cannot_pass_the_budget(launch):
    market = launch("mturk", budget=Decimal("1.10"))
    market.tick()
    market.visitor("ada").arrive().work(seconds=240).finish()
    market.tick()
    with pytest.raises(UserError, match="Raise the budget"):
        earnings.top_up(market.campaign)


def test_the_papers_price_is_shown_beside_ours(db):
    [grid] = [row for row in pay.prices(lifecycle.create("priced")) if row.kind == "grid"]
    assert (grid.pay, grid.paper_pay) == (Decimal("0.40"), Decimal("0.10"))
    assert grid.paper_hourly == 3


def test_a_team_is_tallied_in_hours_and_exported_for_payroll(launch, tmp_path):
    market = launch("team", budget=None, budget_hours=Decimal(2))
    market.visitor("=Ada").arrive().work(3, seconds=599.9)
    assert budget.seconds_left(market.campaign) == pytest.approx(5400 - 300, abs=30)
    out = tmp_path / "payroll.csv"
    call_command("payroll", campaign=market.campaign.name, out=out)
    [row] = csv.DictReader(out.read_text().splitlines())
    assert (row["name"], row["pages"]) == ("'=Ada", "3")
    assert float(row["amount"]) == pytest.approx(6, abs=0.1)
    assert not list(earnings.payroll_rows(market.campaign, until=date(2020, 1, 1)))


def test_a_team_link_can_be_revoked_and_renewed(launch, client):
    market = launch("team")
    old = market.visitor("Ada").arrive()
    with pytest.raises(UserError, match="already on the team"):
        team.invite(market.campaign, " ada ")
    workers.revoke(old.worker)
    assert client.get(old.url).status_code == 403
    team.renew(old.worker)
    assert market.visitor("Ada").arrive().work(1).sitting.pages == 1
    assert client.get(old.url).status_code == 403
