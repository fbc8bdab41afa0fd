"""A campaign goes through the economic stage, and follows what happens on the way."""

import numpy as np
import pytest

from cocoattr.catalog import vocabulary
from cocoattr.crowd import counting, handout, hits, sheets, submissions, workers
from cocoattr.crowd.models import Report
from cocoattr.crowd.slots import Why
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import changes, lifecycle
from economic import estimates, pages
from tests.cast import Person, work_until_idle
from tests.economic.world import World, asked_twice

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    "strategy", ["learned", "distance", "backoff", "population", "random", "category"]
)
def test_a_team_of_exactly_three_finishes(make_campaign, strategy):
    campaign = make_campaign(objects=90, strategy=strategy, page_size=10)
    lifecycle.start(campaign)
    work_until_idle(campaign, [Person(campaign, name) for name in "abc"])

    assert campaign.stage == "done"
    assert campaign.plan.finished == "target"
    batch = sheets.load(campaign, campaign.sheets.filter(seed=False).values_list("pk", flat=True))
    true = (batch.ids[:, None] + np.arange(6)) % 3 == 0
    assert not ((batch.labels == 1) & ~true).any()
    assert (batch.labels == 1).sum() >= 0.65 * true.sum()
    assert asked_twice(campaign) == 0
    assert counting.rebuild(campaign, repair=False) == 0
    assert "95% interval" in estimates.report(campaign).sentence


def test_raising_the_target_buys_only_what_is_missing():
    world = World.start(200, 400, strategy="learned", target_recall=0.6).run()
    first, before = world.pages.count(), estimates.report(world.campaign)
    assert 0.6 <= before.recall < 0.7 and 0.45 < world.recall < 0.75
    quoted = changes.quote_target(world.campaign, 0.85)

    lifecycle.configure(world.campaign, target_recall=0.85)
    world.run()

    report = estimates.report(world.campaign)
    assert world.campaign.stage == "done"
    assert report.low < report.recall < report.high
    assert report.recall >= 0.85 and abs(report.recall - world.recall) < 0.1
    assert asked_twice(world.campaign) == 0
    assert 0.4 < quoted.answers / ((world.pages.count() - first) * 20) < 2.5
    truth, found = world.truth[world.seed :], world.labels == 1
    gaps = [e.recall - found[truth[:, c], c].mean() for c, e in report.attributes.items()]
    assert len(gaps) >= 6 and np.median(np.abs(gaps)) < 0.1


def test_seed_labels_that_come_after_their_attribute_are_learned_from():
    world = World.start(objects=60, questions=1)
    campaign = world.campaign
    (word,) = vocabulary.add_attributes(campaign, [vocabulary.Entry("common")])
    world.run()
    assert (world.labels[:, word.column] == -1).all()

    with sheets.editing(campaign, world.ids[: world.seed]) as batch:
        batch.imported[:, word.column] = sheets.FULL
    lifecycle.configure(campaign, questions=2)
    settle(campaign)
    assert word.column in pages.pending_slots(campaign)["attribute"]


def test_objects_that_may_not_be_shown_are_left_out():
    world = World.start(questions=2)
    hidden, member = world.ids[-1], world.team[0]
    grid = member.assignments.first()
    Report.objects.create(
        campaign=world.campaign, worker=member.worker, assignment=grid, object_id=hidden
    )
    world.run()

    assert world.campaign.stage == "done"
    assert not any(hidden in hit.slots["object"] for hit in world.campaign.hits.all())
    assert ((world.labels[:-1] >= 0).sum(axis=1) == 2).all()


def test_one_straggler_does_not_hold_up_the_others():
    world = World.start(objects=400, questions=2)
    settle(world.campaign)
    _, held = handout.current(world.team[0].pk)
    world.run(world.team[1:])

    assert world.campaign.stage == "economic"
    assert ((world.labels >= 0).sum(axis=1) > 1).mean() > 0.6
    submissions.submit(held.sitting_id, held.pk, *world.answer(world.team[0], held))
    assert world.run().campaign.stage == "done"
    assert ((world.labels >= 0).sum(axis=1) == 2).all()


def test_a_discarded_workers_questions_are_asked_again():
    world = World.start(objects=80, questions=2).run()
    cheat = world.team[0].worker
    workers.discard(cheat)
    world.run()

    batch = sheets.load(world.campaign, world.ids[world.seed :])
    assert world.campaign.stage == "done"
    assert cheat.pk not in batch.votes.worker
    assert ((np.add(*batch.counts()) == 3).sum(axis=1) >= 2).all()
    assert counting.rebuild(world.campaign, repair=False) == 0


def test_a_paused_campaign_posts_nothing_but_takes_in_its_answers():
    world = World.start(questions=2)
    world.turn()
    lifecycle.pause(world.campaign)
    settle(world.campaign)

    assert not hits.waiting(world.campaign).exists()
    assert all(sheet.news == sheet.scored for sheet in world.campaign.sheets.all())
    lifecycle.start(world.campaign)
    assert world.run().campaign.stage == "done"


def test_the_papers_pages_hold_one_attribute_and_sibling_categories_only():
    world = World.start(questions=2)
    settle(world.campaign)
    family = dict(world.campaign.instances.values_list("id", "category__supercategory"))
    for hit in hits.waiting(world.campaign):
        assert hit.places == 3
        assert len(set(hit.slots["attribute"])) == 1
        assert len({family[pk] for pk in hit.slots["object"]}) == 1
    asked = pages.pending_slots(world.campaign)
    assert sorted(asked["object"][asked["why"] != Why.GOLD]) == list(world.ids[world.seed :])
