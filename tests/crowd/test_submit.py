from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from cocoattr.algorithms.votes import Votes
from cocoattr.base.errors import UserError
from cocoattr.crowd import counting, gold, handout, hits, reports, sheets, sittings, workers
from cocoattr.crowd.models import Assignment, Sheet
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from tests.cast import Person, work_until_idle


@pytest.fixture
def campaign(make_campaign):
    campaign = make_campaign(objects=10, strategy="exhaustive")
    lifecycle.start(campaign)
    settle(campaign)
    return campaign


def votes(campaign):
    return sum(len(batch.votes) for batch in sheets.stream(campaign))


def abandon(campaign):
    campaign.assignments.update(deadline=timezone.now() - timedelta(seconds=1))
    handout.expire(campaign)


def test_a_repeated_submit_counts_once_and_keeps_the_first_answers(campaign):
    person = Person(campaign, "a")
    page = person.take()
    first = person.submit(page)
    again = person.submit(page, yes=[])
    assert (again.answers == first.answers).all() and first.answers.any()
    assert votes(campaign) == 60
    assert person.take() is None
    assert person.worker.pages == 1


def test_a_reload_gives_the_same_page(campaign):
    person = Person(campaign, "a")
    assert person.take().pk == person.take().pk
    assert hits.open_work(campaign).assignments == 2


@pytest.mark.parametrize("position", ["60", "-1", "x", "", "1.0", "١"])
def test_an_answer_that_is_not_on_the_page_is_refused_and_the_page_stays(campaign, position):
    person = Person(campaign, "a")
    page = person.take()
    with pytest.raises(UserError, match="do not match"):
        person.submit(page, yes=["0", position])
    assert (votes(campaign), person.take().pk) == (0, page.pk)


def test_nobody_can_submit_another_workers_page(campaign):
    page = Person(campaign, "a").take()
    with pytest.raises(UserError, match="not issued to you"):
        Person(campaign, "b").submit(page)


def test_an_abandoned_page_returns_to_the_pool(campaign):
    for name in "abc":
        Person(campaign, name).take()
    assert Person(campaign, "d").take() is None
    abandon(campaign)
    assert Person(campaign, "d").take()


def test_a_late_answer_counts_and_takes_its_place_back(campaign):
    person = Person(campaign, "a")
    page = person.take()
    abandon(campaign)
    assert person.submit(page).state == "counted"
    assert (votes(campaign), hits.open_work(campaign).assignments) == (60, 2)
    assert person.take() is None


def test_two_turns_at_one_page_are_both_kept_but_vote_once(campaign):
    person = Person(campaign, "a")
    first = person.take()
    abandon(campaign)
    second = person.take()
    assert [person.submit(page).state for page in (second, first)] == ["counted", "surplus"]
    assert (votes(campaign), person.take(), person.sitting.pages) == (60, None, 2)


def test_answers_become_votes_only_when_the_sitting_is_confirmed(campaign):
    person = Person(campaign, "a", confirmed=False)
    person.work()
    assert votes(campaign) == 0
    sittings.confirm(person.sitting)
    sittings.confirm(person.sitting)
    assert votes(campaign) == 60


def test_a_void_sitting_frees_its_places_and_can_still_be_confirmed(campaign):
    person = Person(campaign, "a", confirmed=False)
    person.work()
    sittings.void(person.sitting)
    assert (votes(campaign), hits.open_work(campaign).assignments) == (0, 3)
    sittings.confirm(person.sitting)
    assert (votes(campaign), hits.open_work(campaign).assignments) == (60, 2)


def test_a_paused_campaign_gives_no_page_but_takes_those_in_hand(campaign):
    person = Person(campaign, "a")
    page = person.take()
    lifecycle.pause(campaign)
    assert Person(campaign, "b").take() is None
    assert person.submit(page).state == "counted"


def test_a_sitting_ends_when_its_allowance_is_worked(make_campaign):
    campaign = make_campaign(objects=60, strategy="exhaustive")
    lifecycle.start(campaign)
    settle(campaign)
    person = Person(campaign, "a", allowance=370)
    assert (person.work(), person.sitting.end) == (3, "done")


def test_a_page_held_ahead_is_the_next_one_and_cannot_be_answered_unseen(make_campaign):
    campaign = make_campaign(objects=30, strategy="exhaustive", grid_objects=1)
    lifecycle.start(campaign)
    settle(campaign)
    person = Person(campaign, "a")
    page, held = person.take(), handout.hold_next(person.sitting.pk)
    assert handout.hold_next(person.sitting.pk).pk == held.pk
    with pytest.raises(UserError):
        person.submit(held)
    person.submit(page)
    assert person.take().pk == held.pk


def test_a_page_held_ahead_is_not_shown_once_its_image_is_reported(make_campaign):
    campaign = make_campaign(objects=30, strategy="exhaustive", grid_objects=1)
    lifecycle.start(campaign)
    settle(campaign)
    person = Person(campaign, "a")
    page, held = person.take(), handout.hold_next(person.sitting.pk)
    reported = int(held.slots["object"][0])
    campaign.reports.create(
        kind="upsetting", object_id=reported, worker=person.worker, assignment=page
    )
    person.submit(page)
    assert reported not in person.take().slots["object"]
    assert campaign.assignments.filter(state="open").count() == 1


def test_a_reported_image_is_held_back_until_the_researcher_decides(campaign):
    people = [Person(campaign, name) for name in "abc"]
    page = people[0].take()
    reported = int(page.slots["object"][0])
    people[0].submit(page, upsetting=[str(reported)], comment=["<b>hm</b>"])
    assert reported not in people[1].take().slots["object"]
    work_until_idle(campaign, people)
    assert (campaign.stage, votes(campaign)) == ("done", 9 * 6 * 3)

    reports.dismiss(campaign.reports.get(kind="upsetting"))
    work_until_idle(campaign, people)
    assert votes(campaign) == 10 * 6 * 3
    assert campaign.reports.get(resolved=False).text == "<b>hm</b>"


def test_a_withdrawn_photo_is_never_shown_again(campaign):
    person = Person(campaign, "a")
    page = person.take()
    person.submit(page, broken=[str(page.slots["object"][0])])
    reports.withdraw_image(campaign.reports.get())
    assert Person(campaign, "b").take() is None


def test_a_correction_overrules_the_crowd_until_it_is_taken_back(campaign):
    work_until_idle(campaign, [Person(campaign, name) for name in "abc"])
    instance, attribute = campaign.instances.first(), campaign.attributes.first()

    def label():
        return sheets.load(campaign, [instance.pk]).labels[0, attribute.column]

    crowds = label()
    gold.correct(instance, attribute, not crowds)
    assert label() == 1 - crowds
    gold.correct(instance, attribute, None)
    assert label() == crowds


def test_rebuild_finds_and_mends_a_damaged_sheet(campaign):
    work_until_idle(campaign, [Person(campaign, name) for name in "abc"])
    before = list(campaign.sheets.order_by("pk").values_list("labels", flat=True))
    assert counting.rebuild(campaign, repair=False) == 0
    Sheet.objects.filter(pk=campaign.instances.first().pk).update(votes=b"", labels=b"")
    assert counting.rebuild(campaign, repair=True) == 1
    assert list(campaign.sheets.order_by("pk").values_list("labels", flat=True)) == before
    assert counting.rebuild(campaign, repair=False) == 0


def test_a_discarded_workers_page_in_hand_is_kept_but_casts_no_vote(campaign):
    person = Person(campaign, "a")
    page = person.take()
    workers.discard(person.worker)
    assert person.submit(page).state == Assignment.State.COUNTED
    assert votes(campaign) == 0


def test_a_simulated_worker_cannot_join_a_real_campaign(campaign):
    with pytest.raises(UserError, match="real campaign"):
        workers.join(campaign, "team", "robot", simulated=True)


VOTE = st.tuples(st.integers(0, 2), st.integers(0, 3), st.integers(1, 4), st.integers(0, 1))


@given(st.lists(st.lists(VOTE, min_size=1, max_size=12), max_size=6))
def test_only_a_workers_first_vote_on_a_question_stands(pages):
    batch = sheets.Batch.of([(pk, False, 1, 0, *[b""] * 7) for pk in range(3)], 4)
    first = {}
    for page in pages:
        batch.add(Votes.of(*zip(*page, strict=True)))
        for *question, answer in page:
            first.setdefault(tuple(question), answer)
    stored = np.column_stack(batch.votes.columns).tolist()
    assert sorted(stored) == sorted([*question, answer] for question, answer in first.items())
    assert (batch.counts()[0][batch.conclude(3) == 1] >= 2).all()


@given(st.floats(0, 1))
def test_a_stored_share_stays_on_its_side_of_a_half(share):
    stored = sheets.to_shares(sheets.to_bytes(np.array([share])))[0]
    assert (stored > 0.5) == (share > 0.5) and abs(stored - share) <= 0.0041
