"""Cutting wanted questions into pages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields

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


def runs(*keys: Array) -> Iterator[slice]:
    """The stretches over which all the keys stay the same."""
    changes = np.flatnonzero(np.any([key[1:] != key[:-1] for key in keys], axis=0)) + 1
    edges = [0, *changes.tolist(), len(keys[0])]
    return map(slice, edges[:-1], edges[1:]) if len(keys[0]) else iter(())


def pack(questions: Questions, records: Array, size: int, *, siblings_only: bool) -> list[Page]:
    """As few pages as hold the questions.

    Questions with the same earlier voters and category fill pages of their own first. What is left
    is mixed, still in that order, so that a small team can take most pages whole. With
    `siblings_only`, no page mixes supercategories.
    """
    category, family = records["category"][questions.row], records["supercategory"][questions.row]
    apart = [questions.attribute, questions.workers, *([family] if siblings_only else [])]
    together = [questions.voters, family, category]
    order = np.lexsort([*apart, *together][::-1])
    ids = records["id"]
    pages = []
    for run in runs(*(key[order] for key in apart)):
        members = order[run]
        alike = np.zeros(len(members), bool)
        if len(members) > size:
            for group in runs(*(key[members] for key in together)):
                alike[group.start : group.stop - (group.stop - group.start) % size] = True
        members = np.concatenate([members[alike], members[~alike]])
        for start in range(0, len(members), size):
            page = members[start : start + size]
            page = page[np.argsort(-questions.gain[page], kind="stable")]
            attribute, workers = int(questions.attribute[page[0]]), int(questions.workers[page[0]])
            pages.append(Page(attribute, ids[questions.row[page]], workers, questions.reason[page]))
    return pages


def affordable(pages: list[Page], page_size: int, slots_left: int | None) -> list[Page]:
    """The longest run of pages, from the first, that the slots pay for."""
    if slots_left is None:
        return pages
    spent = np.cumsum([page.workers * page_size for page in pages])
    return pages[: int(np.searchsorted(spent, slots_left, side="right"))]
