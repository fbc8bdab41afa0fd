"""The packed form of a page's questions and answers."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from cocoattr.algorithms.votes import UNASKED, Array

# `attribute` is a column number. `expected` is the trusted answer of a gold slot, else UNASKED.
SLOT = np.dtype([("object", "<i8"), ("attribute", "<u2"), ("why", "u1"), ("expected", "i1")])

# Answers are one int8 per slot: 1, 0, or this where the worker reported the image instead.
SKIPPED = -1


class Why(IntEnum):
    """Why a question was asked. The planner's `Reason` values come first."""

    LIKELY = 0
    SECOND_OPINION = 1
    FALLBACK = 2
    FILLER = 3
    AUDIT = 4
    SEED = 100
    GOLD = 101
    NEVER = 255

    @property
    def label(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Why.LIKELY: "The planner thought it likely",
    Why.SECOND_OPINION: "It needed another opinion",
    Why.FALLBACK: "Chosen by the fallback: few seed objects resemble this one",
    Why.FILLER: "A page had room for it",
    Why.AUDIT: "Drawn at random for the audit",
    Why.SEED: "Part of the seed, where everything is asked",
    Why.GOLD: "A check of the worker",
    Why.NEVER: "Not asked on any HIT",
}


def make(
    objects: ArrayLike, attributes: ArrayLike, why: ArrayLike, expected: ArrayLike = UNASKED
) -> Array:
    """Slots from anything that broadcasts together."""
    columns = np.broadcast_arrays(objects, attributes, why, expected)
    slots = np.empty(columns[0].size, SLOT)
    for name, column in zip(SLOT.names or (), columns, strict=True):
        slots[name] = column.ravel()
    return slots


def unpack(packed: bytes | memoryview) -> Array:
    return np.frombuffer(packed, SLOT)
