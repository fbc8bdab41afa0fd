"""What every planner takes and gives. `planners.fit` makes one.

Planning has two steps. `score` treats each object alone, so processes can share the objects and
only those with news need scoring again. `choose` then reads every object's stored record and
returns the next pages.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, ClassVar, Protocol

import numpy as np

from cocoattr.algorithms.votes import UNASKED, Array, Votes, majority
from cocoattr.algorithms.workers import Tally

PAPER_STRATEGIES = ("random", "population", "backoff", "distance")
STRATEGIES = (*PAPER_STRATEGIES, "category", "learned")

State = dict[str, Any]  # What `choose` remembers between rounds; JSON-able. Start with {}.


@dataclass(frozen=True)
class Settings:
    """A campaign's choices, passed to every call.

    After changing one in the first group, fit again; in the second, score every object again.
    The third takes effect at the next `choose`.
    """

    strategy: str = "learned"
    hybrid: bool = False
    votes_needed: int = 3  # The panel whose majority makes a label.
    random_seed: int = 0

    votes_cap: int = 5  # No question gets more votes: the size of a small team, say.
    retired: tuple[int, ...] = ()  # Attribute columns that are neither asked nor counted.

    target_recall: float = 0.8
    target_precision: float | None = None  # None: the default for what labels are relative to.
    questions: int | None = None  # Fixed strategies. None: per supercategory, from the target.
    page_size: int = 50
    gold: bool = True  # Whether pages leave room for hidden gold.

    def active(self, attributes: int) -> Array:
        return ~np.isin(np.arange(attributes), self.retired)


@dataclass(frozen=True)
class Objects:
    """A batch of objects and all that is known about them. Ids are any non-negative integers.

    `decided` is int8 of shape (objects, attributes): labels that stand without votes (imported, or
    a researcher's), and UNASKED elsewhere. Its width is the number of attribute columns.
    """

    ids: Array
    category: Array
    supercategory: Array
    votes: Votes
    decided: Array

    @classmethod
    def blank(cls, ids: Array, category: Array, supercategory: Array, attributes: int) -> Objects:
        decided = np.full((len(ids), attributes), UNASKED, np.int8)
        return cls(ids, category, supercategory, Votes.none(), decided)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def attributes(self) -> int:
        return int(self.decided.shape[1])

    def counts(self) -> tuple[Array, Array]:
        return self.votes.counts(len(self), self.attributes)

    def majority(self, votes_needed: int) -> Array:
        return np.where(self.decided >= 0, self.decided, majority(*self.counts(), votes_needed))

    def take(self, rows: Array) -> Objects:
        """The objects at these distinct rows, with their votes."""
        moved = np.full(len(self), -1, np.int32)
        moved[rows] = np.arange(len(rows))
        kept = self.votes[moved[self.votes.object] >= 0]
        votes = Votes(moved[kept.object], kept.attribute, kept.worker, kept.answer)
        return Objects(
            self.ids[rows], self.category[rows], self.supercategory[rows], votes, self.decided[rows]
        )

    def chunks(self, size: int) -> Iterator[Objects]:
        """Consecutive batches, in one pass over the votes."""
        votes = self.votes[np.argsort(self.votes.object, kind="stable")]
        edges = np.searchsorted(votes.object, np.arange(0, len(self) + size, size))
        for index, start in enumerate(range(0, len(self), size)):
            rows, part = slice(start, start + size), votes[edges[index] : edges[index + 1]]
            part = replace(part, object=part.object - start)
            yield Objects(
                self.ids[rows],
                self.category[rows],
                self.supercategory[rows],
                part,
                self.decided[rows],
            )


def luck(ids: Array, draws: int, random_seed: int) -> Array:
    """Uniform numbers (objects, draws) that depend on an object's id, not on its batch."""

    def scramble(values: Array) -> Array:  # SplitMix64's finaliser.
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
        return values ^ (values >> np.uint64(31))

    salted = scramble(ids.astype(np.uint64) + np.uint64((random_seed + 1) % 2**31 << 32))
    return scramble(salted[:, None] + np.arange(draws, dtype=np.uint64)) / 2.0**64


@dataclass(frozen=True)
class Scores:
    labels: Array  # int8 (objects, attributes). A yes rests on a person's yes, a no on a no.
    probabilities: Array  # float32, same shape. NaN where a fixed strategy has not asked.
    records: Array  # (objects,) of the planner's `RECORD` type, to be stored for `choose`.


class Reason(IntEnum):
    """Why a question is asked."""

    LIKELY = 0  # The most promising question not yet asked.
    SECOND_OPINION = 1  # It has votes, but not enough.
    FALLBACK = 2  # Too few seed objects resemble this one, so the fallback chose.
    FILLER = 3  # Not worth a slot of its own, but the page had room.
    AUDIT = 4  # Drawn at random, to check the estimate of what is missed.


@dataclass(frozen=True)
class Page:
    """One attribute for up to `page_size` objects, each answered by `workers` different people.

    Questions are listed best first; shuffle them for display. One that goes unanswered, because
    gold took its place or the worker had voted on it, is simply planned again.
    """

    attribute: int
    objects: Array  # Object ids.
    workers: int
    reasons: Array  # A `Reason` per object.


@dataclass(frozen=True)
class Estimate:
    """Recall so far, relative to `reference`, with a 95% interval.

    The per-attribute arrays are NaN where too few positives are expected to say anything.
    """

    recall: float
    interval: tuple[float, float]
    precision: float
    reference: str  # A phrase that completes "Recall is the share found of ...".
    attribute_recall: Array | None = None  # (attributes,)
    attribute_interval: Array | None = None  # (attributes, 2)

    def doubting(self, share: float) -> Estimate:
        """With intervals that allow for having found nothing in this share of the campaign."""
        lowered = np.array([1 - share, 1])
        low, high = (lowered * self.interval).tolist()
        each = None if self.attribute_interval is None else self.attribute_interval * lowered
        return replace(self, interval=(low, high), attribute_interval=each)


def strangers(category: Array, seed_categories: Array, seed_sizes: Array) -> float:
    """The share of objects whose category the seed lacks, beyond what chance explains.

    No held-out seed object shows how these fare. Chance explains as large a share as the seed has
    of objects that are alone in their category (Good and Turing), and those were held out too.
    Both shares are counts, so chance also explains three standard errors between them.
    """
    in_seed, outside = max(seed_sizes.sum(), 1), max(len(category), 1)
    by_chance = np.count_nonzero(seed_sizes == 1) / in_seed
    unseen = np.count_nonzero(~np.isin(category, seed_categories)) / outside
    error = np.sqrt(by_chance * (1 - by_chance) * (1 / in_seed + 1 / outside))
    return float(max(unseen - by_chance - 3 * error, 0))


def panel_reference(votes: int) -> str:
    panel = "one worker" if votes == 1 else f"a majority of {votes} workers"
    return f"the attributes that {panel}, asked everything, would tick"


@dataclass(frozen=True)
class Round:
    pages: list[Page]
    state: State
    # Why nothing more will be asked: "target", "budget" or "exhausted". None until then.
    finished: str | None = None
    estimate: Estimate | None = None
    slots_to_go: float = 0.0  # A rough count of slots still to buy, these pages included.

    @property
    def done(self) -> bool:
        return self.finished is not None


class Planner(Protocol):
    RECORD: ClassVar[np.dtype]

    @property
    def attributes(self) -> int:
        """The number of attribute columns it was fitted on. After adding one, fit again."""

    @property
    def track_record(self) -> Tally:
        """How each worker did on the votes it was fitted on. Add their gold tally to it."""

    def score(self, objects: Objects, settings: Settings, gold: Tally | None = None) -> Scores:
        """Labels and records. Leave the votes of discarded workers out of `objects`."""

    def could_ask(self, records: Array) -> Array:
        """A row of attribute columns per record: `choose` asks about no others."""

    def choose(
        self,
        records: Array,
        settings: Settings,
        state: State,
        busy: Array | None = None,
        slots_left: int | None = None,
    ) -> Round:
        """The next pages, from the records of all objects outside the seed, in any order.

        `busy` marks the records of objects with questions still out, or with news not yet scored;
        they get no questions. The pages cost at most `slots_left`, each assignment counting as
        `page_size` slots.
        """

    def estimate(self, scores: Scores, settings: Settings, state: State) -> Estimate | None:
        """Recall overall and per attribute from stored labels and probabilities, if it can tell."""

    def arrays(self) -> dict[str, Array]:
        """Everything needed to rebuild it."""
