"""Cutting wanted questions into pages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise, starmap

import numpy as np

from cocoattr.algorithms import gold
from cocoattr.algorithms.planning import Objects, Page, Settings
from cocoattr.algorithms.votes import Array

# The fields that start every planner's record.
IDENTITY = [("id", "<i8"), ("category", "<i8"), ("supercategory", "<i8")]


@dataclass(frozen=True)
class Questions:
    """Wanted questions, one entry each. `row` indexes the records."""

    row: Array
    attribute: Array
    workers: Array
    voters: Array
    gain: Array
    reason: Array

    def __getitem__(self, which: Array) -> Questions:
        return Questions(*(getattr(self, column.name)[which] for column in fields(self)))


def new_records(objects: Objects, record: np.dtype) -> Array:
    records = np.zeros(len(objects), record)
    records["id"] = objects.ids
    records["category"] = objects.category
    records["supercategory"] = objects.supercategory
    return records


def voters(objects: Objects) -> Array:
    """Per question, a number shared by those with the same set of voters; 0 for nobody."""
    signature = np.zeros(objects.decided.size, np.uint16)
    scrambled = (objects.votes.worker * np.uint32(2654435761)) >> np.uint32(16)
    np.add.at(signature, objects.votes.cells(objects.attributes), scrambled.astype(np.uint16))
    return signature.reshape(objects.decided.shape)


def capacity(settings: Settings) -> int:
    """Questions on a full page."""
    return settings.page_size - gold.room(settings)


def edges(*keys: Array) -> Array:
    """Where each stretch starts over which all the keys stay the same, and where the last ends."""
    starts = np.ones(len(keys[0]) + 1, bool)
    starts[1:-1] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.flatnonzero(starts)


def runs(*keys: Array) -> Iterator[slice]:
    return starmap(slice, pairwise(edges(*keys).tolist()))


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges of these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)


def pack(questions: Questions, records: Array, size: int, *, siblings_only: bool) -> list[Page]:
    """As few pages as hold the questions.

    Questions with the same earlier voters and category fill pages of their own first. What is left
    is mixed, still in that order, so that a small team can take most pages whole. With
    `siblings_only`, no page mixes supercategories.
    """
    ids, category, family = (records[name].copy()[questions.row] for name, _ in IDENTITY)
    apart = [questions.attribute, questions.workers, *([family] if siblings_only else [])]
    keys = [*apart, questions.voters, family, category]
    order = np.lexsort(keys[::-1])
    keys = [key[order] for key in keys]
    groups, mixed = edges(*keys), np.ones(len(order), bool)
    mixed[spans(groups[:-1], np.diff(groups) // size * size)] = False
    pages = []
    for run in runs(*keys[: len(apart)]):
        members = order[run][np.argsort(mixed[run], kind="stable")]
        # A row per page, best question first. NaN pads the last, and sorts to its end.
        loss = np.append(-questions.gain[members], [np.nan] * (-len(members) % size))
        starts = np.arange(0, len(members), size)
        places = np.argsort(loss.reshape(-1, size), axis=1, kind="stable") + starts[:, None]
        members = members[places.ravel()[: len(members)]]
        attribute, workers = (int(key[run.start]) for key in keys[:2])
        objects, reasons = ids[members], questions.reason[members]
        pages += [
            Page(attribute, objects[start : start + size], workers, reasons[start : start + size])
            for start in starts.tolist()
        ]
    return pages


def affordable(pages: list[Page], page_size: int, slots_left: int | None) -> list[Page]:
    """The longest run of pages, from the first, that the slots pay for."""
    if slots_left is None:
        return pages
    spent = np.cumsum([page.workers * page_size for page in pages])
    return pages[: int(np.searchsorted(spent, slots_left, side="right"))]
