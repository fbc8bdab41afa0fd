"""Votes as arrays: the packed form that is stored, the flat form that is computed on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# One object's votes, oldest first. `attribute` is a column number, not a database id.
VOTE = np.dtype([("attribute", "<u2"), ("worker", "<u4"), ("answer", "u1")])

ANONYMOUS = 0  # The worker id of a vote whose author is unknown.
YES, NO, UNASKED = 1, 0, -1  # Labels are int8. UNASKED also stands for undecided.


@dataclass(frozen=True)
class Votes:
    """The votes on a batch of objects, one entry per vote. `object` is a row of the batch.

    The votes of any one object are in order of arrival.
    """

    object: Array
    attribute: Array
    worker: Array
    answer: Array

    @classmethod
    def of(
        cls, object: ArrayLike, attribute: ArrayLike, worker: ArrayLike, answer: ArrayLike
    ) -> Votes:
        """Build from anything that broadcasts together, such as one worker and many objects."""
        columns = np.broadcast_arrays(object, attribute, worker, answer)
        types = (np.int32, np.uint16, np.uint32, np.uint8)
        return cls(*(column.astype(t).ravel() for column, t in zip(columns, types, strict=True)))

    @classmethod
    def none(cls) -> Votes:
        return cls.of([], [], [], [])

    @classmethod
    def unpack(cls, rows: Sequence[bytes | memoryview]) -> Votes:
        """From one buffer of `VOTE` entries per object."""
        flat = np.frombuffer(b"".join(rows), VOTE)
        sizes = np.fromiter((len(row) // VOTE.itemsize for row in rows), np.intp, len(rows))
        objects = np.repeat(np.arange(len(rows), dtype=np.int32), sizes)
        return cls.of(objects, flat["attribute"], flat["worker"], flat["answer"])

    @classmethod
    def from_counts(cls, yes: Array, no: Array) -> Votes:
        """Anonymous votes from counts of shape (objects, attributes)."""
        counts = np.stack([no, yes], axis=-1)
        entries = np.repeat(np.arange(counts.size), counts.ravel())
        objects, attributes, answers = np.unravel_index(entries, counts.shape)
        return cls.of(objects, attributes, ANONYMOUS, answers)

    @classmethod
    def concatenate(cls, batches: Sequence[Votes]) -> Votes:
        columns = zip(*(batch.columns for batch in [cls.none(), *batches]), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def __len__(self) -> int:
        return len(self.object)

    def __getitem__(self, which: Array | slice) -> Votes:
        return Votes(*(column[which] for column in self.columns))

    @property
    def columns(self) -> tuple[Array, Array, Array, Array]:
        return self.object, self.attribute, self.worker, self.answer

    def pack(self, objects: int) -> list[bytes]:
        """One buffer of `VOTE` entries per object: the inverse of `unpack`."""
        order = np.argsort(self.object, kind="stable")
        flat = np.empty(len(self), VOTE)
        for name in ("attribute", "worker", "answer"):
            flat[name] = getattr(self, name)[order]
        edges = np.searchsorted(self.object[order], np.arange(objects + 1))
        return [flat[edges[row] : edges[row + 1]].tobytes() for row in range(objects)]

    def cells(self, attributes: int) -> Array:
        """Each vote's question, as an index into a flattened (objects, attributes) array."""
        return self.object.astype(np.intp) * attributes + self.attribute

    def counts(self, objects: int, attributes: int) -> tuple[Array, Array]:
        """Yes and no counts, each int16 of shape (objects, attributes)."""
        both = np.bincount(
            self.cells(attributes) * 2 + self.answer, minlength=objects * attributes * 2
        ).reshape(objects, attributes, 2)
        return both[..., 1].astype(np.int16), both[..., 0].astype(np.int16)


def majority(yes: Array, no: Array, votes_needed: int = 3) -> Array:
    """Labels from counts: yes takes more than half of `votes_needed` votes, and a tie is a no.

    A question is decided as soon as the missing votes could not change the outcome. Votes beyond
    `votes_needed` all count.
    """
    yes, no = np.asarray(yes, np.int32), np.asarray(no, np.int32)
    panel = np.maximum(yes + no, votes_needed)
    labels = np.full(yes.shape, UNASKED, np.int8)
    labels[2 * no >= panel] = NO
    labels[2 * yes > panel] = YES
    return labels
