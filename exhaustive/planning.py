"""Posting grids for whatever the seed still lacks.

Nothing tracks why a vote is missing. A new object, a new attribute, a discarded worker and a
skipped image all come down to the same comparison of votes had with votes needed.
"""

from collections.abc import Iterator

import numpy as np
from django.db import transaction
from django.db.models import Count, F, Q, Sum

from cocoattr.algorithms.packing import runs, voters
from cocoattr.algorithms.votes import ANONYMOUS, UNASKED, Array, majority
from cocoattr.base import bulk
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, sheets, slots
from cocoattr.crowd.models import Gold, Hit
from exhaustive import seed
from exhaustive.kind import Grid, by_type
from exhaustive.models import SeedState


def advance(campaign: Campaign, share: float | None = None, floor: int | None = None) -> bool:
    """Post the grids that a seed of this size needs. True once it needs none."""
    share = campaign.seed_share if share is None else share
    floor = campaign.seed_floor if floor is None else floor
    state, _ = SeedState.objects.get_or_create(campaign=campaign)
    if state.complete_as_of and state.complete_as_of == _summary(campaign, share, floor):
        return True
    if hits.unfinished(campaign, Grid.name):
        return False
    mine = SeedState.objects.filter(pk=state.pk, round=state.round)
    if not mine.update(round=F("round") + 1, complete_as_of=""):
        return False
    # Whoever held the last round may have posted just before losing it.
    if hits.unfinished(campaign, Grid.name):
        return False
    mine = SeedState.objects.filter(pk=state.pk, round=state.round + 1)
    seed.sample(campaign, share, floor)
    summary, complete = _summary(campaign, share, floor), True
    for pages in _missing_pages(campaign):
        with transaction.atomic():
            if not mine.select_for_update().first():
                return False
            complete &= not hits.post(pages)
    if complete:
        mine.update(complete_as_of=summary)
    return complete


def replan(campaign: Campaign) -> None:
    """Withdraw the waiting grids, which a change of settings or vocabulary has put out of date."""
    SeedState.objects.filter(campaign=campaign).update(round=F("round") + 1, complete_as_of="")
    hits.withdraw(campaign, Grid.name)


def _summary(campaign: Campaign, share: float, floor: int) -> str:
    """Changes whenever the seed might need more."""
    objects = hits.askable(campaign).aggregate(
        count=Count("id"), ids=Sum("id"), news=Sum("sheet__news", filter=Q(sheet__seed=True))
    )
    columns = list(campaign.attributes.filter(retired=False).values_list("column", flat=True))
    rules = (
        campaign.votes_needed,
        campaign.researcher_decides,
        campaign.strategy,
        campaign.seed_cap,
    )
    return repr((share, floor, rules, objects, columns))


def _missing_pages(campaign: Campaign) -> Iterator[list[Hit]]:
    attributes = by_type(list(campaign.attributes.filter(retired=False)))
    columns = np.array([attribute.column for attribute in attributes], np.intp)
    quiz = campaign.gold.filter(pool=Gold.Pool.QUIZ, answer__isnull=False)
    quiz_cells = np.array(quiz.values_list("object_id", "attribute__column"), int).reshape(-1, 2)
    in_seed = hits.askable(campaign).filter(sheet__seed=True).order_by("id")
    ids = list(in_seed.values_list("id", flat=True))
    for chunk in bulk.chunks(ids, 200 * campaign.grid_objects):
        batch = sheets.load(campaign, chunk)
        needed = _votes_missing(campaign, batch)
        here = quiz_cells[np.isin(quiz_cells[:, 0], batch.ids)]
        needed[batch.rows(here[:, 0]), here[:, 1]] = 0
        yield _pages(campaign, batch, needed, columns[needed[:, columns].any(axis=0)])


def _votes_missing(campaign: Campaign, batch: sheets.Batch) -> Array:
    yes, no = batch.counts()
    needed = np.maximum(campaign.votes_needed - yes - no, 0)
    imported = batch.votes[batch.votes.worker == ANONYMOUS]
    needed[imported.object, imported.attribute] = 0
    needed[batch.imported != sheets.NOTHING] = 0
    # Hidden gold is asked once like any question, which is how it checks workers.
    needed[(batch.corrections != UNASKED) & (yes + no > 0)] = 0
    if campaign.researcher_decides:
        needed = np.where(majority(yes, no, campaign.votes_needed) == UNASKED, needed, 0)
    return needed


def _pages(campaign: Campaign, batch: sheets.Batch, needed: Array, columns: Array) -> list[Hit]:
    """Questions share a page only if they need as many votes and had the same voters so far."""
    rows, places = np.nonzero(needed[:, columns])
    if not len(rows):
        return []
    attribute = columns[places]
    keys = [
        needed[rows, attribute],
        voters(batch.as_objects(campaign))[rows, attribute],
        places // campaign.grid_attributes,
    ]
    order = np.lexsort([places, rows, *keys])
    cells = batch.votes.cells(needed.shape[1])
    by_cell = np.argsort(cells)
    cells, cell_voter = cells[by_cell], batch.votes.worker[by_cell]
    pages: list[tuple[int, int, int, Hit]] = []
    for run in runs(*(key[order] for key in keys)):
        alike = order[run]
        starts = np.unique(rows[alike], return_index=True)[1]
        for page in np.split(alike, starts[campaign.grid_objects :: campaign.grid_objects]):
            asked = rows[page] * needed.shape[1] + attribute[page]
            low, high = np.searchsorted(cells, [asked.min(), asked.max() + 1])
            earlier = cell_voter[low:high][np.isin(cells[low:high], asked)]
            questions = slots.make(batch.ids[rows[page]], attribute[page], slots.Why.SEED)
            hit = Hit(
                campaign=campaign,
                kind=Grid.name,
                packed_slots=questions.tobytes(),
                places=int(keys[0][page[0]]),
                closed_to=Hit.closed(np.unique(earlier).tolist()),
            )
            pages.append((rows[page[0]], places[page[0]], len(pages), hit))
    # Successive pages then show the same objects, whose images the browser already has.
    return [hit for *_, hit in sorted(pages)]
