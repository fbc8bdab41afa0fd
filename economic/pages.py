"""Economic HITs: making them from the planner's pages, and recutting them for a small team.

A HIT's slots are its questions, best first, and then its spare gold. In its payload, `voted` and
`voters` list the earlier votes on those slots, as a position and a worker each; `workers` is how
many share the HIT; and `group` is the same for HITs whose questions may share a page.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from django.db import connection
from django.utils import timezone

from cocoattr.algorithms import packing
from cocoattr.algorithms.planning import Page, Settings
from cocoattr.algorithms.votes import Array
from cocoattr.algorithms.workers import rows_of
from cocoattr.base import bulk
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, slots
from cocoattr.crowd.models import Hit, Worker
from economic import blocks, hidden_gold
from economic.models import KIND
from economic.rules import Rules

# A slot, and who has voted on it.
Line = tuple[tuple[int, int, int, int], list[int]]

MOST_SEARCHED = 100
MOST_SOURCES = 8
# For this long, a page is left to someone present who could answer more of it.
PATIENCE = timedelta(minutes=5)
NEARLY = 0.9


class Made(NamedTuple):
    """A HIT's own columns. A round can have ten thousand, which are slow to make as models."""

    packed_slots: bytes
    payload: str
    places: int
    closed_to: str
    divisible: bool


def pending_slots(campaign: Campaign) -> Array:
    """The slots of all unfinished economic HITs, spare gold included."""
    return hits.pending_slots(campaign, KIND)


def make(
    campaign: Campaign,
    rules: Rules,
    pages: list[Page],
    contents: blocks.Contents,
    gold: Array,
    reserved: Array,
    number: int,
) -> list[Made]:
    """The HITs for round `number`. `reserved` are the questions that are out as gold."""
    if not pages:
        return []
    page = np.repeat(np.arange(len(pages)), [len(each.objects) for each in pages])
    columns = np.array([each.attribute for each in pages])
    asked = slots.make(
        np.concatenate([each.objects for each in pages]),
        columns[page],
        np.concatenate([each.reasons for each in pages]),
    )
    questions = blocks.question(asked["object"], asked["attribute"])
    free = np.flatnonzero(~np.isin(questions, reserved))
    asked, page, questions = asked.take(free), page[free], questions[free]
    # Looking things up in order is several times quicker.
    by_question = np.argsort(questions)
    questions, rows = questions[by_question], np.empty_like(by_question)
    ids, category, family = (contents.records[name].copy() for name, _ in packing.IDENTITY)
    rows[by_question] = np.searchsorted(ids, asked["object"][by_question])
    category, family = category[rows], family[rows]

    as_gold = blocks.question(gold["object"], gold["attribute"])
    gold = gold.compress(rows_of(questions, as_gold) == len(questions))
    rng = np.random.default_rng([campaign.random_seed, number])
    gold_page, spares = hidden_gold.deal(gold, columns, page, category, rules.team, rng)
    checks = slots.make(spares["object"], spares["attribute"], slots.Why.GOLD, spares["label"])

    # Lay all the pages end to end, and with them the earlier votes on their slots.
    both = np.concatenate([page, gold_page])
    order = np.argsort(both, kind="stable")
    laid, edges = np.concatenate([asked, checks]).take(order), _edges(both[order], len(pages))
    voted, voters = _votes_on(questions, contents.voters)
    spare, seat = np.nonzero(spares["voters"])
    voted = np.argsort(order)[np.concatenate([by_question[voted], len(asked) + spare])]
    by_slot = np.argsort(voted, kind="stable")
    voted = voted[by_slot]
    voter_ids = np.concatenate([voters, spares["voters"][spare, seat]])[by_slot].tolist()
    positions = (voted - np.take(edges, both[order][voted])).tolist()
    vote_edges, real_edges = np.searchsorted(voted, edges).tolist(), _edges(page, len(pages))

    made = []
    for index, (first, last) in enumerate(pairwise(real_edges)):
        if first == last:
            continue
        its = slice(*vote_edges[index : index + 2])
        group = [pages[index].attribute, 0 if rules.learned else int(family[first])]
        payload = {"group": group, "voted": positions[its], "voters": voter_ids[its]}
        closed_to, divisible = _closure(payload, last - first, rules.team)
        places = _places(pages[index], rules, closed_to, divisible)
        text = msgspec.json.encode({**payload, "workers": places}).decode()
        packed = laid[edges[index] : edges[index + 1]].tobytes()
        made.append(Made(packed, text, places, closed_to, divisible))
    return made


def post(campaign: Campaign, number: int, made: list[Made]) -> None:
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    same = {"campaign_id": campaign.pk, "kind": KIND, "round": number, "created": str(now)}
    same["withdrawn"] = False
    bulk.insert(Hit, [*Made._fields, *same], ((*hit, *same.values()) for hit in made))


def _edges(page: Array, pages: int) -> list[int]:
    return np.searchsorted(page, np.arange(pages + 1)).tolist()


def _votes_on(questions: Array, voters: Array) -> tuple[Array, Array]:
    """For each vote on these ascending questions, the question's index and the worker."""
    known = voters["question"].copy()
    start, stop = (np.searchsorted(known, questions, side) for side in ("left", "right"))
    entries = packing.spans(start, stop - start)
    return np.repeat(np.arange(len(questions)), stop - start), voters["worker"][entries]


def _places(page: Page, rules: Rules, closed_to: str, divisible: bool) -> int:
    """Votes that are not bought now are planned again once these are in."""
    if divisible or (rules.early_majority and closed_to != Hit.closed([])):
        return 1
    majority = rules.settings.votes_needed // 2 + 1
    return min(page.workers, majority) if rules.early_majority else page.workers


def _earlier_votes(payload: dict, questions: int) -> Counter[int]:
    """How many of a HIT's questions each worker has voted on."""
    return Counter(payload["voters"][: bisect_left(payload["voted"], questions)])


def _questions(hit: Hit) -> int:
    return int(np.count_nonzero(hit.slots["why"] != slots.Why.GOLD))


def _closure(payload: dict, questions: int, team: Sequence[int] | None = None) -> tuple[str, bool]:
    """A HIT's `closed_to` and `divisible`."""
    votes = _earlier_votes(payload, questions)
    # A page that is of no use to anyone in the team stays whole, so that the lack is reported.
    useless = team and all(votes[member] == questions for member in team)
    divisible = min(votes.values(), default=questions) < questions and not useless
    return Hit.closed(sorted(votes)), divisible


def unanswered_by(worker: Worker, hit: Hit, page: Array) -> Array:
    """Those of the HIT's slots in `page` that the worker has not voted on."""
    if worker.pk not in hit.payload["voters"]:
        return page
    theirs = np.compress(np.equal(hit.payload["voters"], worker.pk), hit.payload["voted"])
    return page[~np.isin(page["object"], hit.slots["object"][theirs])]


def sources(worker: Worker) -> list[Hit]:
    """HITs, closed to the worker as they are, that a page for them should be cut from."""
    campaign, now = worker.campaign, timezone.now()
    waiting = hits.waiting(campaign, KIND).filter(divisible=True).order_by("id")
    groups: dict[tuple[int, ...], list[Hit]] = {}
    for hit in waiting[:MOST_SEARCHED]:
        if _earlier_votes(hit.payload, questions := _questions(hit))[worker.pk] < questions:
            groups.setdefault(tuple(hit.payload["group"]), []).append(hit)
    if not groups:
        return []
    present = [w.pk for w in campaign.workers.filter(last_seen__gt=now - PATIENCE) if w.welcome]
    for group in groups.values():
        del group[MOST_SOURCES:]
        votes = sum((_earlier_votes(hit.payload, _questions(hit)) for hit in group), Counter[int]())
        if (
            sum(map(_questions, group)) - votes[worker.pk] >= NEARLY * campaign.page_size
            or group[0].created < now - PATIENCE
            or all(votes[worker.pk] <= votes[other] for other in present)
        ):
            return group
    return []


def compose(worker: Worker) -> Hit | None:
    """Move questions that the worker has not answered onto a HIT of their own."""
    campaign = worker.campaign
    found = hits.waiting(campaign, KIND).filter(id__in=[hit.pk for hit in sources(worker)])
    room = full = campaign.page_size
    taken: list[Line] = []
    spares: list[Line] = []
    for hit in found.order_by("id").select_for_update(skip_locked=True, no_key=True):
        lines, count = _lines(hit), _questions(hit)
        if not taken:
            first, spares = hit, lines[count:]
            room = packing.capacity(Settings(page_size=full, gold=bool(spares)))
        mine = [line for line in lines[:count] if worker.pk not in line[1]][: room - len(taken)]
        if not mine:
            continue
        taken += mine
        if count - len(mine) < full / 2:
            # Too few for a page. The planner will ask them again beside others.
            hit.places, hit.withdrawn = 0, True
        else:
            _refill(hit, [line for line in lines if line not in mine])
        hit.save()
    if not taken:
        return None
    payload = {"group": first.payload["group"], "workers": 1}
    made = Hit(campaign=campaign, kind=KIND, round=first.round, places=1, payload=payload)
    _refill(made, taken + spares)
    made.save()
    return made


def _lines(hit: Hit) -> list[Line]:
    lines: list[Line] = [(slot, []) for slot in hit.slots.tolist()]
    for position, voter in zip(hit.payload["voted"], hit.payload["voters"], strict=True):
        lines[position][1].append(voter)
    return lines


def _refill(hit: Hit, lines: list[Line]) -> None:
    hit.packed_slots = np.array([slot for slot, _ in lines], slots.SLOT).tobytes()
    hit.payload["voted"] = [position for position, line in enumerate(lines) for _ in line[1]]
    hit.payload["voters"] = [voter for _, voters in lines for voter in voters]
    hit.closed_to, hit.divisible = _closure(hit.payload, _questions(hit))
