"""Making gold: the researcher fills in the grid that workers get."""

import hashlib
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from django.core import signing
from django.db import transaction
from django.db.models import Count, Max

from cocoattr.algorithms.votes import UNASKED, Array
from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Campaign
from cocoattr.crowd import gold, hits, kinds, slots
from cocoattr.crowd.models import Gold
from exhaustive import planning, quiz, seed
from exhaustive.kind import by_type, layout

SALT = "exhaustive.gold"
LINED_UP, READ = 16_000, 1000


@dataclass(frozen=True)
class GoldGrid:
    """Objects by attributes. Position `i * len(attributes) + j` is object i's word j."""

    pool: str
    object_ids: list[int]
    attributes: list[Attribute]

    @property
    def slots(self) -> Array:
        columns = [attribute.column for attribute in self.attributes]
        return slots.make(np.array(self.object_ids)[:, None], columns, slots.Why.GOLD)


def counts(campaign: Campaign) -> dict[str, int]:
    """How many grids can serve as the quiz, and how many are hidden among real work."""
    hidden = campaign.gold.filter(pool=Gold.Pool.HIDDEN, grid__gt=0).values("grid").distinct()
    return {"quiz": len(quiz.grids(campaign)), "hidden": hidden.count()}


def propose(campaign: Campaign, pool: str | None = None, turn: int = 0) -> GoldGrid:
    """The next grid to fill in: for the quiz if there is none, else hidden.

    Hidden gold takes the objects that are first in line for the seed, so that workers will meet
    them. The quiz takes those that are last. Each `turn` gives another grid.
    """
    pool = pool or (
        Gold.Pool.QUIZ if campaign.quiz and not quiz.grids(campaign) else Gold.Pool.HIDDEN
    )
    if pool not in Gold.Pool.values:
        raise UserError(f'Gold is for "quiz" or "hidden", not "{pool}".')
    attributes = by_type(list(campaign.attributes.filter(retired=False)))
    if not attributes:
        raise UserError("Gold needs a vocabulary. Import one, or accept some discovered words.")
    lines = _in_line(campaign, backwards=pool == Gold.Pool.QUIZ)
    if not lines:
        raise UserError("There is no object with a photo left to make gold from.")
    spread = [pk for rank in zip_longest(*lines) for pk in rank if pk is not None]
    choices = list(bulk.chunks(spread, campaign.grid_objects))
    # Every so-manyth word, so that each type is there, and other words than in the last grid.
    step = -(-len(attributes) // campaign.grid_attributes)
    made = campaign.gold.aggregate(grids=Count("grid", distinct=True))["grids"]
    words = [*attributes[(made + turn) % step :: step], *attributes]
    words = list(dict.fromkeys(words))[: campaign.grid_attributes]
    return GoldGrid(pool, choices[turn % len(choices)], by_type(words))


def _in_line(campaign: Campaign, backwards: bool) -> list[list[int]]:
    """Per category, objects without gold from near one end of the line for the seed."""

    def lined_up(ids: Array) -> list[int]:
        return list(ids[seed.shuffled(campaign, ids)][:: -1 if backwards else 1].tolist())

    # A place in line follows from the id alone. So line up every so-manyth id, and read only the
    # objects at the front: the work is the same for a campaign of any size.
    known = campaign.instances.order_by("id").values_list("id", flat=True)
    first, stop = known.first() or 0, (known.last() or 0) + 1
    step = -(-(stop - first) // LINED_UP)
    samples = (lined_up(np.arange(start, stop, step)) for start in range(first, first + step))
    fresh = hits.askable(campaign).exclude(id__in=campaign.gold.values("object"))
    category: dict[int, int] = {}
    for ids in (chunk for sample in samples for chunk in bulk.chunks(sample, READ)):
        category.update(fresh.filter(id__in=ids).values_list("id", "category_id"))
        if len(category) >= READ // 2:
            break
    lines: dict[int, list[int]] = {}
    for pk in lined_up(np.array(list(category), np.int64)):
        lines.setdefault(category[pk], []).append(pk)
    return list(lines.values())


def page(campaign: Campaign, grid: GoldGrid, picture: Any) -> dict[str, Any]:
    """The context of exhaustive/gold.html, but for `back`. Its form goes to `save_form`."""
    contents = [campaign.pk, grid.pool, grid.object_ids, [a.pk for a in grid.attributes]]
    signed = signing.Signer(salt=SALT).sign_object(contents)
    return {
        **layout(campaign, grid.slots, picture),
        "campaign": campaign,
        "for_gold": True,
        "pool": grid.pool,
        "grid": signed,
        "draft_id": hashlib.sha256(signed.encode()).hexdigest()[:16],
    }


def save_form(campaign: Campaign, form: kinds.Form, user: Any = None) -> None:
    try:
        owner, pool, object_ids, attribute_ids = signing.Signer(salt=SALT).unsign_object(
            "".join(form.get("grid", ()))
        )
    except signing.BadSignature:
        owner = None
    if owner != campaign.pk:
        raise UserError("This grid is not one of this campaign's. Reload the page.")
    attributes = campaign.attributes.in_bulk(attribute_ids)
    grid = GoldGrid(pool, object_ids, [attributes[pk] for pk in attribute_ids])
    answers = np.zeros(len(grid.slots), np.int8)
    answers[kinds.positions(form.get("yes", ()), len(answers))] = 1
    answers[kinds.positions(form.get("unsure", ()), len(answers))] = UNASKED
    save(campaign, grid, answers, user)


@transaction.atomic
def save(campaign: Campaign, grid: GoldGrid, answers: Array, user: Any = None) -> None:
    """Store a filled-in grid. `answers` has 1, 0 or UNASKED (unsure) for each position."""
    if grid.pool == Gold.Pool.QUIZ and not quiz.discriminates(campaign, answers):
        raise UserError(
            "As a quiz, this grid would pass someone who ticks nothing, or everything. "
            "It needs words that apply and more that don't: tick more, or ask for another grid."
        )
    Campaign.objects.select_for_update(no_key=True).get(pk=campaign.pk)
    number = (campaign.gold.aggregate(last=Max("grid"))["last"] or 0) + 1
    questions = [(pk, attribute) for pk in grid.object_ids for attribute in grid.attributes]
    cells = [
        Gold(
            campaign=campaign,
            object_id=pk,
            attribute=attribute,
            answer=None if answer == UNASKED else bool(answer),
            pool=grid.pool,
            grid=number,
            author=user,
        )
        for (pk, attribute), answer in zip(questions, answers.tolist(), strict=True)
    ]
    gold.store(campaign, cells)
    in_seed = campaign.sheets.filter(pk__in=grid.object_ids, seed=True)
    if grid.pool == Gold.Pool.QUIZ and in_seed.exists():
        # Grids that are waiting may ask these very questions, whose answers the quiz gives away.
        planning.replan(campaign)
    campaign.log(f"Made a grid of {grid.pool} gold", user)
