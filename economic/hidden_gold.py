"""Hidden gold, from a scored object to one worker's page.

Scoring keeps a changing sample of near-certain labels, seed and economic alike. Planning gives each
HIT a few spare ones, so that taking a page only has to pick among those.
"""

import numpy as np
from django.db.models import QuerySet

from cocoattr.algorithms import gold
from cocoattr.algorithms.planning import Objects, Page, Settings
from cocoattr.algorithms.votes import ANONYMOUS, NO, UNASKED, YES, Array
from cocoattr.base import prepared
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sheets
from cocoattr.crowd.models import Assignment, Gold, Hit, Worker
from cocoattr.crowd.slots import Why, unpack
from economic.models import Record, Shown

MOST_VOTERS = 5
CANDIDATE = np.dtype(
    [
        ("object", "<i8"),
        ("category", "<i8"),
        ("attribute", "<u2"),
        ("label", "i1"),
        ("voters", "<u4", MOST_VOTERS),
    ]
)
SPARES = 6  # Of each label, per HIT,
DRAWS = 18  # from this many tries.
# On a page of at least this many categories, an object of one more does not stand out.
MIXED = 8


def candidates(
    campaign: Campaign,
    batch: sheets.Batch,
    objects: Objects,
    probabilities: Array | None,
    most: int,
    rng: np.random.Generator,
) -> Array:
    """Up to `most` of the batch's near-certain labels per attribute and answer."""
    labels = gold.near_certain(objects, probabilities)
    split = (batch.imported > 0) & (batch.imported < sheets.FULL) & (batch.corrections < 0)
    labels[split] = UNASKED
    # A quiz is no secret, and where the researcher was unsure nobody is graded.
    unfit = campaign.gold.filter(object__gte=batch.ids[0], object__lte=batch.ids[-1])
    unfit = unfit.exclude(pool=Gold.Pool.HIDDEN, answer__isnull=False)
    for pk, word in unfit.values_list("object_id", "attribute__column"):
        labels[batch.ids == pk, word] = UNASKED

    order = rng.permutation(len(labels))
    shuffled, keep = labels[order], np.zeros(labels.shape, bool)
    for label in (YES, NO):
        keep[order] |= (shuffled == label) & (np.cumsum(shuffled == label, 0, np.int16) <= most)
    cells = np.flatnonzero(keep)
    row, column = np.divmod(cells, labels.shape[1])
    found = np.zeros(len(cells), CANDIDATE)
    found["object"], found["category"] = objects.ids[row], objects.category[row]
    found["attribute"], found["label"] = column, labels[row, column]

    votes = objects.votes
    votes = votes[keep[votes.object, votes.attribute] & (votes.worker != ANONYMOUS)]
    entry = np.searchsorted(cells, votes.cells(labels.shape[1]))
    by_entry = np.argsort(entry, kind="stable")
    entry, voter = entry[by_entry], votes.worker[by_entry]
    place = _ranks(entry)
    found["voters"][entry, np.minimum(place, MOST_VOTERS - 1)] = voter
    return np.delete(found, entry[place >= MOST_VOTERS])


def thinned(pool: Array, most: int, rng: np.random.Generator) -> Array:
    """A random `most` of the candidates per attribute and answer."""
    order = rng.permutation(len(pool))
    group = _groups(pool)[order]
    by_group = np.argsort(group, kind="stable")
    return pool[order[by_group][_ranks(group[by_group]) < most]]


def _groups(pool: Array) -> Array:
    return pool["attribute"] * np.uint16(2) + pool["label"].astype(np.uint16)


def _ranks(ascending: Array) -> Array:
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending)


def deal(
    pool: Array,
    columns: Array,
    page: Array,
    category: Array,
    team: tuple[int, ...] | None,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Spare gold for a round, as page numbers and candidates.

    `columns` has each page's attribute; `page`, ascending, and `category` describe the questions.
    Each draw copies the category of a random question on its page, so gold does not stand out.
    """
    if team and len(team) <= MOST_VOTERS:
        pool = pool[np.isin(pool["voters"], team).sum(axis=1) < len(team)]
    keys = _groups(pool).astype(np.int64) << 40 | pool["category"]
    order = np.argsort(keys)
    keys = keys[order]
    numbers, first, sizes = np.unique(page, return_index=True, return_counts=True)
    shape = (len(numbers), 2, DRAWS)
    like = category[first[:, None, None] + (rng.random(shape) * sizes[:, None, None]).astype(int)]
    group = (2 * columns[numbers, None, None].astype(np.int64) + np.arange(2)[:, None]) << 40
    low, high = np.searchsorted(keys, group | like), np.searchsorted(keys, (group | like) + 1)
    pairs = np.sort(page << 40 | category)
    variety = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 40, minlength=len(columns))
    any_will_do = (variety[numbers, None, None] >= MIXED) & (np.arange(DRAWS) >= DRAWS - SPARES)
    low = np.where(any_will_do, np.searchsorted(keys, group), low)
    high = np.where(any_will_do, np.searchsorted(keys, group + (1 << 40)), high)

    drawn = np.where(high > low, low + (rng.random(shape) * (high - low)).astype(int), -1)
    usable = drawn >= 0
    for draw in range(1, DRAWS):
        usable[..., draw] &= (drawn[..., :draw] != drawn[..., draw, None]).all(axis=-1)
    usable &= np.cumsum(usable, axis=-1) <= SPARES
    return numbers[np.nonzero(usable)[0]], pool[order[drawn[usable]]]


@prepared.query
def _shown(worker_id: int, column: int) -> QuerySet:
    return Shown.objects.filter(worker=worker_id, column=column)


@prepared.query
def _evidence(worker_id: int) -> QuerySet:
    return Record.objects.filter(worker=worker_id).values_list("evidence")


@prepared.query
def _turns(hit_id: int) -> QuerySet:
    return Assignment.objects.filter(hit=hit_id).values_list("worker_id", "packed_slots")


def _earlier_copy(worker: Worker, hit: Hit, slots: Array) -> Array | None:
    """The page that the worker had and abandoned, as far as it is still in `slots`."""
    for worker_id, packed in _turns(hit.pk):
        if worker_id == worker.pk:
            page = unpack(packed)
            page = page[np.isin(page["object"], slots["object"])]
            if (page["why"] != Why.GOLD).any():
                return page
    return None


def mix(worker: Worker, hit: Hit, slots: Array) -> Array:
    """One worker's copy of a page, shuffled, from the slots that they have not voted on.

    Gold is never what is new on a page that the worker otherwise knows, which would give it away.
    The caller holds the worker's lock.
    """
    page_size = hit.campaign.page_size
    rng, column = np.random.default_rng(), int(slots["attribute"][0])
    if worker.campaign.simulated:
        rng = np.random.default_rng([worker.campaign.random_seed, worker.pages, column])
    spare = slots["why"] == Why.GOLD
    real, spares = slots[~spare], slots[spare]
    [shown] = _shown(worker.pk, column) or [Shown(worker=worker, column=column)]
    had = np.frombuffer(shown.object_ids, "<i8")
    if len(had):
        seen = np.isin(spares["object"], had)
        if seen.any() and (earlier := _earlier_copy(worker, hit, slots)) is not None:
            return earlier
        fresh = real[~np.isin(real["object"], had)]
        # A gold answer is no vote. If only such questions are left, someone must still give one.
        real, spares = (fresh, spares[~seen]) if len(fresh) else (real, spares[:0])
    if len(spares):
        record = _evidence(worker.pk)
        counts = np.array(record[0][0]) if record else np.zeros((2, 2))
        page = Page(column, real["object"], hit.payload["workers"], real["why"])
        wanted = gold.gold_slots(counts, page, Settings(page_size=page_size))
        spares = spares[gold.draw_gold(spares["expected"], np.ones(len(spares), bool), wanted, rng)]
    if len(spares):
        shown.object_ids = had.tobytes() + spares["object"].tobytes()
        prepared.save(shown, "object_ids")
    page_slots = np.concatenate([real[: page_size - len(spares)], spares])
    return page_slots[rng.permutation(len(page_slots))]
