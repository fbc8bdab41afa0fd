"""How many places are on offer, to whom, and who is let in."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command

from cocoattr.crowd import hits, workers
from cocoattr.marketplaces import arrivals, collecting, pay, recruiting, settling
from cocoattr.marketplaces.adapters.prolific import Prolific
from cocoattr.marketplaces.endpoints import Endpoint
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import lifecycle
from cocoattr.simulation.sandbox import prolific_api
from cocoattr.simulation.sandbox.faults import Fault
from tests.marketplaces import openapi
from tests.marketplaces.market import careless, made_up


def test_nothing_is_posted_without_a_confirmed_launch(launch, paid, sandbox):
    market = launch(paid, launched=False)
    lifecycle.start(market.campaign)
    market.tick(2)
    assert not sandbox.calls


def test_places_are_limited_by_the_work_and_topped_up_in_the_same_batch(launch, paid):
    market = launch(paid, objects=2, open_places=50)
    market.tick(2)
    assert market.on_offer == 3  # Six pages, two to a sitting.
    market = launch(paid)
    market.visit("ada")
    market.tick()
    batch = market.campaign.batches.get()
    assert (batch.places, batch.free) == (4, 3)


def test_no_hit_reaches_the_higher_fee(launch):
    market = launch("mturk", open_places=20)
    market.tick()
    assert [hit.places for hit in market.listed] == [9, 9, 2]


def test_a_pause_takes_places_off_offer_and_the_same_ones_come_back(launch, paid):
    market = launch(paid)
    market.tick()
    lifecycle.pause(market.campaign)
    market.tick()
    assert not market.on_offer
    lifecycle.start(market.campaign)
    market.tick()
    assert (market.on_offer, len(market.listed)) == (3, 1)


def test_a_lull_is_waited_out_if_work_comes_back(launch, paid, client):
    market = launch(paid)
    market.tick()
    visitor = market.visitor("ada").arrive().work(1)
    market.campaign.hits.update(places=0)
    assert "Nothing for you just now" in client.get(visitor.page).text
    market.campaign.hits.update(places=1)
    assert visitor.work().sitting.pages == 2


def test_someone_with_nothing_left_to_do_is_not_offered_a_place_until_there_is(launch):
    market = launch("prolific", objects=2)
    market.visit("ada")
    market.tick()
    assert market.on_offer
    assert market.visitor("ada") is None
    market.campaign.hits.update(closed_to=",")
    market.tick()
    assert market.visitor("ada")


def test_places_can_be_kept_for_those_who_passed_the_quiz(launch, paid):
    market = launch(paid, quiz=True)
    market.visit("ada")
    Recruitment.objects.update(passers_only=True)
    market.tick(2)
    assert market.visitor("ben") is None
    assert market.visitor("ada")


def test_a_quiz_turned_on_late_closes_the_places_and_needs_gold(launch):
    market = launch("prolific")
    market.tick()
    lifecycle.configure(market.campaign, quiz=True)
    market.tick()
    assert not market.on_offer
    assert "gold grid" in recruiting.problems(market.campaign)[0]
    assert market.campaign.batches.get().wanted == "closed"  # Its places hold no pay for a quiz.


def test_the_pilot_is_capped_then_pauses_with_what_it_measured(launch, paid):
    market = launch(paid, pilot=True, pilot_places=3, open_places=20, quiz=True)
    market.tick()
    assert market.on_offer == 3
    for name in ("ada", "ben"):
        market.visit(name)
    market.visit("cleo", lambda slots: 0 * slots["object"])
    market.tick(2)
    assert (market.recruitment.phase, market.on_offer) == ("review", 0)
    measured = pay.measured(market.campaign)
    assert (measured.sittings, measured.quiz_takers, measured.quiz_failures) == (3, 3, 1)
    assert measured.cost * 100 == market.wallet.spent
    # The quizzes and the failure are in the new price of an hour's work.
    assert pay.cost_per_second(market.campaign) * 480 == pytest.approx(float(measured.cost), 1e-3)
    recruiting.resume(market.campaign)
    market.tick()
    assert market.on_offer == 20


def test_reading_time_is_taken_out_of_a_sittings_work(launch, paid, sandbox):
    market = launch(paid)
    market.tick()
    visitors = [market.visitor(name).arrive().work() for name in ("ada", "ben", "cleo")]
    sandbox.clock.advance(40)
    for visitor in visitors:
        visitor.finish()
    assert market.visit("dev").sitting.allowance == pytest.approx(200, abs=10)


def test_a_stop_wins_over_a_queued_increase(launch, paid, sandbox):
    market = launch(paid)
    market.visit("ada")
    raising = {"mturk": "CreateAdditionalAssignmentsForHIT", "prolific": "PATCH studies/{id}/"}
    sandbox.faults.plan(raising[paid], Fault.ERROR)
    market.tick()
    assert market.campaign.batches.get().places == 4
    market.wind_up()
    assert sandbox.calls[raising[paid]] == 1


def test_a_stop_wins_over_an_increase_already_on_its_way(launch, monkeypatch):
    market = launch("prolific")
    market.visit("ada")
    raise_places = Prolific.open

    def overtaken(adapter, batch, listing):
        recruiting.stop(market.campaign)
        market.listed[0].state = "COMPLETED"
        raise_places(adapter, batch, listing)
        assert market.on_offer  # The increase has restarted the study.

    monkeypatch.setattr(Prolific, "open", overtaken)
    market.tick()
    assert market.listed[0].fields["total_available_places"] == 4
    assert not market.on_offer


def test_a_stop_closes_a_place_that_a_rejection_reopens(launch, monkeypatch):
    market = launch("prolific", open_places=1)
    market.tick()
    market.visitor("ada").submit_anyway()
    recruiting.stop(market.campaign)
    market.tick()
    market.state.decide(market.listed[0].submissions[0], "REJECTED")
    with monkeypatch.context() as patch:  # The study's status trails its submissions.
        patch.setattr(type(market.listed[0]), "status", "AWAITING REVIEW")
        market.tick()
    market.tick()
    assert not market.on_offer


@pytest.mark.parametrize("state", ["COMPLETED", "PAUSED"])
def test_a_study_halted_on_prolifics_site_stops_recruiting(launch, state):
    market = launch("prolific")
    market.tick(2)
    market.listed[0].state = state
    market.tick(2)
    assert (market.recruitment.phase, len(market.listed)) == ("stopped", 1)


def test_the_stop_command_needs_no_tick_and_says_when_it_could_not_close(launch, paid, sandbox):
    market = launch(paid)
    market.tick()
    sandbox.faults.rates = {Fault.THROTTLE: 1}
    with pytest.raises(CommandError, match="may still be on offer"):
        call_command("stop_recruiting")
    sandbox.faults.rates = {}
    call_command("stop_recruiting")
    assert not market.on_offer


def test_a_hit_that_nobody_comes_to_is_replaced(launch, monkeypatch):
    market = launch("mturk")
    market.visit("ada")
    market.tick()
    assert market.visitor("ada") is None
    market.campaign.batches.update(active=market.campaign.created - recruiting.STALE)
    made_up(market, 1).arrive()  # which must not keep it alive
    market.tick()
    assert market.visitor("ada")


def test_a_made_up_mturk_worker_adds_no_votes_and_frees_their_pages(launch, monkeypatch):
    monkeypatch.setattr(collecting, "COUNTER_LAG", timedelta(0))
    market = launch("mturk")
    market.tick()
    pool = hits.open_work(market.campaign)
    made_up(market, 1).arrive().work()
    market.tick()
    assert (market.counted, hits.open_work(market.campaign)) == (0, pool)
    assert not hits.out(market.campaign).exists()
    assert not market.state.qualifications
    [row] = settling.unpaid(market.campaign)
    settling.dismiss(row.visit)
    market.tick()
    assert (market.wallet.spent, settling.unpaid(market.campaign)) == (0, [])


def test_holding_many_hits_does_not_multiply_the_pay_for_a_failed_quiz(launch, client):
    market = launch("mturk", quiz=True, open_places=20)
    market.tick()
    first, opened, unopened = (market.visitor("ada", careless) for _ in range(3))
    opened.arrive()
    first.arrive().work().finish()
    assert "Please return" in opened.last_page().text
    assert "Please return" in client.post(unopened.url).text
    opened.submit_anyway()
    market.tick()
    assert first.earned == [("reward", 80)]


def test_made_up_workers_cannot_hide_behind_a_real_one_or_keep_coming(launch, client, monkeypatch):
    monkeypatch.setattr(collecting, "SILENCE", timedelta(0))
    monkeypatch.setattr(arrivals, "MOST_STRANGERS", 5)
    market = launch("mturk")
    market.tick()
    real = market.visitor("ada")
    for number in range(4):
        made_up(market, number).arrive().work(1)
    real.arrive().work(1)
    assert client.post(made_up(market, 5).url).status_code == 403
    market.tick()
    assert (market.campaign.workers.count(), len(market.listed), market.on_offer) == (5, 2, 2)
    assert [page.worker for page in hits.out(market.campaign)] == [real.worker]
    real.arrive().work().finish()
    market.tick()
    assert market.counted == 2


def test_busy_made_up_workers_hold_no_more_visits_than_the_hit_has_places(launch):
    market = launch("mturk")
    market.tick()
    real = market.visitor("ada").arrive().work(1)
    for number in range(8):
        made_up(market, number).arrive().work(1)
    market.tick()
    assert hits.out(market.campaign).count() == market.listed[0].places == 3
    real.work().finish()
    market.tick()
    assert (market.counted, real.earned) == (2, [("reward", 80)])


def test_someone_excluded_since_taking_a_place_is_turned_away_before_any_work(launch, paid, client):
    market = launch(paid, open_places=12)
    worker = market.visit("ada").worker
    market.tick()
    again = market.visitor("ada")
    workers.discard(worker)
    assert "Please return it" in client.get(again.url).text
    again.give_back()
    market.wind_up()
    assert (worker.sittings.count(), again.earned) == (1, [("reward", 80)])
    assert not settling.unpaid(market.campaign)


def test_the_submit_host_never_comes_from_the_request(launch, sandbox):
    market = launch("mturk")
    market.tick()
    visitor = market.visitor("ada")
    visitor.url += "&turkSubmitTo=https://elsewhere.example"
    page = visitor.arrive().work().last_page()
    assert page.context["way"].url.startswith("http://localhost:")


def test_prolific_arrivals_are_checked_against_the_api(launch, client, sandbox):
    market, other = launch("prolific"), launch("prolific")
    market.tick()
    other.tick()
    ada, ben, gone = market.visitor("ada"), other.visitor("ben"), market.visitor("gone")
    gone.give_back()
    path = ada.url.partition("?")[0]
    false = [
        ada.url.replace(ada.id, ben.id),
        f"{ada.url[:-24]}{'0' * 24}",
        f"{path}?{ben.url.partition('?')[2]}",
        f"{path}?PROLIFIC_PID={ada.id}&SESSION_ID=../users/me",
        gone.url,
    ]
    assert [client.post(url).status_code for url in false] == [403] * 5
    sandbox.faults.plan("GET submissions/{id}/", *[Fault.ERROR] * 3)
    assert client.post(ada.url).status_code == 503
    assert not market.campaign.workers.exists()
    ada.arrive()


def test_our_requests_and_the_replies_fit_prolifics_openapi_document(launch, sandbox):
    seen = openapi.watch(sandbox)
    market = launch("prolific", quiz=True, objects=3, open_places=2, consent="<script>")
    sandbox.faults.plan("POST studies/", Fault.LOST_REPLY)
    market.tick()
    market.visit("ada")
    market.tick()
    market.campaign.hits.update(closed_to=",")
    market.tick()
    market.wind_up()
    assert prolific_api.ROUTES.keys() - seen.keys() == {
        "GET users/me/",
        "GET participant-groups/{id}/participants/",
        "POST submissions/{id}/request-return/",
    }
    assert not any(seen.values()), seen
    assert "<script>" not in market.listed[0].fields["description"]


def test_a_draft_deleted_on_prolifics_site_is_replaced(launch, sandbox, monkeypatch):
    market = launch("prolific")
    sandbox.faults.plan("POST studies/{id}/transition/", Fault.THROTTLE, Fault.THROTTLE)
    market.tick(2)
    market.state.studies.clear()
    monkeypatch.setattr(Endpoint, "local", False)  # Still the sandbox, but not taken for one.
    monkeypatch.setenv("PROLIFIC_TOKEN", "made-up")
    market.tick()
    assert market.on_offer == 3


def test_a_restarted_sandbox_gets_new_batches(launch, paid, sandbox):
    market = launch(paid)
    market.visit("ada")
    setattr(sandbox, paid, type(market.state)(sandbox.clock))
    market.tick()
    market.visit("ben")
