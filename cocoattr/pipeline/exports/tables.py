"""The CSV exports: decided labels, vote shares and raw votes."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from cocoattr.algorithms.votes import ANONYMOUS, Array, Votes
from cocoattr.base import bulk, label_tables
from cocoattr.base.tables import format_cell, format_row
from cocoattr.crowd import counting, sheets
from cocoattr.crowd.models import Worker
from cocoattr.pipeline.exports.contents import Contents

IMPORTED_WORKER = "imported"
_VOTES_AT_ONCE = 100_000


def decided_labels(contents: Contents) -> Iterator[bytes]:
    def cells(batch: sheets.Batch) -> Array:
        labels = contents.labels(batch)
        return np.where(labels < 0, np.nan, labels)

    return _label_table(contents, cells)


def vote_shares(contents: Contents) -> Iterator[bytes]:
    return _label_table(contents, contents.shares)


def _label_table(contents: Contents, cells: Callable[[sheets.Batch], Array]) -> Iterator[bytes]:
    names = [attribute.name for attribute in contents.attributes]
    yield label_tables.header_line(names, contents.ids_clash).encode()
    category = {pk: (c.name, c.supercategory) for pk, c in contents.categories.items()}
    source = {pk: (s.name,) if contents.ids_clash else () for pk, s in contents.sources.items()}
    for rows, batch in contents.batches():
        leads = ((row.annotation_id, *category[row.category], *source[row.source]) for row in rows)
        yield label_tables.row_lines(leads, cells(batch)).encode()


def votes(contents: Contents) -> Iterator[bytes]:
    """A row per vote. The first three columns are those that `aggregate` reads."""
    campaign = contents.campaign
    header = ["item", "worker", "label", "id", "attribute", "set_aside"]
    yield format_row(header + ["source"] * contents.ids_clash).encode()
    discarded = list(
        campaign.workers.filter(standing=Worker.Standing.DISCARDED).values_list("id", flat=True)
    )
    for rows, batch in contents.batches():
        standing = batch.votes[~np.isin(batch.votes.worker, discarded)]
        objects = [(row.id, row.annotation_id, row.source) for row in rows]
        yield from _vote_lines(contents, objects, standing, set_aside=False)
    # Sheets hold only the votes that count, so the others come from their assignments.
    pages = counting.counted(campaign, worker_id__in=discarded).iterator()
    while some := list(islice(pages, 50)):
        cast = counting.cast(some)
        cast = cast[cast["object"] <= contents.last_id]
        ids, places = np.unique(cast["object"], return_inverse=True)
        found = contents.instances.filter(id__in=ids.tolist()).order_by("id")
        objects = list(found.values_list("id", "annotation_id", "source_id"))
        aside = Votes.of(places, cast["attribute"], cast["worker"], cast["answer"])
        yield from _vote_lines(contents, objects, aside, set_aside=True)


def _vote_lines(
    contents: Contents, objects: list[tuple[int, str, int]], votes: Votes, set_aside: bool
) -> Iterator[bytes]:
    """Each piece of a line is formatted once, and numpy picks the pieces for every vote."""
    votes = votes[np.isin(votes.attribute, contents.columns)]
    if not len(votes):
        return
    worker_ids, worker = np.unique(votes.worker, return_inverse=True)
    names = dict(
        contents.campaign.workers.filter(id__in=worker_ids.tolist()).values_list("id", "pseudonym")
    )
    names[ANONYMOUS] = IMPORTED_WORKER
    source = {
        pk: f",{format_cell(each.name)}\n" if contents.ids_clash else "\n"
        for pk, each in contents.sources.items()
    }
    attribute = np.searchsorted(contents.columns, votes.attribute)
    pieces = [
        ([f"{pk}:" for pk, _, _ in objects], votes.object),
        ([f"{a.column}," for a in contents.attributes], attribute),
        (
            [f"{names[w]},{a}," for w in worker_ids.tolist() for a in "01"],
            worker * 2 + votes.answer,
        ),
        ([f"{format_cell(annotation_id)}," for _, annotation_id, _ in objects], votes.object),
        ([f"{format_cell(a.name)},{set_aside:d}" for a in contents.attributes], attribute),
        ([source[pk] for _, _, pk in objects], votes.object),
    ]
    texts = np.array([text for options, _ in pieces for text in options], dtype=object)
    starts = np.cumsum([0, *(len(options) for options, _ in pieces[:-1])])
    choices = np.stack([choice for _, choice in pieces], axis=1) + starts
    for chunk in bulk.chunks(choices, _VOTES_AT_ONCE):
        yield "".join(texts[chunk.ravel()].tolist()).encode()
