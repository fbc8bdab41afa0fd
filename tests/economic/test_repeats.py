"""Every job may run twice, overlap another, or die: no question is bought twice or lost."""

import numpy as np
import pytest

from cocoattr.algorithms.votes import Votes
from cocoattr.crowd import hits, sheets
from cocoattr.crowd.slots import Why
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from cocoattr.simulation import team_crowd
from economic import blocks, pages, planning
from economic.rules import Rules
from tests.economic.world import World

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    """One round answered and scored, and the next not yet planned."""
    world = World.start(questions=3)
    world.turn()
    planning.relabel(world.campaign)
    for block in world.campaign.blocks.all():
        planning.score(world.campaign, block.number)
    world.campaign.jobs.filter(recurring=False).delete()
    return world


def waiting_questions(campaign):
    slots = pages.pending_slots(campaign)
    return slots[slots["why"] != Why.GOLD]["object"].tolist()


def meanwhile(monkeypatch, module, name, happens):
    """Let something happen, once, just after this function has returned."""
    real = getattr(module, name)

    def interrupted(*arguments):
        monkeypatch.setattr(module, name, real)
        result = real(*arguments)
        happens()
        return result

    monkeypatch.setattr(module, name, interrupted)


def test_planning_again_adds_no_page(world):
    for _ in range(3):
        planning.plan_round(world.campaign)
    assert sorted(waiting_questions(world.campaign)) == world.ids[world.seed :].tolist()


def test_of_two_overlapping_rounds_one_is_stored(world, monkeypatch):
    meanwhile(monkeypatch, pages, "make", lambda: planning.plan_round(world.campaign))
    planning.plan_round(world.campaign)
    assert sorted(waiting_questions(world.campaign)) == world.ids[world.seed :].tolist()


def test_a_round_planned_for_old_settings_is_dropped(world, monkeypatch):
    latest = type(world.campaign).objects.get(pk=world.campaign.pk)
    meanwhile(monkeypatch, pages, "make", lambda: lifecycle.configure(latest, questions=1))
    planning.plan_round(world.campaign)
    assert not hits.waiting(world.campaign).exists()


def test_answers_not_yet_scored_are_not_bought_again(world):
    planning.plan_round(world.campaign)
    team_crowd.work(world.team, world.answer)
    planning.plan_round(world.campaign)
    assert not hits.waiting(world.campaign).exists()
    world.run()
    assert np.add(*sheets.load(world.campaign, world.ids).counts()).max() == 3


@pytest.mark.parametrize(("module", "name"), [(pages, "post"), (blocks, "_store_verdicts")])
def test_a_job_that_dies_while_storing_leaves_nothing_half_done(world, monkeypatch, module, name):
    def die():
        raise MemoryError

    meanwhile(monkeypatch, module, name, die)
    with pytest.raises(Exception, match="MemoryError"):
        world.run()
    assert not hits.waiting(world.campaign).exists()
    world.campaign.jobs.filter(recurring=False).delete()

    assert world.run().campaign.stage == "done"
    yes, no = sheets.load(world.campaign, world.ids[world.seed :]).counts()
    assert ((yes + no).sum(axis=1) == 9).all()


def test_a_vote_that_arrives_during_scoring_stays_news(world, monkeypatch):
    campaign, pk = world.campaign, int(world.ids[-1])

    def vote(column):
        with sheets.editing(campaign, [pk]) as batch:
            batch.add(Votes.of(0, column, 9999, 1))

    vote(0)
    meanwhile(monkeypatch, blocks, "_scores", lambda: vote(1))
    blocks.score(campaign, blocks.Scorer.of(campaign, Rules.of(campaign)), pk // blocks.SIZE)
    assert [sheet.pk for sheet in blocks.with_news(campaign)] == [pk]


def test_only_objects_with_news_are_scored(world, monkeypatch):
    with sheets.editing(world.campaign, world.ids[-5:]):
        pass
    scored, real = [], blocks._scores
    monkeypatch.setattr(
        blocks, "_scores", lambda s, objects: scored.append(objects) or real(s, objects)
    )
    settle(world.campaign)
    assert np.concatenate([objects.ids for objects in scored]).tolist() == world.ids[-5:].tolist()
    assert len(waiting_questions(world.campaign)) == 200
