from collections import Counter

import numpy as np
import pytest

from cocoattr.catalog import vocabulary
from cocoattr.crowd import counting, hits, sheets, slots, workers
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from exhaustive import planning, seed
from tests.cast import Person, truth, work_until_idle


def started(make_campaign, **options):
    campaign = make_campaign(**{"strategy": "exhaustive", **options})
    lifecycle.start(campaign)
    settle(campaign)
    return campaign


def everything(campaign):
    batch = sheets.load(campaign, list(campaign.instances.values_list("id", flat=True)))
    questions = slots.make(batch.ids[:, None], np.arange(batch.labels.shape[1]), 0)
    return batch, truth(questions).reshape(batch.labels.shape)


@pytest.mark.parametrize(("floor", "cap", "each"), [(0, 100, 10), (25, 100, 25), (0, 4, 4)])
def test_a_tenth_of_each_category_is_sampled_between_floor_and_cap(make_campaign, floor, cap, each):
    campaign = make_campaign(objects=300, seed_cap=cap)
    seed.sample(campaign, campaign.seed_share, floor)
    chosen = campaign.instances.filter(sheet__seed=True).values_list("category__name", flat=True)
    assert Counter(chosen) == {"cat": each, "dog": each, "bus": each}
    assert seed.sample(campaign, campaign.seed_share, floor) == 0


def test_a_grid_is_ten_objects_by_twenty_attributes_for_three_workers(make_campaign):
    campaign = started(make_campaign, objects=20, attributes=40)
    pages = list(hits.waiting(campaign))
    shapes = {
        (len(set(p.slots["object"])), len(set(p.slots["attribute"])), p.places) for p in pages
    }
    assert (len(pages), shapes) == (4, {(10, 20, 3)})
    assert not planning.advance(campaign)
    assert hits.waiting(campaign).count() == 4


def test_two_of_three_make_a_yes(make_campaign):
    campaign = started(make_campaign)
    contrary = Person(campaign, "c", lambda page: 1 - truth(page))
    work_until_idle(campaign, [Person(campaign, "a"), contrary, Person(campaign, "b")])
    batch, expected = everything(campaign)
    assert campaign.stage == "done"
    assert (batch.labels == expected).all()
    assert (sum(batch.counts()) == 3).all()


def test_one_vote_of_three_decides_nothing(make_campaign):
    campaign = started(make_campaign)
    assert Person(campaign, "a").work() == 2
    assert (everything(campaign)[0].labels == -1).all()


def test_discarding_sets_votes_aside_asks_again_and_can_be_undone(make_campaign):
    campaign = started(make_campaign)
    people = [Person(campaign, name, lambda page: 1 - truth(page)) for name in "ab"]
    people.append(Person(campaign, "c"))
    work_until_idle(campaign, people)
    wrong, expected = everything(campaign)

    workers.discard(people[0].worker)
    work_until_idle(campaign, people)
    assert (everything(campaign)[0].labels == -1).all()
    assert campaign.stage == "exhaustive"
    assert hits.short_of_people(campaign) == 2

    newcomer = Person(campaign, "d")
    assert hits.short_of_people(campaign) == 0
    work_until_idle(campaign, [*people, newcomer])
    assert (everything(campaign)[0].labels == expected).all()
    assert counting.rebuild(campaign, repair=False) == 0

    workers.discard(newcomer.worker)
    workers.restore(people[0].worker)
    work_until_idle(campaign, people)
    assert (everything(campaign)[0].labels == wrong.labels).all()
    assert campaign.stage == "done"


def test_undoing_a_discard_withdraws_the_pages_that_asked_again(make_campaign):
    campaign = started(make_campaign)
    people = [Person(campaign, name) for name in "abc"]
    work_until_idle(campaign, people)
    workers.discard(people[0].worker)
    work_until_idle(campaign, people)
    workers.restore(people[0].worker)
    people[0] = Person(campaign, "a")
    work_until_idle(campaign, people)
    assert (campaign.stage, campaign.assignments.count()) == ("done", 6)


def test_a_team_of_two_finishes_once_the_votes_needed_are_lowered(make_campaign):
    campaign = started(make_campaign)
    people = [Person(campaign, name) for name in "ab"]
    work_until_idle(campaign, people)
    assert hits.short_of_people(campaign) == 2
    lifecycle.configure(campaign, votes_needed=2)
    work_until_idle(campaign, people)
    assert campaign.stage == "done"


def test_the_researcher_decides_only_what_the_others_left_open(make_campaign):
    campaign = started(make_campaign)
    differs = Person(campaign, "b", lambda page: truth(page) | (page["attribute"] == 0))
    people = [Person(campaign, "a"), differs]
    work_until_idle(campaign, people)
    lifecycle.configure(campaign, researcher_decides=True)
    researcher = Person(campaign, "researcher")
    work_until_idle(campaign, [*people, researcher])
    batch, expected = everything(campaign)
    assert (campaign.stage, researcher.worker.slots) == ("done", 8)
    assert (batch.labels == expected).all()


def test_a_new_attribute_is_asked_alone(make_campaign):
    campaign = started(make_campaign, votes_needed=1)
    person = Person(campaign, "a")
    work_until_idle(campaign, [person])
    vocabulary.add_attributes(campaign, [vocabulary.Entry("late", "", "")])
    work_until_idle(campaign, [person])
    batch, expected = everything(campaign)
    assert person.worker.slots == 12 * 7
    assert (batch.labels == expected).all()
