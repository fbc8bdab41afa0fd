"""Hidden gold checks every worker, unseen, and stops those who do not look."""

import re
from collections import Counter

import numpy as np
import pytest

from cocoattr.crowd import gold, handout, sheets, tokens, workers
from cocoattr.crowd.models import Gold
from cocoattr.crowd.slots import Why
from cocoattr.jobs.settling import settle
from cocoattr.simulation.team_crowd import hire
from economic import pages
from tests.economic.world import World, asked_twice

pytestmark = pytest.mark.django_db


def checks(page):
    return page.slots[page.slots["why"] == Why.GOLD]


def test_gold_is_right_new_to_its_worker_and_lasts_beyond_the_seed():
    world = World.start(seed=24, objects=240, people=8, questions=4).run()

    used = np.concatenate([checks(page) for page in world.pages])
    rows = np.searchsorted(world.ids, used["object"])
    assert (used["expected"] == world.truth[rows, used["attribute"]]).all()
    assert 0.25 < used["expected"].mean() < 0.65
    assert asked_twice(world.campaign) == 0
    last = list(world.pages)[-60:]
    assert np.mean([len(checks(page)) > 0 for page in last]) > 0.6
    assert (rows >= world.seed).mean() > 0.05
    # Answers to gold are no votes.
    yes, no = sheets.load(world.campaign, world.ids).counts()
    assert (yes + no).max() == 3


def test_gold_looks_like_the_rest_of_its_page():
    world = World.start(questions=2).run()
    category = dict(world.campaign.instances.values_list("id", "category"))
    places = Counter()
    for page in world.pages:
        is_gold = page.slots["why"] == Why.GOLD
        kinds = np.array([category[pk] for pk in page.slots["object"]])
        assert set(kinds[is_gold]) <= set(kinds[~is_gold])
        assert len(page.slots) <= 20
        places.update(np.flatnonzero(is_gold) * 4 // len(page.slots))
    assert min(places[quarter] for quarter in range(4)) > places.total() / 10


def test_the_markup_does_not_tell_gold_from_work(client):
    world = World.start(questions=1)
    settle(world.campaign)
    html = client.get(tokens.work_url(world.team[0])).text
    assert len(checks(world.pages.get()))
    tiles = re.findall(r'<div class="tile">.*?</div>', html, re.S)
    shapes = {re.sub(r"/work/picture/[^\"]*|\d+", "", tile) for tile in tiles}
    assert len(tiles) == len(world.pages.get().slots) and len(shapes) == 1


def test_a_newcomer_gets_more_gold_than_a_proven_worker():
    world = World.start(200, 300, strategy="learned", page_size=50)
    settle(world.campaign)
    (newcomer,) = hire(world.campaign, ["new"])
    proven, new = (handout.current(member.pk)[1] for member in (world.team[0], newcomer))
    assert (len(checks(proven)), len(checks(new))) == (1, 6)
    assert len(proven.slots) == len(new.slots) == 50


def test_quiz_and_unsure_cells_are_never_hidden_gold():
    world = World.start(questions=1)
    campaign, seed = world.campaign, world.ids[: world.seed].tolist()
    cells = [
        Gold(campaign=campaign, object_id=pk, attribute=attribute, pool=pool, answer=answer)
        for pks, pool, answer in [(seed[:50], "quiz", False), (seed[50:100], "hidden", None)]
        for pk in pks
        for attribute in campaign.attributes.all()
    ]
    gold.store(campaign, cells)
    settle(campaign)
    slots = pages.pending_slots(campaign)
    spare = set(slots["object"][slots["why"] == Why.GOLD].tolist())
    assert spare and spare <= set(seed[100:])


def test_clickers_and_idlers_are_stopped_though_they_did_the_seed_well():
    world = World.start(seed=120, objects=300, people=6, questions=6, page_size=10)
    rng = np.random.default_rng(0)
    clicker, idler = (member.worker for member in world.team[:2])

    def answer(sitting, assignment):
        form, seconds = world.answer(sitting, assignment)
        if sitting.worker_id == clicker.pk:
            form = {"yes": list(map(str, np.flatnonzero(rng.random(len(assignment.slots)) < 0.3)))}
        return {} if sitting.worker_id == idler.pk else form, seconds

    stopped = world.campaign.workers.filter(standing="stopped")
    for _ in range(5):
        if stopped.count() < 2:
            world.turn(answer=answer)
            settle(world.campaign)

    assert list(stopped) == [clicker, idler]
    assert "do not depend on the picture" in stopped[0].flag
    assert handout.current(world.team[0].pk)[1] is None
    workers.restore(idler)
    settle(world.campaign)
    assert list(stopped.all()) == [clicker]
