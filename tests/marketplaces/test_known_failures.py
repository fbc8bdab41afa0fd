"""Things that went wrong for people running crowd tasks with other tools."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.crowd import hits, workers
from cocoattr.marketplaces import (
    adapters,
    budget,
    collecting,
    cycle,
    earnings,
    launching,
    ledger,
    recruiting,
    settling,
)
from cocoattr.marketplaces.clients import mturk as mturk_client
from cocoattr.marketplaces.clients import prolific as prolific_client
from cocoattr.pipeline import lifecycle
from cocoattr.simulation.sandbox.faults import Fault
from tests.marketplaces.market import careless

APPROVE = {"mturk": "ApproveAssignment", "prolific": "POST submissions/{id}/transition/"}
CREATE = {"mturk": "CreateHITWithHITType", "prolific": "POST studies/"}
HOUR = 3600


@pytest.fixture
def no_lag(monkeypatch):
    monkeypatch.setattr(collecting, "COUNTER_LAG", timedelta(0))


def test_a_completion_seen_again_and_again_is_paid_once(launch, paid):
    market = launch(paid, quiz=True)
    visitor = market.visit("ada")
    for _ in range(3):
        visitor.last_page()
        market.tick()
    assert visitor.earned == [("reward", 80), ("bonus", 40)]
    market.wind_up()


def test_paid_shows_only_once_the_marketplace_confirms(launch, paid, sandbox):
    market = launch(paid)
    visitor = market.visit("ada")
    sandbox.faults.plan(APPROVE[paid], Fault.ERROR, Fault.THROTTLE)
    for _ in range(2):
        market.tick()
        assert [row.worker for row in settling.unpaid(market.campaign)] == [visitor.worker]
        assert not ledger.spent(market.campaign)
    market.tick()
    assert visitor.earned == [("reward", 80)]
    assert not settling.unpaid(market.campaign)


def test_a_participant_who_finishes_but_times_out_is_paid_by_bonus(launch, sandbox):
    market = launch("prolific")
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    assert "not yet submitted" in settling.unpaid(market.campaign)[0].why
    sandbox.clock.advance(HOUR)
    market.wind_up()
    assert visitor.earned == [("bonus", 80)]
    assert visitor.worker.payments.get().purpose == "compensation"
    assert "you need no code" in visitor.last_page().text


def test_failures_are_not_replaced_for_ever(launch, paid, monkeypatch):
    monkeypatch.setattr(recruiting, "MOST_FRUITLESS", 4)
    market = launch(paid, quiz=True)
    for turn in range(4):
        market.visit(f"worker {turn}", careless)
    market.tick(2)
    assert not market.on_offer
    assert "brought no work" in recruiting.problems(market.campaign)[0]
    recruiting.resume(market.campaign)
    market.tick()
    assert market.on_offer


def test_an_assignment_id_that_passes_on_pays_and_counts_only_its_submitter(launch):
    market = launch("mturk", quiz=True)
    market.tick()
    first = market.visitor("ada").arrive().work(2)
    first.give_back()
    second = market.visitor("ben").arrive().work().finish()
    assert first.assignment == second.assignment
    market.wind_up()
    assert (first.earned, second.earned) == ([], [("reward", 80), ("bonus", 40)])
    assert (first.worker.pages, first.worker.qualification) == (0, "untested")
    assert not hits.out(market.campaign).exists()
    [half_done] = settling.unpaid(market.campaign)
    assert (half_done.worker, half_done.amount) == (first.worker, Decimal("0.40"))


@pytest.mark.parametrize("people", [4, 5])
def test_everyone_is_paid_beyond_one_page_and_at_an_exact_multiple(
    launch, paid, people, monkeypatch
):
    for client in (mturk_client, prolific_client):
        monkeypatch.setattr(client, "PAGE_SIZE", 2)
    market = launch(paid, open_places=people)
    market.tick()
    visitors = [market.visitor(f"w{n}").arrive().work().finish() for n in range(people)]
    market.wind_up()
    assert all(visitor.earned == [("reward", 80)] for visitor in visitors)


def test_reaching_the_end_cuts_nobody_off(launch, paid):
    market = launch(paid)
    market.tick()
    visitor = market.visitor("ada").arrive().work(1)
    hits.withdraw(market.campaign)
    market.tick(2)
    assert not market.on_offer
    assert "paid in full" in visitor.last_page().text
    visitor.finish()
    market.wind_up()
    assert visitor.earned == [("reward", 80)]


def test_a_batch_whose_creation_was_never_answered_is_found_again(launch, paid, sandbox):
    market = launch(paid)
    sandbox.faults.plan(CREATE[paid], Fault.ERROR, Fault.LOST_REPLY)
    market.tick(2)
    assert not market.campaign.batches.get().external_id
    sandbox.mturk.tokens.clear()  # As after a day: only our own reference is left to go by.
    market.visit("ada")
    assert [batch.id for batch in market.listed] == [market.campaign.batches.get().external_id]


def test_a_batch_lost_in_a_crash_is_found_and_closed_by_a_stop(launch, paid, sandbox):
    market = launch(paid)
    sandbox.faults.plan(CREATE[paid], Fault.LOST_REPLY)
    market.tick()
    market.wind_up()
    assert len(market.listed) == 1
    assert market.campaign.batches.get().settled


def test_a_submission_reported_after_its_visit_was_given_up_still_counts(launch, no_lag):
    market = launch("mturk")
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    assignment = market.state.assignments[visitor.assignment]
    assignment.hit.assignments.remove(assignment)  # MTurk's reports lag behind.
    market.wind_up()
    assert visitor.sitting.status == "void"
    assignment.hit.assignments.append(assignment)
    visitor.finish()
    market.campaign.batches.update(looked=timezone.now() - cycle.SLOW_LOOK)
    market.tick()
    assert (market.counted, visitor.earned) == (2, [("reward", 80)])


def test_answers_with_no_submission_are_reported_and_can_be_compensated(launch, sandbox, no_lag):
    market = launch("mturk")
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    visitor.give_back()
    market.wind_up()
    [row] = settling.unpaid(market.campaign)
    assert (row.choices, market.counted) == (("compensate", "dismiss"), 0)
    settling.compensate(row.visit)
    with pytest.raises(UserError):
        settling.compensate(row.visit)
    market.tick(2)
    assert market.visitor("ben") is None
    market.visitor("ada").arrive().finish()
    market.wind_up()
    assert sorted(visitor.earned) == [("bonus", 80), ("reward", 1)]
    assert not settling.unpaid(market.campaign)


def test_the_hand_back_is_the_same_after_a_reload(launch, paid):
    market = launch(paid)
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    assert visitor.last_page().context["way"] == visitor.arrive().last_page().context["way"]
    assert visitor.sitting.pages == 2


def test_places_wait_visibly_for_funds_and_no_work_is_dropped(launch, paid):
    market = launch(paid)
    pool = hits.open_work(market.campaign)
    market.wallet.balance = 100
    market.tick(2)
    assert not market.listed
    assert "Add funds" in " ".join(recruiting.problems(market.campaign))
    assert hits.open_work(market.campaign) == pool
    market.wallet.balance = 10_000
    market.tick()
    assert (market.on_offer, recruiting.problems(market.campaign)) == (3, [])


def test_the_quiz_is_priced_apart_and_paid_once(launch, paid):
    market = launch(paid, quiz=True, open_places=12)
    market.visit("ada")
    visitor = market.visit("ada")
    market.wind_up()
    assert sorted(visitor.earned) == [("bonus", 40), ("reward", 80), ("reward", 80)]


def test_failing_the_quiz_on_prolific_pays_for_the_quiz_and_gives_the_place_back(launch, client):
    market = launch("prolific", quiz=True, sitting_minutes=10)
    visitor = market.visit("ada", careless)
    declines = market.visitor("ben")
    market.state.complete(declines.id, client.get(declines.url).context["decline_url"][-8:])
    asked = market.listed[0].submissions
    for submission in asked:  # Prolific only asks for the return, and people take their time.
        submission.status = "AWAITING REVIEW"
    market.tick()
    assert ["asked to return" in row.why for row in settling.unpaid(market.campaign)] == [True] * 2
    for submission in asked:
        submission.status = "RETURNED"
    market.tick(2)
    assert not settling.unpaid(market.campaign)
    assert (visitor.earned, declines.earned) == ([("bonus", 80)], [])
    # Both places reopen, beside the three that were kept on offer meanwhile.
    assert (market.on_offer, market.visitor("ada")) == (5, None)


def test_a_campaign_keeps_the_environment_it_was_launched_in(launch, paid, settings, sandbox):
    market = launch(paid)
    settings.MTURK_ENDPOINT = settings.PROLIFIC_ENDPOINT = "no longer valid"
    market.tick()
    batch = market.campaign.batches.get()
    assert (batch.endpoint, batch.real_money, market.on_offer) == (sandbox.url, False, 3)
    assert "no real money" in market.recruitment.where


def test_an_expiry_that_is_already_done_is_no_failure(launch, sandbox, monkeypatch):
    market = launch("mturk")
    market.tick()
    moment = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: moment)
    adapter = adapters.paid(market.recruitment)
    batch = market.campaign.batches.get()
    listing = adapter.look(batch)
    for _ in range(2):
        adapter.halt(batch, listing, for_good=True)
    assert (sandbox.calls["UpdateExpirationForHIT"], market.on_offer) == (2, 0)


def test_only_work_done_leads_to_exclusion_and_it_can_be_undone(launch, paid, sandbox, no_lag):
    market = launch(paid, open_places=12)
    market.tick()
    market.visitor("surplus").arrive().give_back()
    worker = market.visit("ada").worker
    workers.discard(worker)
    market.tick()
    assert market.visitor("ada") is None
    assert market.visitor("surplus")
    workers.restore(worker)
    market.tick()
    assert market.visitor("ada")
    assert not sandbox.mturk.emails


def test_a_bonus_waits_until_the_submission_shows(launch, sandbox):
    market = launch("mturk", quiz=True)
    market.tick()
    visitor = market.visitor("ada").arrive().work()
    visitor.last_page()
    market.tick()
    assert not sandbox.calls["SendBonus"]
    visitor.finish()
    market.tick()
    assert ("bonus", 40) in visitor.earned


def test_the_currency_comes_from_the_account_and_is_on_every_amount(launch):
    market = launch("prolific", launched=False)
    market.wallet.currency = "GBP"
    assert "account is in GBP" in launching.review(market.campaign).problems[0]
    market = launch("prolific", currency="GBP", hourly_wage=Decimal(9))
    market.visit("ada")
    market.wind_up()
    assert [(entry.amount, entry.currency) for entry in market.campaign.ledger.all()] == [
        (Decimal("0.60"), "GBP")
    ]
    assert earnings.report(market.campaign).currency == "GBP"
    with pytest.raises(UserError, match="currency cannot change"):
        lifecycle.configure(market.campaign, currency="USD")


def test_review_goes_by_stored_answers_and_holds_nobody_up(launch, paid):
    market = launch(paid, open_places=12)
    market.tick()
    honest, idle = market.visitor("ada").arrive().work(), market.visitor("ben")
    for visitor in (honest, idle):
        visitor.submit_anyway()
    market.tick()
    assert (honest.earned, idle.earned) == ([("reward", 80)], [])
    assert market.visitor("ben") is None
    market.visit("cleo")
    market.tick()
    [row] = settling.unpaid(market.campaign)
    assert (row.worker, row.choices) == (idle.worker, ("pay", "refuse"))
    settling.decide(row.payment, "refuse", reason="No page was answered.")
    market.wind_up()
    assert (idle.earned, settling.unpaid(market.campaign)) == ([], [])
    position = budget.position(market.campaign)
    assert position.committed == position.reserve
