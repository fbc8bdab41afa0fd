"""Ask a crowd "which is more X, or are they equal?", and read back what it said.

A page's payload has its `attribute` and `pairs`, and is `wanted` until it is withdrawn on purpose
or posted again.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from django.db import transaction
from numpy.typing import NDArray

from cocoattr.algorithms.votes import YES
from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.catalog.imports import hold
from cocoattr.catalog.models import Attribute, Campaign
from cocoattr.crowd import hits, sheets
from cocoattr.crowd.models import Assignment, Hit, Worker

KIND = "comparison"
PAGE = 10
PAIRS, MAX_PAIRS = 200, 5000
POOL = 20_000


def request(attribute: Attribute, pairs: int = PAIRS, user: Any = None) -> dict[str, int]:
    """Post HITs for this many new pairs. They are worked on, within the budget, like any other."""
    campaign = attribute.campaign
    if not 1 <= pairs <= MAX_PAIRS:
        raise UserError(f"Ask for 1 to {MAX_PAIRS:,} pairs at a time.")
    if attribute.retired:
        raise UserError(f"The attribute {attribute} is retired.")
    rng = np.random.default_rng([campaign.random_seed, attribute.pk, _hits(attribute).count()])
    ids = np.fromiter(hits.askable(campaign).values_list("id", flat=True), np.int64)
    batch = sheets.load(campaign, rng.permutation(ids)[:POOL])
    having = batch.ids[batch.labels[:, attribute.column] == YES]
    with transaction.atomic():
        hold(campaign)
        pages = _hits(attribute).values_list("payload", flat=True)
        asked = {frozenset(pair) for page in pages for pair in page["pairs"]}
        drawn = _draw(batch.ids, having, asked, pairs, rng)
        if not drawn:
            raise UserError(
                f"No new pair of objects with photos is left to compare on {attribute}."
            )
        posted = hits.post(_page(campaign, attribute.pk, page) for page in bulk.chunks(drawn, PAGE))
        campaign.log(f"Asked for {len(drawn):,} comparisons on “{attribute}”.", user)
    return {"pairs": len(drawn), "assignments": len(posted) * campaign.votes_needed}


def withdraw(campaign: Campaign, user: Any = None) -> None:
    with transaction.atomic():
        hold(campaign)
        hits.withdraw(campaign, KIND)
        _give_up(list(_dropped(campaign)))
        campaign.log("Withdrew the comparisons that nobody had taken.", user)


def withdraw_retired(campaign: Campaign) -> None:
    """Stop paying for comparisons on attributes that were retired since they were asked for."""
    for pk in campaign.attributes.filter(retired=True).values_list("id", flat=True):
        hits.waiting(campaign, KIND).filter(payload__attribute=pk).update(places=0, withdrawn=True)


def repost_dropped(campaign: Campaign) -> None:
    """Ask again for the other pairs of each page that was dropped for one object's photo."""
    # A page that is still out may be abandoned, so the answers that it lacks are not yet known.
    dropped = _dropped(campaign).exclude(id__in=hits.out(campaign, KIND).values("hit"))
    if not dropped.exists():
        return
    with transaction.atomic():
        hold(campaign)
        active = set(campaign.attributes.filter(retired=False).values_list("id", flat=True))
        pages = list(dropped.order_by("id"))
        for hit in pages:
            attribute, pairs = hit.payload["attribute"], hit.payload["pairs"]
            shown = set(hits.askable_among(campaign, [pk for pair in pairs for pk in pair]))
            rest = [pair for pair in pairs if shown.issuperset(pair)]
            page = _page(campaign, attribute, rest, hit.closed_to)
            if rest and page.places > 0 and attribute in active:
                hits.post([page])
        _give_up(pages)


def status(campaign: Campaign) -> dict[str, int]:
    """Pages of comparisons that are answered, and places that still wait for a worker."""
    return {"answered": _counted(campaign).count(), "waiting": hits.free_places(campaign, KIND)}


def answers(campaign: Campaign) -> dict[int, NDArray]:
    """Per attribute id, rows of (first object, second object, sign, worker)."""
    rows = defaultdict(list)
    for page, given, worker in _counted(campaign).values_list("hit__payload", "payload", "worker"):
        for pair, sign in zip(page["pairs"], given["signs"], strict=True):
            if sign is not None:
                rows[page["attribute"]].append([*pair, sign, worker])
    return {attribute: np.array(own) for attribute, own in rows.items()}


def _page(campaign: Campaign, attribute: int, pairs: list[list[int]], closed_to: str = ",") -> Hit:
    """The workers in `closed_to` have answered these pairs already."""
    return Hit(
        campaign=campaign,
        kind=KIND,
        places=campaign.votes_needed - (closed_to.count(",") - 1),
        closed_to=closed_to,
        payload={"version": 1, "attribute": attribute, "pairs": pairs, "wanted": True},
    )


def _dropped(campaign: Campaign) -> Any:
    return campaign.hits.filter(kind=KIND, withdrawn=True, payload__wanted=True)


def _give_up(pages: list[Hit]) -> None:
    for hit in pages:
        hit.payload["wanted"] = False
    Hit.objects.bulk_update(pages, ["payload"], batch_size=200)


def _counted(campaign: Campaign) -> Any:
    counted = campaign.assignments.filter(kind=KIND, state=Assignment.State.COUNTED)
    return counted.exclude(worker__standing=Worker.Standing.DISCARDED).order_by("id")


def _hits(attribute: Attribute) -> Any:
    return attribute.campaign.hits.filter(kind=KIND, payload__attribute=attribute.pk)


def _draw(
    ids: NDArray, having: NDArray, asked: set[frozenset[int]], count: int, rng: np.random.Generator
) -> list[list[int]]:
    """Mostly pairs that both have the attribute: two objects without it are merely equal."""
    if len(ids) < 2:
        return []
    tries = 20 * count + 100
    likely = rng.choice(having if len(having) > 1 else ids, (tries, 2))
    candidates = np.where(rng.random((tries, 2)) < 0.8, likely, rng.choice(ids, (tries, 2)))
    fresh = {frozenset(pair): pair for pair in candidates.tolist() if pair[0] != pair[1]}
    return [pair for key, pair in fresh.items() if key not in asked][:count]
