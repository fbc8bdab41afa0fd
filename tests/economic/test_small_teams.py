"""Second opinions reach the few who may give them, and a lack of people is never silent."""

from datetime import timedelta

import numpy as np
import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from cocoattr.algorithms.planning import Page, Reason
from cocoattr.algorithms.votes import Votes
from cocoattr.crowd import handout, hits, sheets, sittings, workers
from cocoattr.crowd.slots import Why
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from economic import blocks, pages, planning
from economic.rules import Rules
from tests.economic.world import World, asked_twice

pytestmark = pytest.mark.django_db


def second_opinions(first_voters, size=20):
    """Pages about one attribute, on whose questions these team members (by turn) have voted."""
    world = World.start(people=3, gold=False, page_size=size)
    campaign, ids = world.campaign, world.ids[world.seed :][: len(first_voters)]
    lifecycle.pause(campaign)
    with sheets.editing(campaign, ids) as batch:
        voters = [world.team[turn].worker_id for turn in first_voters]
        batch.add(Votes.of(np.arange(len(ids)), 0, voters, 1))
    planning.fit(campaign)
    settle(campaign)
    lifecycle.start(campaign)
    scorer = blocks.Scorer.of(campaign, Rules.of(campaign))
    contents = blocks.read(campaign, scorer)
    reasons = np.full(size, Reason.SECOND_OPINION)
    wanted = [Page(0, part, 1, reasons) for part in ids.reshape(-1, size)]
    made = pages.make(campaign, scorer.rules, wanted, contents, contents.gold, ids[:0], 1)
    pages.post(campaign, 1, made)
    return world, dict(zip(ids.tolist(), voters, strict=True))


def test_pages_closed_to_everyone_are_recut_into_full_pages():
    world, voter = second_opinions([0, 1, 2] * 20)
    assert not any(hits.open_to(member.worker, ["economic"]) for member in world.team)
    assert hits.short_of_people(world.campaign) == 0

    taken = [handout.current(member.pk)[1] for member in world.team[:2]]

    for page in taken:
        assert len(page.slots) == 20
        assert page.worker_id not in {voter[pk] for pk in page.slots["object"].tolist()}
    pending = pages.pending_slots(world.campaign)["object"]
    assert len(pending) == len(set(pending))


def test_a_page_is_left_for_a_while_to_someone_who_can_answer_more_of_it():
    world, _ = second_opinions([0] * 15 + [1] * 3 + [2] * 2)
    world.campaign.workers.update(last_seen=timezone.now())
    assert not handout.has_work_for(world.team[0].worker)
    assert handout.current(world.team[0].pk)[1] is None
    assert handout.has_work_for(world.team[2].worker)

    world.campaign.hits.update(created=timezone.now() - timedelta(minutes=6))
    assert len(handout.current(world.team[0].pk)[1].slots) == 5


def lose_one_of_three(**settings):
    world = World.start(objects=100, people=3, **settings)
    world.turn()
    workers.revoke(world.team.pop().worker)
    return world.run()


def test_a_shrunken_team_is_reported_and_goes_on_with_fewer_votes():
    world = lose_one_of_three(questions=3)
    assert world.campaign.stage == "economic"
    assert hits.short_of_people(world.campaign) > 0

    lifecycle.configure(world.campaign, votes_needed=2)
    assert world.run().campaign.stage == "done"
    assert ((world.labels >= 0).sum(axis=1) == 3).all()
    assert asked_twice(world.campaign) == 0


def test_the_researcher_gets_only_the_questions_that_two_workers_split_on():
    world = lose_one_of_three(questions=3)
    contrary = world.team[0].worker_id

    def answer(sitting, assignment):
        form, seconds = world.answer(sitting, assignment)
        real = np.flatnonzero(assignment.slots["why"] != Why.GOLD)
        flipped = {str(real[0])} if sitting.worker_id == contrary else set()
        return {"yes": list(set(form["yes"]) ^ flipped)}, seconds

    lifecycle.decide_myself(world.campaign, User.objects.create_user("ada"))
    world.run(answer=answer)
    assert world.campaign.stage == "economic"
    researcher = world.campaign.workers.get(name="ada")
    world.run([*world.team, sittings.begin(researcher, "visit", confirmed=True)], answer)

    assert world.campaign.stage == "done"
    assert ((world.labels >= 0).sum(axis=1) == 3).all()
    assert 0 < world.campaign.workers.get(name="ada").slots < 100


def test_the_learned_strategy_finishes_with_the_two_who_are_left():
    world = lose_one_of_three(strategy="learned")
    assert world.campaign.stage == "done"
    assert world.recall > 0.7
    assert asked_twice(world.campaign) == 0
