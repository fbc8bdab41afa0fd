import io
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from cocoattr.algorithms import planners
from cocoattr.algorithms.learned import network
from cocoattr.algorithms.learned.audit import Audit
from cocoattr.algorithms.planning import Objects, Reason, Settings
from cocoattr.algorithms.simulator import Scenario, Simulation, simulate
from cocoattr.algorithms.votes import Votes
from cocoattr.algorithms.workers import Tally
from cocoattr.base.errors import UserError
from tests.algorithms.worlds import scenario, world


@cache
def fitted(crowd):
    return planners.fit(scenario(crowd, seed_rows=800)[0].seed, Settings())


def start(crowd, **shape):
    case, shares = scenario(crowd, seed_rows=800, **shape)
    return Simulation(case, Settings(), fitted(crowd)), shares


@pytest.mark.parametrize("crowd", ["perfect", "replay", "noisy"])
def test_it_meets_its_target_for_under_half_the_papers_answers(crowd):
    simulation, shares = start(crowd)
    paper = simulate(scenario(crowd, 800)[0], Settings("distance", questions=8)).figures(shares)
    outcome = simulation.run(Settings(target_recall=paper["recall"]))
    ours = outcome.figures(shares)
    assert ours["slots_per_object"] < paper["answers_per_object"] / 2
    assert ours["recall"] == pytest.approx(paper["recall"], abs=0.04)
    # The noisy crowd's target is 0.955 itself, and a run falls on either side of it.
    assert ours["precision"] > (0.935 if crowd == "noisy" else 0.955)
    assert outcome.estimate.interval[0] < ours["recall"] < outcome.estimate.interval[1]

    yes, no = simulation.objects.counts()
    assert (yes[outcome.labels == 1] > 0).all()
    assert (no[outcome.labels == 0] > 0).all()
    truth = shares > 0.5
    with np.errstate(invalid="ignore"):
        each = ((outcome.labels == 1) & truth).sum(axis=0) / truth.sum(axis=0)
    low, high = outcome.estimate.attribute_interval.T
    stated = ~np.isnan(low)
    assert stated.sum() > 15
    assert ((low <= each + 0.005) & (each <= high + 0.005))[stated].mean() > 0.85


def test_its_advantage_vanishes_when_rows_are_shuffled_against_their_categories():
    def recall_for_five_slots(shuffle, blind):
        shares, category, family = world(1400, categories=12)
        if shuffle:
            shares[800:] = np.random.default_rng(0).permutation(shares[800:])
        case = Scenario.build(shares, category * (not blind), family * (not blind), 800, "perfect")
        settings = Settings(target_recall=0.99, page_size=10)
        outcome = Simulation(case, settings, refits=False).run(settings, 5 * 600)
        return outcome.figures(shares[800:])["recall"]

    told_no_categories = recall_for_five_slots(shuffle=False, blind=True)
    assert recall_for_five_slots(shuffle=False, blind=False) > told_no_categories + 0.08
    assert recall_for_five_slots(shuffle=True, blind=False) < told_no_categories


@pytest.mark.parametrize("strategy", ["learned", "distance"])
@pytest.mark.parametrize("crowd", ["perfect", "replay", "noisy"])
def test_cells_that_nobody_is_asked_about_change_nothing(strategy, crowd):
    shares, category, family = world(500, votes=True)

    def run():
        return simulate(Scenario.build(shares, category, family, 200, crowd), Settings(strategy))

    first = run()
    hidden = np.ones(shares.shape, bool)
    hidden[:200] = hidden[first.answers.object, first.answers.attribute] = False
    assert hidden[200:].mean() > 0.3
    shares[hidden] = 1 - shares[hidden]
    second = run()
    np.testing.assert_array_equal(second.answers.columns, first.answers.columns)
    np.testing.assert_array_equal(second.labels, first.labels)
    assert second.estimate.interval == first.estimate.interval


def test_replay_invents_no_votes_for_a_seed_of_decided_labels():
    shares, category, family = world(900, votes=True)
    shares[:300] = shares[:300] > 0.5
    case = Scenario.build(shares, category, family, 300, "replay")
    # Unanimous votes would have it trust every vote, and claim a precision of 1.
    assert simulate(case, Settings()).estimate.precision < 0.99
    assert not len(case.seed.votes)


def test_a_run_ends_and_says_so_when_every_worker_has_been_stopped():
    case, _ = scenario("noisy", crowd_size=3)
    simulation = Simulation(case, Settings("distance"))
    simulation.workforce.gold += Tally(case.crowd.workers, np.full((3, 2, 2), 500.0))
    assert simulation.run(Settings("distance")).finished == "workers"


def test_raising_the_target_buys_only_what_is_missing():
    simulation, shares = start("replay")
    first = simulation.run(Settings(target_recall=0.7))
    assert simulation.run(Settings(target_recall=0.7)).slots == first.slots
    second = simulation.run(Settings(target_recall=0.9))
    assert second.figures(shares)["recall"] > 0.87
    assert (
        first.slots
        < second.slots
        < 1.15 * start("replay")[0].run(Settings(target_recall=0.9)).slots
    )


@pytest.mark.parametrize("budget", [49, 2520])
def test_a_budget_is_used_and_never_passed(budget):
    simulation, shares = start("noisy")
    outcome = simulation.run(Settings(target_recall=0.95), budget)
    assert budget - 50 < outcome.slots <= budget
    assert outcome.finished == "budget"
    assert outcome.estimate.recall == pytest.approx(outcome.figures(shares)["recall"], abs=0.05)


def test_a_team_of_three_finishes_and_nobody_votes_twice():
    case, shares = scenario("noisy", crowd_size=3)
    outcome = simulate(case, Settings())
    votes = outcome.answers
    assert len({*zip(votes.object, votes.attribute, votes.worker, strict=True)}) == len(votes)
    assert outcome.figures(shares)["recall"] > 0.75
    assert len(votes) > 0.85 * outcome.slots


def test_a_precision_out_of_reach_does_not_buy_everything():
    simulation, shares = start("noisy")
    figures = simulation.run(Settings(target_precision=0.9999, votes_cap=2)).figures(shares)
    assert figures["recall"] < 0.87
    assert figures["slots_per_object"] < 20  # Two votes on everything would be 48.


def test_clickers_known_from_the_seed_get_no_work():
    simulation, _ = start("noisy")
    clickers = simulation.scenario.crowd.clickers
    assert set(simulation.workforce.stopped()) <= set(clickers)
    outcome = simulation.run(Settings())
    assert np.isin(outcome.answers.worker, clickers).mean() < 0.04  # They are a tenth of the crowd.


def test_with_decided_labels_gold_finds_the_clickers_and_repeats_teach_the_error_rates():
    case, shares = scenario("noisy", objects=2500, crowd_size=10)
    decided = case.crowd.truth[:400].astype(np.int8)
    case = replace(case, seed=replace(case.seed, votes=Votes.none(), decided=decided))
    simulation = Simulation(case, Settings())
    outcome = simulation.run(Settings())
    assert simulation.workforce.stopped().tolist() == case.crowd.clickers.tolist()
    assert outcome.estimate.recall == pytest.approx(outcome.figures(shares)["recall"], abs=0.05)


def test_a_careful_workers_yes_weighs_more_and_a_blind_ones_nothing():
    counts = [[[199, 1], [10, 190]], [[160, 40], [10, 190]], [[100, 100], [100, 100]]]
    gold = Tally(np.array([901, 902, 903]), np.array(counts, float))
    objects = Objects.blank(np.arange(4), np.zeros(4, int), np.zeros(4, int), 24)
    objects = replace(objects, votes=Votes.of([0, 1, 2], 5, [901, 902, 903], 1))
    careful, careless, blind, unasked = (
        fitted("noisy").score(objects, Settings(), gold).probabilities[:, 5]
    )
    assert careful > careless > blind == pytest.approx(unasked, rel=1e-4)


def test_a_stored_planner_scores_chunks_as_the_original_scores_the_whole():
    simulation, _ = start("noisy")
    simulation.run(Settings(target_recall=0.7))
    planner, objects = simulation.planner, simulation.objects
    whole, loaded = planner.score(objects, Settings()), planners.load(planners.dump(planner))
    parts = [loaded.score(chunk, Settings()) for chunk in objects.chunks(250)]
    np.testing.assert_allclose(
        np.vstack([p.probabilities for p in parts]), whole.probabilities, atol=1e-4
    )
    records = np.frombuffer(b"".join(part.records.tobytes() for part in parts), loaded.RECORD)
    plan = loaded.choose(records, Settings(), json.loads(json.dumps(simulation.state)))
    assert plan.pages
    assert json.loads(json.dumps(plan.state)) == plan.state


def test_a_planner_from_a_later_release_is_refused():
    stored = io.BytesIO()
    np.savez(stored, format=planners.FORMAT + 1)
    with pytest.raises(UserError, match="later release"):
        planners.load(stored.getvalue())


def test_busy_objects_and_retired_attributes_are_not_asked_about():
    simulation, _ = start("replay")
    planner, objects = simulation.planner, simulation.objects
    retired = (
        planner.choose(planner.score(objects, Settings()).records, Settings(), {})
        .pages[0]
        .attribute
    )
    settings = Settings(retired=(retired,))
    records, busy = planner.score(objects, settings).records, np.arange(600) < 100
    pages = planner.choose(records, settings, {}, busy).pages
    assert pages
    assert all(page.attribute != retired and page.objects.min() >= 900 for page in pages)
    waiting = planner.choose(records, settings, {}, np.ones(600, bool))
    assert (waiting.pages, waiting.done) == ([], False)


@pytest.mark.parametrize("strategy", ["learned", "distance"])
@pytest.mark.parametrize("votes", [1, 2, 5])
def test_a_seed_of_ten_with_holes_and_missing_categories_will_do(strategy, votes):
    shares, category, family = world(110, categories=12)
    case = Scenario.build(shares, category, family, 10, "perfect")
    cast = case.crowd.label_exhaustively(np.arange(10), votes)
    cast = cast[(cast.attribute != 7) & ((cast.object + cast.attribute) % 9 > 0)]
    case = replace(case, seed=replace(case.seed, votes=cast))
    outcome = simulate(case, Settings(strategy, votes_needed=votes))
    figures = outcome.figures(shares[10:])
    assert figures["precision"] == 1
    assert figures["recall"] > 0.5  # Well short of the target, so the interval must be wide.
    assert outcome.estimate.interval[0] < figures["recall"] < outcome.estimate.interval[1]


def test_a_seed_without_labels_is_refused():
    with pytest.raises(UserError, match="no labels"):
        planners.fit(Objects.blank(*[np.arange(5)] * 3, 4), Settings())


def test_a_refit_is_not_misled_by_asking_only_likely_questions():
    simulation, shares = start("perfect", objects=600)
    simulation.refits = False
    simulation.run(Settings(target_recall=0.6))
    asked, case = simulation.objects, simulation.scenario
    assert asked.votes.answer.mean() > 3 * shares.mean()
    refitted = planners.refit(fitted("perfect"), case.seed, asked, Settings(), None)
    expected = refitted.score(case.objects, Settings()).probabilities.mean()
    assert expected == pytest.approx(shares.mean(), rel=0.08)


def test_a_refit_learns_what_differs_from_the_seed():
    shares, category, family = world(2800)
    common = shares[category == 0].mean(axis=0).argmax()
    shares[800:][category[800:] == 0, common] = 0
    case = Scenario.build(shares, category, family, 800, "perfect")
    simulation = Simulation(case, Settings())
    first = case.objects.take(np.flatnonzero(case.objects.category == 0)[:1])
    before = simulation.planner.score(first, Settings()).probabilities[0, common]
    simulation.run(Settings(target_recall=0.95))
    assert simulation.planner.score(first, Settings()).probabilities[0, common] < before / 2


@pytest.mark.parametrize("drifts", [False, True])
def test_the_audit_notices_positives_that_the_seed_never_showed(drifts):
    shares, category, family = world(8800)
    if drifts:
        shares[800:][np.random.default_rng(0).random((8000, 24)) < 0.06] = 1
    case = Scenario.build(shares, category, family, 800, "perfect")
    simulation, reasons = Simulation(case, Settings(), refits=False), []
    work = simulation.workforce.work
    simulation.workforce.work = lambda pages, s: (
        reasons.extend(p.reasons for p in pages) or work(pages, s)
    )
    outcome = simulation.run(Settings())
    assert 0.002 < (np.concatenate(reasons) == Reason.AUDIT).mean() < 0.025
    assert (Audit(**simulation.state["audit"]).drift()[0] > 0.1) == drifts
    recall = outcome.figures(shares[800:])["recall"]
    scores = simulation.planner.score(simulation.objects, Settings())
    unaudited = simulation.planner.estimate(scores, Settings(), {}).recall
    if drifts:
        assert abs(outcome.estimate.recall - recall) < unaudited - recall - 0.02
    else:
        assert outcome.estimate.recall == pytest.approx(recall, abs=0.03)


@pytest.mark.parametrize("answered", [False, True])
def test_the_audit_does_not_take_an_earlier_vote_for_its_answer(answered):
    planner, audit = fitted("noisy"), Audit()
    blank = Objects.blank(*[np.zeros(1, int)] * 3, 24)

    def records(noes):
        objects = replace(blank, votes=Votes.of(0, 5, 901 + np.arange(noes), 0))
        return planner.score(objects, Settings(retired=(*range(5), *range(6, 24)))).records

    audit.expect(records(1)[0], planner.model)
    audit.collect(records(1 + answered), np.zeros(1, bool))
    assert (audit.answered, audit.pending) == (answered, [])


def test_the_interval_allows_for_categories_that_the_seed_lacks():
    table = world(1500, categories=12)
    shares, category, family = (column[np.argsort(table[1])] for column in table)
    outcome = simulate(Scenario.build(shares, category, family, 1000, "perfect"), Settings())
    recall = outcome.figures(shares[1000:])["recall"]
    assert outcome.estimate.interval[0] < recall < outcome.estimate.recall - 0.1


def test_the_networks_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=weight.shape) for weight in network.initial([4, 5, 3], rng)]
    inputs, direction = rng.normal(size=(6, 4)), rng.normal(size=(6, 3))
    layers = network.forward(weights, inputs)
    for weight, gradient in zip(
        weights, network.backward(weights, layers, direction, 0), strict=True
    ):
        weight.flat[1] += 1e-6
        change = ((network.forward(weights, inputs)[-1] - layers[-1]) * direction).sum()
        weight.flat[1] -= 1e-6
        assert change / 1e-6 == pytest.approx(gradient.flat[1], abs=1e-4)
