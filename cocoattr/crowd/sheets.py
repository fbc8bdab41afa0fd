"""Reading and changing objects' packed votes and labels, many objects at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db import connection, transaction
from django.db.models import Max, QuerySet
from numpy.typing import ArrayLike

from cocoattr.algorithms.planning import Objects
from cocoattr.algorithms.votes import ANONYMOUS, UNASKED, YES, Array, Votes, majority
from cocoattr.base import bulk, prepared
from cocoattr.catalog.models import Campaign, Object
from cocoattr.crowd.models import Sheet

NOTHING = 0xFF
FULL = 250  # A share or a probability of 1.

# Fields with a byte per attribute, and how to read that byte. As int8, NOTHING is UNASKED.
GRIDS = {
    "imported": np.uint8,
    "corrections": np.int8,
    "verdicts": np.int8,
    "probabilities": np.uint8,
    "why": np.uint8,
    "labels": np.int8,
}
FIELDS = ["object_id", "seed", "news", "scored", "votes", *GRIDS]
# The first fields: all that a planner learns from.
EVIDENCE = FIELDS.index("verdicts")


def width(campaign: Campaign) -> int:
    """The number of attribute columns, retired ones included."""
    last = campaign.attributes.aggregate(last=Max("column"))["last"]
    return 0 if last is None else int(last) + 1


def to_bytes(shares: Array) -> Array:
    """Shares from 0 to 1, or NaN, as stored. Rounding never carries one across a half."""
    scaled = np.round(shares * FULL)
    scaled = np.where(shares > 0.5, np.maximum(scaled, FULL // 2 + 1), scaled)
    return np.where(np.isnan(shares), NOTHING, scaled).astype(np.uint8)


def to_shares(stored: Array) -> Array:
    return np.where(stored == NOTHING, np.nan, stored / FULL).astype(np.float32)


def unpack_grid(rows: Sequence[Any], columns: int, dtype: Any = np.int8) -> Array:
    """One field of many sheets, as an array of shape (objects, columns)."""
    lengths = set(map(len, rows))
    if lengths == {0}:
        return np.full((len(rows), columns), NOTHING, np.uint8).view(dtype)
    if lengths != {columns}:
        rows = [bytes(row[:columns]).ljust(columns, b"\xff") for row in rows]
    return np.frombuffer(bytearray().join(rows), dtype).reshape(len(rows), columns)


def pack_grid(grid: Array) -> list[bytes]:
    flat, step = grid.tobytes(), grid.shape[1]
    return [flat[row * step : (row + 1) * step].rstrip(b"\xff") for row in range(len(grid))]


@dataclass
class Batch:
    """Sheets in order of object id. The grids have shape (objects, attribute columns)."""

    ids: Array
    seed: Array
    news: Array
    scored: Array
    votes: Votes
    imported: Array
    corrections: Array
    verdicts: Array
    probabilities: Array
    why: Array
    labels: Array

    @classmethod
    def of(cls, rows: Sequence[Sequence[Any]], columns: int) -> "Batch":
        """From rows of `FIELDS`. Grids that the rows stop short of are blank.

        It is wider than `columns` if the vocabulary has just grown.
        """
        fields = list(zip(*rows, strict=True))
        fields += [(b"",) * len(rows)] * (len(FIELDS) - len(fields))
        ids, seed, news, scored, packed, *grids = fields
        votes = Votes.unpack(packed)
        columns = max(columns, int(votes.attribute.max(initial=0)) + bool(len(votes)))
        columns = max([columns, *(max(map(len, grid), default=0) for grid in grids)])
        return cls(
            np.array(ids, np.int64),
            np.array(seed, bool),
            np.array(news, np.int64),
            np.array(scored, np.int64),
            votes,
            *(
                unpack_grid(g, columns, dtype)
                for g, dtype in zip(grids, GRIDS.values(), strict=True)
            ),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def rows(self, object_ids: ArrayLike) -> Array:
        return np.asarray(np.searchsorted(self.ids, object_ids))

    def counts(self) -> tuple[Array, Array]:
        """Yes and no votes per question."""
        return self.votes.counts(*self.labels.shape)

    def shares(self) -> Array:
        """A correction, else an imported share, else the share of yes votes, else NaN."""
        yes, no = self.counts()
        with np.errstate(invalid="ignore"):
            shares = np.where(self.imported == NOTHING, yes / (yes + no), to_shares(self.imported))
        return np.where(self.corrections >= 0, self.corrections, shares).astype(np.float32)

    def decided(self) -> Array:
        """Labels that stand without votes, and UNASKED elsewhere."""
        imported = np.where(self.imported == NOTHING, UNASKED, self.imported > FULL // 2)
        return np.where(self.corrections >= 0, self.corrections, imported).astype(np.int8)

    def conclude(self, votes_needed: int) -> Array:
        yes, no = self.counts()
        labels = majority(yes, no, votes_needed)
        # Imported votes were a whole panel, whatever the size of this campaign's.
        if (anonymous := self.votes.worker == ANONYMOUS).any():
            cells = self.votes[anonymous].cells(labels.shape[1])
            labels.flat[cells] = majority(yes.flat[cells], no.flat[cells], 1)
        # A verdict stands only on a person's vote for it.
        backed = np.where(self.verdicts == YES, yes, no) > 0
        labels = np.where((self.verdicts >= 0) & backed, self.verdicts, labels)
        decided = self.decided()
        return np.where(decided >= 0, decided, labels).astype(np.int8)

    def add(self, votes: Votes) -> None:
        """Add votes whose `object` is a row. A worker's second vote on a question is dropped."""
        columns = self.labels.shape[1]
        touched = np.zeros(self.labels.size, bool)
        touched[votes.cells(columns)] = True
        rivals = self.votes[touched[self.votes.cells(columns)]]
        both = Votes.concatenate([rivals, votes])
        keys = both.cells(columns).astype(np.int64) << 32 | both.worker
        keep = both.worker == ANONYMOUS
        keep[np.unique(keys, return_index=True)[1]] = True
        fresh = votes[keep[len(rivals) :]]
        self.votes = Votes.concatenate([self.votes, fresh])
        self._unsettle(fresh)

    def remove(self, which: Array) -> None:
        """Take out the votes that the mask marks."""
        self._unsettle(self.votes[which])
        self.votes = self.votes[~which]

    def _unsettle(self, changed: Votes) -> None:
        self.verdicts[changed.object, changed.attribute] = UNASKED
        self.probabilities[changed.object, changed.attribute] = NOTHING

    def as_objects(self, campaign: Campaign) -> Objects:
        """The planner's view. A supercategory is known by the id of its first category."""
        families: dict[str, int] = {}
        family = {
            pk: families.setdefault(parent, pk)
            for pk, parent in campaign.categories.order_by("id").values_list("id", "supercategory")
        }
        category = dict(_categories(self.ids.tolist()))
        categories = [category[pk] for pk in self.ids.tolist()]
        return Objects(
            self.ids,
            np.array(categories, np.int64),
            np.array([family[pk] for pk in categories], np.int64),
            self.votes,
            self.decided(),
        )


@prepared.query
def _categories(object_ids: list[int]) -> QuerySet:
    return Object.objects.filter(id__in=object_ids).values_list("id", "category_id")


def create_missing(campaign: Campaign, object_ids: Sequence[int] | None = None) -> int:
    """Give a blank sheet to each of these objects, or of the campaign's, that has none."""
    quote, sheets = connection.ops.quote_name, Sheet._meta.db_table
    packed = ["votes", *GRIDS]
    among = f"AND o.id IN ({', '.join(['%s'] * len(object_ids))})" if object_ids else ""
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {sheets} "
            f"(object_id, campaign_id, seed, news, scored, {', '.join(map(quote, packed))}) "
            f"SELECT o.id, o.campaign_id, FALSE, 1, 0, {', '.join(['%s'] * len(packed))} "
            f"FROM {Object._meta.db_table} o WHERE o.campaign_id = %s {among} "
            f"AND NOT EXISTS (SELECT 1 FROM {sheets} s WHERE s.object_id = o.id) "
            "ORDER BY o.id ON CONFLICT DO NOTHING",
            [*[b""] * len(packed), campaign.pk, *(object_ids or ())],
        )
        return int(cursor.rowcount)


def load(
    campaign: Campaign, object_ids: ArrayLike, columns: int | None = None, fields: int = len(FIELDS)
) -> Batch:
    """These objects' sheets, as far as the first `fields` go. A missing sheet reads as blank."""
    ids = np.unique(np.asarray(object_ids, np.int64)).tolist()
    chunks = (_select(campaign, chunk, fields=fields) for chunk in bulk.chunks(ids, 10_000))
    found = {row[0]: row for chunk in chunks for row in chunk}
    rows = [found.get(pk) or (pk, False, 1, 0, *[b""] * (fields - 4)) for pk in ids]
    return Batch.of(rows, width(campaign) if columns is None else columns)


def stream(
    campaign: Campaign, among: QuerySet[Sheet] | None = None, size: int = 2000
) -> Iterator[Batch]:
    """The campaign's sheets, or those `among`, a batch at a time."""
    columns = width(campaign)
    ids = (campaign.sheets if among is None else among).order_by("pk").values_list("pk", flat=True)
    for chunk in bulk.chunks(list(ids), size):
        yield load(campaign, chunk, columns)


@contextmanager
def editing(
    campaign: Campaign, object_ids: ArrayLike, columns: int | None = None, *, news: bool = True
) -> Iterator[Batch]:
    """Lock these objects' sheets; on leaving, conclude their labels and save them.

    Keep it to a thousand objects or so: workers' submissions wait for the lock. The planner passes
    `news=False` when it stores its verdicts.
    """
    ids = np.unique(np.asarray(object_ids, np.int64)).tolist()
    with transaction.atomic(savepoint=False):
        rows = _select(campaign, ids, lock=True)
        if len(rows) < len(ids):
            create_missing(campaign, ids)
            rows = _select(campaign, ids, lock=True)
        batch = Batch.of(rows, width(campaign) if columns is None else columns)
        votes = batch.votes
        before = {name: getattr(batch, name).copy() for name in ("seed", "news", "scored", *GRIDS)}
        yield batch
        batch.labels = batch.conclude(campaign.votes_needed)
        batch.news += news
        _save(batch, votes, before)


def _select(
    campaign: Campaign, ids: list[int], *, lock: bool = False, fields: int = len(FIELDS)
) -> list[Any]:
    # Asked for in SQL, the campaign would tempt the database to scan its index.
    rows = _rows(ids, lock=lock, fields=fields) if ids else []
    return [row[1:] for row in rows if row[0] == campaign.pk]


@prepared.query
def _rows(ids: list[int], *, lock: bool, fields: int) -> QuerySet:
    # Rows are always locked in order of id, so that two submissions cannot deadlock.
    found = Sheet.objects.filter(pk__in=ids).order_by("pk")
    rows = found.values_list("campaign_id", *FIELDS[:fields])
    return rows.select_for_update(no_key=True) if lock else rows


def _save(batch: Batch, votes: Votes, before: dict[str, Array]) -> None:
    """Write only the fields in which some row has changed."""
    changed = {} if batch.votes is votes else {"votes": batch.votes.pack(len(batch))}
    for name, old in before.items():
        if not np.array_equal(new := getattr(batch, name), old):
            changed[name] = pack_grid(new) if name in GRIDS else new.tolist()
    if changed:
        bulk.update(
            Sheet, list(changed), list(zip(batch.ids.tolist(), *changed.values(), strict=True))
        )
