"""The Economic Labeling Algorithm of Patterson and Hays (ECCV 2016, section 5), batched.

A set of seed objects is a row of bits, so narrowing it by one label is one AND, and objects with
the same history are worked out once. Ties go to the attribute that is more frequent in the whole
seed, then to the lower column; nothing depends on the order of the seed's rows.
"""

from __future__ import annotations

import numpy as np

from cocoattr.algorithms.votes import NO, YES, Array

FEWEST_MATCHES = 5
NEIGHBOURS = 100
HYBRID_QUESTIONS = 10
CHUNK = 256  # Histories at a time: their sets stay in the processor's cache.


def _bits(mask: Array) -> Array:
    padded = np.pad(mask, [(0, 0)] * (mask.ndim - 1) + [(0, -mask.shape[-1] % 64)])
    return np.ascontiguousarray(np.packbits(padded, axis=-1)).view(np.uint64)


def _sizes(sets: Array) -> Array:
    return np.bitwise_count(sets).sum(axis=-1, dtype=np.int32)


class _Family:
    """The seed objects of one supercategory."""

    def __init__(self, labels: Array, category: Array) -> None:
        self.positive = (labels == YES).astype(np.float32)
        self.known = None if (labels >= 0).all() else (labels >= 0).astype(np.float32)
        self.everyone = _bits(np.ones(len(labels), bool))
        # Row 2a + label holds those that do not contradict it; the last row pads short histories.
        agree = np.stack([labels.T != YES, labels.T != NO], axis=1).reshape(-1, len(labels))
        self.agree = np.vstack([_bits(agree), self.everyone])
        self.members = {int(c): _bits(category == c) for c in np.unique(category)}

    def rates(self, sets: Array) -> Array:
        """Eq. 1 and 2: each attribute's frequency within each set."""
        from scipy.sparse import csr_array

        row, word = np.nonzero(sets)
        bit = np.flatnonzero(np.unpackbits(sets[row, word].view(np.uint8)).view(bool))
        sizes = _sizes(sets)
        chosen = csr_array(
            (
                np.ones(len(bit), np.float32),
                word[bit >> 6] * 64 + (bit & 63),
                np.r_[0, sizes.cumsum()],
            ),
            shape=(len(sets), len(self.positive)),
        )
        asked = sizes[:, None] if self.known is None else chosen @ self.known
        return (chosen @ self.positive).astype(np.float64) / np.maximum(asked, 1)

    def nearest(self, own: Array, steps: Array) -> Array:
        """The NEIGHBOURS closest seed objects, and all that tie with the last of them.

        Distances are added up in binary, one set per digit. Another category is one mismatch.
        """
        digits = [~own & self.everyone]
        for count, step in enumerate(steps.T, start=2):
            carry = self.agree[step] ^ self.everyone
            for digit in digits:
                digit ^= carry
                carry &= ~digit
            if count >= 1 << len(digits):
                digits.append(carry)
        inside = np.zeros_like(own)
        open_ = np.broadcast_to(self.everyone, own.shape)
        for digit in reversed(digits):
            closer = open_ & ~digit
            enough = (_sizes(inside | closer) >= NEIGHBOURS)[:, None]
            inside = np.where(enough, inside, inside | closer)
            open_ = np.where(enough, closer, open_ & digit)
        return inside | open_


class Ela:
    """`labels` is the seed, int8 of shape (objects, attributes). Unasked cells match anything."""

    def __init__(self, labels: Array, category: Array, supercategory: Array) -> None:
        self.labels, self.category, self.supercategory = labels, category, supercategory
        self.population = (labels == YES).sum(axis=0) / np.maximum((labels >= 0).sum(axis=0), 1)
        self.by_popularity = np.argsort(-self.population, kind="stable")
        self._families: dict[int | None, _Family] = {}

    def next_questions(
        self,
        category: Array,
        supercategory: Array,
        history: Array,
        allowed: Array,
        strategy: str,
        hybrid: bool = False,
        luck: Array | None = None,
    ) -> tuple[Array, Array]:
        """Each object's next attribute (-1 if none is left), and whether the fallback chose it.

        `history` is (objects, steps): 2 * attribute + label in the order asked, padded with -1.
        `allowed` marks the attributes that may be asked at all. `luck`, a random number per object
        and attribute, orders the Random fallback.
        """
        keys = np.column_stack([supercategory, category, history]).astype(np.int64)
        _, first, inverse = np.unique(
            keys.view(f"V{keys.shape[1] * 8}").ravel(), return_index=True, return_inverse=True
        )
        choice, fell_back = np.empty(len(first), np.intp), np.empty(len(first), bool)
        for family_id in np.unique(supercategory):
            family = self._family(int(family_id))
            rows = np.flatnonzero(supercategory[first] == family_id)
            for start in range(0, len(rows), CHUNK):
                chunk = rows[start : start + CHUNK]
                steps = history[first[chunk]]
                unasked = _unasked(steps, allowed)
                own = [
                    family.members.get(c, family.everyone) for c in category[first[chunk]].tolist()
                ]
                rates, fell_back[chunk] = _rates(family, np.array(own), steps, unasked, strategy)
                if hybrid:
                    opening = (steps >= 0).sum(axis=1) < HYBRID_QUESTIONS
                    rates[opening] = 0
                    fell_back[chunk[opening]] = False
                choice[chunk] = self._best(rates, unasked)
        choice, fell_back = choice[inverse], fell_back[inverse]
        if strategy == "random" and luck is not None:
            choice[fell_back] = self._best(luck[fell_back], _unasked(history[fell_back], allowed))
        return choice, fell_back

    def _family(self, supercategory: int) -> _Family:
        rows = self.supercategory == supercategory
        key = supercategory if rows.any() else None
        if key not in self._families:
            rows = rows if rows.any() else ~rows
            self._families[key] = _Family(self.labels[rows], self.category[rows])
        return self._families[key]

    def _best(self, rates: Array, unasked: Array) -> Array:
        """Eq. 4."""
        best = np.where(unasked, rates, -1)[:, self.by_popularity].argmax(axis=1)
        return np.where(unasked.any(axis=1), self.by_popularity[best], -1)


def _unasked(history: Array, allowed: Array) -> Array:
    unasked = np.tile(np.append(allowed, False), (len(history), 1))
    np.put_along_axis(unasked, history >> 1, False, axis=1)
    return unasked[:, :-1]


def _rates(
    family: _Family, own: Array, steps: Array, unasked: Array, strategy: str
) -> tuple[Array, Array]:
    """Rates to rank the attributes by (all zero means by popularity), and who fell back."""
    if strategy == "category":
        distinct, inverse = np.unique(own.view(f"V{own.shape[1] * 8}"), return_inverse=True)
        rates = family.rates(distinct.view(np.uint64).reshape(-1, own.shape[1]))[inverse.ravel()]
        return rates + 1e-9 * family.rates(family.everyone[None]), np.zeros(len(own), bool)

    rates = np.zeros(unasked.shape)

    def blend(rows: Array, depth: int) -> Array:
        """Eq. 3 on the seed objects that agree with the first labels; returns the rows left."""
        agreeing = np.tile(family.everyone, (len(rows), 1))
        for step in steps[rows, :depth].T:
            agreeing &= family.agree[step]
        matching = agreeing & own[rows]
        untouched = np.count_nonzero(steps[rows, :depth] >= 0, axis=1) == 0
        usable = np.flatnonzero((_sizes(matching) >= FEWEST_MATCHES) | untouched)
        within = family.rates(matching[usable])
        fruitful = ((within > 0) & unasked[rows[usable]]).any(axis=1) | untouched[usable]
        usable = usable[fruitful]
        rates[rows[usable]] = (within[fruitful] + family.rates(agreeing[usable])) / 2
        return np.delete(rows, usable)

    stuck = blend(np.arange(len(own)), steps.shape[1])
    fell_back = np.isin(np.arange(len(own)), stuck)
    if strategy == "distance" and len(stuck):
        rates[stuck] = family.rates(family.nearest(own[stuck], steps[stuck]))
    if strategy == "backoff":
        for depth in reversed(range(steps.shape[1])):
            stuck = blend(stuck, depth) if len(stuck) else stuck
    return rates, fell_back
