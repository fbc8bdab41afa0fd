"""Choosing the objects to label exhaustively."""

import math
from collections import Counter

import numpy as np
from django.db.models import Q

from cocoattr.algorithms.votes import UNASKED, Array
from cocoattr.base import bulk
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, sheets


def quota(campaign: Campaign, objects: int, share: float, floor: int) -> int:
    """Seed objects for a category of this size."""
    if campaign.strategy == Campaign.Strategy.EXHAUSTIVE:
        return objects
    return min(max(math.ceil(round(share * objects, 9)), floor), campaign.seed_cap, objects)


def shuffled(campaign: Campaign, object_ids: Array) -> Array:
    """Indices that put objects in the campaign's random order, which new objects do not upset."""
    mixed = object_ids.astype(np.uint64) + np.uint64(campaign.random_seed)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return np.argsort(mixed)


def sample(campaign: Campaign, share: float, floor: int) -> int:
    """Top each category's seed up to its quota, and say how many objects that added.

    Imported seed rows count towards the quota, with or without a photo.
    """
    sheets.create_missing(campaign)
    askable = hits.askable(campaign)
    rows = np.array(askable.values_list("id", "category_id", "sheet__seed"), object)
    if not len(rows):
        return 0
    ids, category, seeded = rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2].astype(bool)
    have = Counter(category[seeded].tolist())
    if campaign.strategy != Campaign.Strategy.EXHAUSTIVE:
        imported = campaign.instances.filter(sheet__seed=True).exclude(id__in=askable.values("id"))
        imported = imported.filter(Q(image=None) | ~Q(sheet__labels=b""))
        have.update(imported.values_list("category_id", flat=True))
    missing = {
        pk: quota(campaign, size, share, floor) - have[pk]
        for pk, size in Counter(category.tolist()).items()
    }
    chosen = []
    order = shuffled(campaign, ids)
    order = order[~seeded[order]]
    for pk, group in zip(ids[order].tolist(), category[order].tolist(), strict=True):
        if missing[group] > 0:
            missing[group] -= 1
            chosen.append(pk)
    for chunk in bulk.chunks(sorted(chosen)):
        with sheets.editing(campaign, chunk) as batch:
            batch.seed[:] = True
            batch.verdicts[:] = UNASKED
    return len(chosen)
