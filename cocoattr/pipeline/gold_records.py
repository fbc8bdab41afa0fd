"""The gold grids that a campaign has."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Count, Max, Q

from cocoattr.algorithms.votes import UNASKED
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import gold, hits
from exhaustive import gold_grids


@dataclass(frozen=True)
class GridRecord:
    grid: int
    pool: str
    questions: int
    yes: int
    unsure: int
    made: datetime


def grids(campaign: Campaign) -> list[GridRecord]:
    cells = campaign.gold.filter(grid__gt=0).values("grid", "pool")
    rows = cells.annotate(
        questions=Count("id"),
        yes=Count("id", filter=Q(answer=True)),
        unsure=Count("id", filter=Q(answer=None)),
        made=Max("created"),
    )
    return [GridRecord(**row) for row in rows.order_by("-grid")]


def add(
    campaign: Campaign,
    pool: str,
    objects: Sequence[int],
    attributes: Sequence[int],
    answers: Sequence[Sequence[bool | None]],
    user: Any = None,
) -> GridRecord:
    """Store a grid given by ids. `answers` has a row for each object, with None for unsure."""
    words = campaign.attributes.filter(retired=False).in_bulk(attributes)
    if len(words) < len(attributes) or hits.askable(campaign).filter(id__in=objects).count() < len(
        objects
    ):
        raise UserError("Name each object and attribute once, from those that can be asked about.")
    if [len(row) for row in answers] != [len(attributes)] * len(objects):
        raise UserError("Give a row of answers for each object, with one for each attribute.")
    if campaign.gold.filter(object__in=objects, attribute__in=attributes).exists():
        raise UserError("Some of these questions have gold already. Correct or delete that.")
    grid = gold_grids.GoldGrid(pool, list(objects), [words[pk] for pk in attributes])
    cells = [UNASKED if answer is None else answer for row in answers for answer in row]
    gold_grids.save(campaign, grid, np.array(cells, np.int8), user)
    return grids(campaign)[0]


@transaction.atomic
def forget(campaign: Campaign, grid: int, user: Any = None) -> None:
    # Single corrections share the number 0, and are taken back one at a time.
    if not grid or not campaign.gold.filter(grid=grid).exists():
        raise UserError(f"The campaign has no gold grid {grid}.")
    gold.forget(campaign, grid=grid)
    campaign.log(f"Deleted gold grid {grid}", user)
