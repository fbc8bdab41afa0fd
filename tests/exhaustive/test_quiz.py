import numpy as np
import pytest

from cocoattr.base.errors import UserError
from cocoattr.crowd import sittings, tokens
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from exhaustive import gold_grids, seed
from tests.cast import Person, make_gold, ticks, truth


@pytest.fixture
def campaign(make_campaign):
    campaign = make_campaign(objects=30, attributes=18, strategy="exhaustive", quiz=True)
    lifecycle.start(campaign)
    return campaign


@pytest.fixture
def ready(campaign):
    make_gold(campaign)
    settle(campaign)
    return campaign


def missing(count):
    def answer(slots):
        answers = truth(slots)
        answers[np.flatnonzero(answers)[:count]] = 0
        return answers

    return answer


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        (missing(6), True),  # 54 of 60 is exactly 90%.
        (missing(7), False),
        (lambda slots: np.ones(len(slots)), False),
        (lambda slots: np.zeros(len(slots)), False),
    ],
)
def test_the_quiz_needs_recall_and_precision(ready, answer, passes):
    person = Person(ready, "a", answer)
    assert person.submit(person.take()).passed is passes
    assert person.take().kind == ("grid" if passes else "quiz")


def test_attempts_are_limited_across_sittings(ready):
    early = Person(ready, "a")
    kept_open = early.take()
    assert Person(ready, "a", missing(60)).work() == 2
    assert early.submit(kept_open).state == "surplus"
    again = Person(ready, "a")
    assert (again.take(), again.sitting.end) == (None, "failed_quiz")


def test_no_work_is_given_before_there_is_gold(campaign):
    settle(campaign)
    assert Person(campaign, "a").take() is None


@pytest.mark.parametrize("grids_were_waiting", [False, True])
def test_quiz_questions_are_never_real_work(campaign, grids_were_waiting):
    if grids_were_waiting:
        settle(campaign)
    make_gold(campaign)
    settle(campaign)
    person = Person(campaign, "a")
    person.work()
    asked = [
        q
        for a in person.worker.assignments.all()
        for q in a.slots[["object", "attribute"]].tolist()
    ]
    assert len(asked) == len(set(asked)) == 30 * 18


def test_a_quiz_from_a_void_sitting_is_forgotten(ready):
    impostor = Person(ready, "a", missing(60), confirmed=False)
    impostor.work()
    sittings.void(impostor.sitting)
    assert Person(ready, "a").take().kind == "quiz"


def test_nobody_is_graded_on_an_unsure_cell(campaign):
    grid = gold_grids.propose(campaign)
    page = gold_grids.page(campaign, grid, tokens.Pictures(1, 0, 0))
    unsure = [str(position) for position in range(90)]
    form = {"grid": [page["grid"]], "unsure": unsure, **ticks(truth(grid.slots))}
    gold_grids.save_form(campaign, form)
    settle(campaign)
    person = Person(campaign, "a", lambda s: np.where(s["expected"] < 0, 1 - truth(s), truth(s)))
    assert person.submit(person.take()).passed


@pytest.mark.parametrize("answer", [0, 1])
def test_gold_that_would_pass_anyone_is_refused(campaign, answer):
    grid = gold_grids.propose(campaign)
    with pytest.raises(UserError, match="would pass"):
        gold_grids.save(campaign, grid, np.full(len(grid.slots), answer))


def test_a_grid_cannot_be_saved_into_another_campaign(campaign, make_campaign):
    page = gold_grids.page(campaign, gold_grids.propose(campaign), tokens.Pictures(1, 0, 0))
    with pytest.raises(UserError, match="not one of this campaign's"):
        gold_grids.save_form(make_campaign(), {"grid": [page["grid"]], "yes": ["0"]})


@pytest.mark.parametrize(("reported", "passes"), [(1, True), (2, False)])
def test_one_reported_image_is_not_held_against_a_worker(ready, reported, passes):
    lifecycle.configure(ready, quiz_recall=0.95)
    person = Person(ready, "a")
    page = person.take()
    images = list(map(str, np.unique(page.slots["object"])[:reported]))
    assert person.submit(page, upsetting=images).passed is passes


def test_gold_comes_from_the_ends_of_the_line_and_reads_no_more(
    make_campaign, monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr(gold_grids, "LINED_UP", 200)
    monkeypatch.setattr(gold_grids, "READ", 20)
    campaign = make_campaign(objects=400)
    ids = np.array(campaign.instances.values_list("id", flat=True))
    line = ids[seed.shuffled(campaign, ids)].tolist()
    for pool, end in (("hidden", line[:60]), ("quiz", line[-60:])):
        with django_assert_max_num_queries(5):
            chosen = gold_grids.propose(campaign, pool).object_ids
        assert len(set(chosen) & set(end)) == 10

    last = campaign.instances.get(pk=line[-1]).image
    campaign.images.exclude(pk=last.pk).update(status="missing")
    chosen = gold_grids.propose(campaign, "hidden").object_ids
    assert set(chosen) == set(last.instances.values_list("id", flat=True))
