"""Posting pairs of objects for workers to compare."""

from collections import defaultdict
from itertools import chain, combinations, zip_longest

import numpy as np
from django.db import transaction

from cocoattr.catalog.imports import hold
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits
from cocoattr.crowd.models import Assignment, Hit
from discovery.kind import Comparison

Pair = tuple[int, ...]


def advance(campaign: Campaign) -> bool:
    """Post each category's HITs, as far as it has pairs. True once none is left to do."""
    posted = campaign.hits.filter(kind=Comparison.name)
    payloads = list(posted.values_list("payload", flat=True))
    used: dict[int, set[Pair]] = defaultdict(set)
    for payload in payloads:
        used[payload["category"]].add(tuple(sorted(payload["objects"])))
    pages = [
        [
            Hit(
                campaign=campaign,
                kind=Comparison.name,
                places=1,
                payload={"category": category, "objects": pair},
            )
            for pair in _new_pairs(campaign, category, used[category])
        ]
        for category in campaign.categories.order_by("id").values_list("id", flat=True)
        if len(used[category]) < campaign.discovery_pages
    ]
    if any(pages):
        with transaction.atomic():
            hold(campaign)
            in_discovery = Campaign.objects.filter(pk=campaign.pk, stage=Campaign.Stage.DISCOVERY)
            if in_discovery.exists() and posted.count() == len(payloads):
                # Categories take turns, so that stopping early leaves none without words.
                hits.post(filter(None, chain.from_iterable(zip_longest(*pages))))
    return not hits.unfinished(campaign, Comparison.name)


def progress(campaign: Campaign) -> tuple[int, int]:
    """Discovery HITs done, and those plus the ones still to do."""
    name = Comparison.name
    done = campaign.assignments.filter(kind=name, state=Assignment.State.COUNTED).count()
    return done, done + hits.waiting(campaign, name).count() + hits.out(campaign, name).count()


def _new_pairs(campaign: Campaign, category: int, used: set[Pair]) -> list[Pair]:
    """Random pairs, showing every object once before any twice. Large objects show the most."""
    objects = hits.askable(campaign).filter(category=category).order_by("id")
    rows = np.array(objects.values_list("id", "width", "height")).reshape(-1, 3)
    wanted = campaign.discovery_pages - len(used)
    largest = np.argsort(-rows[:, 1] * rows[:, 2], kind="stable")
    pool = rows[largest[: max(len(rows) // 2, 2 * campaign.discovery_pages)], 0]
    rng = np.random.default_rng([campaign.random_seed, category, len(used)])
    ids = rng.permutation(pool).astype(int).tolist()
    pairs: list[Pair] = []
    for pair in chain(zip(ids[::2], ids[1::2], strict=False), combinations(ids, 2)):
        if len(pairs) == wanted:
            break
        if (key := tuple(sorted(pair))) not in used:
            used.add(key)
            pairs.append(pair)
    return pairs
