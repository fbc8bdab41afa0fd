"""Economic HITs: making them from the planner's pages, and recutting them for a small team.

A HIT's slots are its questions, best first, and then its spare gold. Its payload has `voters`, the
workers who have voted on each slot; `workers`, how many share it; and `group`, which is the same
for HITs whose questions may share a page.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from itertools import chain, compress, pairwise

import numpy as np
from django.utils import timezone

from cocoattr.algorithms import packing
from cocoattr.algorithms.planning import Page, Settings
from cocoattr.algorithms.votes import Array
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
# For this long, a page is left to someone present who could answer clearly more of it.
PATIENCE = timedelta(minutes=5)
NEARLY = 0.9


def pending_slots(campaign: Campaign) -> Array:
    """The slots of all unfinished HITs, spare gold included.

    One statement, so that a place moving between the two tables cannot be missed in both.
    """
    pages = hits.waiting(campaign, KIND).values_list("packed_slots")
    pages = pages.union(hits.out(campaign, KIND).values_list("hit__packed_slots"), all=True)
    return slots.unpack(b"".join(page for (page,) in pages))


def make(
    campaign: Campaign,
    rules: Rules,
    pages: list[Page],
    contents: blocks.Contents,
    gold: Array,
    reserved: Array,
    number: int,
) -> list[Hit]:
    """Unsaved HITs for round `number`. `reserved` are the questions that are out as gold."""
    if not pages:
        return []
    sizes = [len(page.objects) for page in pages]
    asked = slots.make(
        np.concatenate([page.objects for page in pages]),
        np.repeat([page.attribute for page in pages], sizes),
        np.concatenate([page.reasons for page in pages]),
    )
    questions = blocks.question(asked["object"], asked["attribute"])
    free = ~np.isin(questions, reserved)
    rows = np.searchsorted(contents.records["id"], asked["object"])
    category, family = (contents.records[name][rows] for name in ("category", "supercategory"))
    voters = _voters_of(questions, contents.voters)
    gold = gold[~np.isin(blocks.question(gold["object"], gold["attribute"]), questions)]
    dealer = hidden_gold.Dealer(
        gold, rules.team, np.random.default_rng([campaign.random_seed, number])
    )

    made = []
    for page, stop in zip(pages, np.cumsum(sizes).tolist(), strict=True):
        part = slice(stop - len(page.objects), stop)
        if not free[part].any():
            continue
        spares = dealer.spares(page.attribute, category[part])
        checks = slots.make(spares["object"], page.attribute, slots.Why.GOLD, spares["label"])
        earlier = list(compress(voters[part], free[part]))
        group = [page.attribute, 0 if rules.learned else int(family[part][0])]
        hit = Hit(campaign=campaign, kind=KIND, round=number, payload={"group": group})
        _fill(
            hit,
            np.concatenate([asked[part][free[part]], checks]),
            earlier + [[pk for pk in row if pk] for row in spares["voters"].tolist()],
            rules.team,
        )
        hit.places = hit.payload["workers"] = _places(hit, page, rules, any(earlier))
        made.append(hit)
    return made


def _voters_of(questions: Array, voters: Array) -> list[list[int]]:
    known = np.ascontiguousarray(voters["question"])
    start, stop = (np.searchsorted(known, questions, side) for side in ("left", "right"))
    ends = np.cumsum(stop - start)
    flat = voters["worker"][np.arange(ends[-1]) + np.repeat(stop - ends, stop - start)].tolist()
    edges = [0, *ends.tolist()]
    return [flat[begin:end] for begin, end in pairwise(edges)]


def _places(hit: Hit, page: Page, rules: Rules, has_votes: bool) -> int:
    """Votes that are not bought now are planned again once these are in."""
    if hit.divisible or (rules.early_majority and has_votes):
        return 1
    majority = rules.settings.votes_needed // 2 + 1
    return min(page.workers, majority) if rules.early_majority else page.workers


def _fill(hit: Hit, page: Array, voters: list[list[int]], team: Sequence[int] | None) -> None:
    earlier = voters[: np.count_nonzero(page["why"] != slots.Why.GOLD)]
    anyone = set(chain.from_iterable(earlier))
    everywhere = anyone.intersection(*earlier) if anyone else anyone
    hit.packed_slots, hit.payload["voters"] = page.tobytes(), voters
    hit.closed_to = Hit.closed(sorted(anyone))
    # A page that is of no use to anyone in the team stays whole, so that the lack is reported.
    hit.divisible = anyone != everywhere and not (team and everywhere.issuperset(team))


def unanswered_by(worker: Worker, hit: Hit, page: Array) -> Array:
    """Those of the HIT's slots in `page` that the worker has not voted on."""
    theirs = [worker.pk in voters for voters in hit.payload["voters"]]
    return page[~np.isin(page["object"], hit.slots["object"][theirs])] if any(theirs) else page


def sources(worker: Worker) -> list[Hit]:
    """HITs, closed to the worker as they are, that a page for them should be cut from."""
    campaign, now = worker.campaign, timezone.now()
    waiting = hits.waiting(campaign, KIND).filter(divisible=True).order_by("id")
    groups: dict[tuple[int, ...], list[Hit]] = {}
    for hit in waiting[:MOST_SEARCHED]:
        groups.setdefault(tuple(hit.payload["group"]), []).append(hit)
    if not groups:
        return []
    present = [w.pk for w in campaign.workers.filter(last_seen__gt=now - PATIENCE) if w.welcome]
    for group in groups.values():
        group = [hit for hit in group if _open_questions([hit], worker.pk)][:MOST_SOURCES]
        mine = _open_questions(group, worker.pk)
        if mine and (
            mine >= NEARLY * campaign.page_size
            or group[0].created < now - PATIENCE
            or mine >= _best(group, present)
        ):
            return group
    return []


def _open_questions(group: list[Hit], worker_id: int) -> int:
    return sum(worker_id not in voters for hit in group for voters in _earlier_voters(hit))


def _earlier_voters(hit: Hit) -> list[list[int]]:
    return hit.payload["voters"][: np.count_nonzero(hit.slots["why"] != slots.Why.GOLD)]


def _best(group: list[Hit], present: list[int]) -> int:
    """The most of the group's questions that one of these workers could answer."""
    earlier = [voters for hit in group for voters in _earlier_voters(hit)]
    voted = Counter(chain.from_iterable(earlier))
    return len(earlier) - min((voted[pk] for pk in present), default=len(earlier))


def compose(worker: Worker) -> Hit | None:
    """Move questions that the worker has not answered onto a HIT of their own."""
    campaign = worker.campaign
    found = hits.waiting(campaign, KIND).filter(id__in=[hit.pk for hit in sources(worker)])
    room = full = campaign.page_size
    taken: list[Line] = []
    spares: list[Line] = []
    for hit in found.order_by("id").select_for_update(skip_locked=True, no_key=True):
        lines = list(zip(hit.slots.tolist(), hit.payload["voters"], strict=True))
        count = len(_earlier_voters(hit))
        if not taken:
            first, spares = hit, lines[count:]
            room = packing.capacity(Settings(page_size=full, gold=bool(spares)))
        mine = [line for line in lines[:count] if worker.pk not in line[1]][: room - len(taken)]
        if not mine:
            continue
        taken += mine
        rest = [line for line in lines if line not in mine]
        if count - len(mine) < full / 2:
            # Too few for a page. The planner will ask them again beside others.
            hit.places, hit.withdrawn = 0, True
        else:
            _refill(hit, rest)
        hit.save()
    if not taken:
        return None
    payload = {"group": first.payload["group"], "workers": 1}
    made = Hit(campaign=campaign, kind=KIND, round=first.round, places=1, payload=payload)
    _refill(made, taken + spares)
    made.save()
    return made


def _refill(hit: Hit, lines: list[Line]) -> None:
    page = np.array([slot for slot, _ in lines], slots.SLOT)
    _fill(hit, page, [voters for _, voters in lines], None)
