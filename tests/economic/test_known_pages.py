"""What a worker remembers of earlier pages neither shows them the gold nor gets them two votes."""

import numpy as np
import pytest
from django.utils import timezone

from cocoattr.crowd import handout, hits, sheets, slots, submissions
from cocoattr.crowd.models import Hit
from cocoattr.crowd.slots import Why
from tests.economic.world import World

pytestmark = pytest.mark.django_db


@pytest.fixture
def world():
    return World.start(seed=12, objects=40)


def post(world, real, gold):
    """A HIT about the first word, on these of the objects outside the seed."""
    ids = world.ids[world.seed :]
    page = [slots.make(ids[real], 0, Why.LIKELY), slots.make(ids[gold], 0, Why.GOLD, 0)]
    payload = {"group": [0, 0], "voted": [], "voters": [], "workers": 1}
    packed = np.concatenate(page).tobytes()
    made = Hit(campaign=world.campaign, kind="economic", packed_slots=packed, payload=payload)
    made.places = 1
    hits.post([made])


def take(world):
    return handout.current(world.team[0].pk)[1]


def test_a_question_had_as_gold_can_return_for_its_one_vote_but_not_beside_new_gold(world):
    post(world, [0, 1], [2])
    first = take(world)
    submissions.submit(first.sitting_id, first.pk, {})
    assert Why.GOLD in first.slots["why"]

    post(world, [2], [3, 4])
    second = take(world)
    submissions.submit(second.sitting_id, second.pk, {})
    returned = world.ids[world.seed + 2]
    assert second.slots["object"].tolist() == [returned]
    assert len(sheets.load(world.campaign, [returned]).votes) == 1


def test_an_abandoned_page_comes_back_with_the_same_gold(world):
    post(world, list(range(15)), list(range(20, 32)))
    first = take(world)
    world.campaign.assignments.update(deadline=timezone.now())
    handout.expire(world.campaign)
    second = take(world)
    assert Why.GOLD in first.slots["why"]
    assert (second.pk != first.pk, second.slots.tolist()) == (True, first.slots.tolist())
