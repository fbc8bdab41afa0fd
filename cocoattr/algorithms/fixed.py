"""The planner for the paper's strategies and `category`: N questions, a full panel for each."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from cocoattr.algorithms import packing
from cocoattr.algorithms.ela import Ela
from cocoattr.algorithms.planning import (
    Estimate,
    Objects,
    Reason,
    Round,
    Scores,
    Settings,
    State,
    luck,
    panel_reference,
    strangers,
)
from cocoattr.algorithms.votes import YES, Array
from cocoattr.algorithms.workers import Tally, agreement, rows_of

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 1000


class FixedPlanner:
    RECORD: ClassVar[np.dtype] = np.dtype(
        [
            *packing.IDENTITY,
            ("answered", "<u2"),
            ("attribute", "<i4"),
            ("workers", "u1"),
            ("voters", "<u2"),
            ("reason", "u1"),
        ]
    )

    def __init__(self, stored: Mapping[str, Array]) -> None:
        self._stored = dict(stored)
        self.ela = Ela(stored["labels"], stored["category"], stored["supercategory"])
        self.track_record = Tally(stored["workers"], stored["tally"])

    @classmethod
    def fit(cls, seed: Objects, settings: Settings) -> FixedPlanner:
        labels = seed.majority(settings.votes_needed)
        tally = agreement(seed.votes, *seed.counts()).capped(40)
        return cls(
            {
                "labels": labels,
                "category": seed.category,
                "supercategory": seed.supercategory,
                **_held_out_curves(labels, seed, settings),
                "workers": tally.workers,
                "tally": tally.counts,
            }
        )

    @property
    def attributes(self) -> int:
        return int(self.ela.labels.shape[1])

    def arrays(self) -> dict[str, Array]:
        return self._stored

    def questions(self, supercategory: Array, settings: Settings) -> Array:
        """Questions per object: as set, or the fewest that reach the target on held-out rows."""
        if settings.questions is not None:
            return np.full(len(supercategory), settings.questions)
        fewest = (self._stored["curves"] < settings.target_recall).sum(axis=1) + 1
        return fewest[rows_of(self._stored["families"], supercategory)]

    def score(self, objects: Objects, settings: Settings, gold: Tally | None = None) -> Scores:
        panel = min(settings.votes_needed, settings.votes_cap)
        yes, no = objects.counts()
        labels = objects.majority(panel)
        active = settings.active(self.attributes)
        answered = ((yes + no >= panel) | (objects.decided >= 0)) & active
        unfinished = (yes + no > 0) & ~answered & active
        attribute, fell_back = self.ela.next_questions(
            objects.category,
            objects.supercategory,
            _history(objects, labels, answered),
            active,
            settings.strategy,
            settings.hybrid,
            _luck(objects.ids, self.attributes, settings),
        )
        waiting = unfinished.any(axis=1)
        attribute[waiting] = unfinished[waiting].argmax(axis=1)
        rows = np.arange(len(objects))
        records = packing.new_records(objects, self.RECORD)
        records["answered"] = answered.sum(axis=1)
        records["attribute"] = attribute
        records["workers"] = np.maximum(panel - (yes + no)[rows, attribute], 0)
        records["voters"] = packing.voters(objects)[rows, attribute]
        records["reason"] = np.select(
            [waiting, fell_back], [Reason.SECOND_OPINION, Reason.FALLBACK], Reason.LIKELY
        )
        shares = np.where(yes + no > 0, yes / np.maximum(yes + no, 1), np.nan)
        shares = np.where(objects.decided >= 0, objects.decided, shares)
        return Scores(labels, shares.astype(np.float32), records)

    def could_ask(self, records: Array) -> Array:
        return records["attribute"][:, None]

    def choose(
        self,
        records: Array,
        settings: Settings,
        state: State,
        busy: Array | None = None,
        slots_left: int | None = None,
    ) -> Round:
        busy = np.zeros(len(records), bool) if busy is None else busy
        quota = np.minimum(self.questions(records["supercategory"], settings), self.attributes)
        left = np.maximum(quota - records["answered"], 0) * (records["attribute"] >= 0)
        rows = np.flatnonzero((left > 0) & ~busy)
        wanted = records[rows]
        questions = packing.Questions(
            rows,
            wanted["attribute"],
            wanted["workers"],
            wanted["voters"],
            left[rows],
            wanted["reason"],
        )
        size = packing.capacity(settings)
        pages = packing.pack(questions, records, size, siblings_only=True)
        if busy.any():
            # The answers still out may fill a short page, which would cost as much as a full one.
            pages = [page for page in pages if len(page.objects) == size]
        pages.sort(key=lambda page: -len(page.objects))
        pages = packing.affordable(pages, settings.page_size, slots_left)
        finished = None if pages or busy.any() else "budget" if len(rows) else "target"
        return Round(
            pages,
            state,
            finished,
            self._estimate(records, settings),
            float(left.sum() * settings.votes_needed),
        )

    def estimate(self, scores: Scores, settings: Settings, state: State) -> Estimate | None:
        return self._estimate(scores.records, settings)

    def _estimate(self, records: Array, settings: Settings) -> Estimate | None:
        """What the same numbers of questions found on the held-out seed objects."""
        from scipy.special import stdtrit

        stored = self._stored
        if not len(records) or not stored["found"].any():
            return None
        family = rows_of(stored["families"], records["supercategory"])
        found = stored["found"][family, records["answered"]].sum()
        recall = float(found / max(stored["found"][family, -1].sum(), 1e-9))
        held_out, positives = int(stored["held_out"]), stored["found"][-1, -1]
        # Never less than binomial chance, which a handful of held-out objects could understate.
        # Two more hits and misses keep it open when they happened to miss nothing.
        chance = (recall * held_out * positives + 2) / (held_out * positives + 4)
        variance = stored["variance"][records["answered"]].mean()
        variance = max(variance, positives * chance * (1 - chance))
        error = np.sqrt(variance * (1 / held_out + 1 / len(records))) / positives
        reach = stdtrit(max(held_out - 1, 1), 0.975) * error
        interval = max(recall - float(reach), 0.0), min(recall + float(reach), 1.0)
        estimate = Estimate(recall, interval, 1.0, panel_reference(settings.votes_needed))
        return estimate.doubting(self._unforeseen(records, settings))

    def _unforeseen(self, records: Array, settings: Settings) -> float:
        """The share of questions that are unasked, and of a category or attribute not seeded."""
        active = settings.active(self.attributes)
        columns = max(np.count_nonzero(active), 1)
        unasked = np.maximum(columns - records["answered"].astype(int), 0)
        # An attribute that the seed lacks looks the rarest, and so is asked last.
        unseeded = np.count_nonzero(active & (self.ela.labels < 0).all(axis=0))
        strange = strangers(records["category"], *np.unique(self.ela.category, return_counts=True))
        doubtful = strange * unasked + (1 - strange) * np.minimum(unasked, unseeded)
        return float(doubtful.mean() / columns)


def asking_order(ela: Ela, objects: Objects, truth: Array, settings: Settings) -> Array:
    """The step, from 1, at which each question would be asked if answers came from `truth`.

    Asking stops for an object once all its positives are found; later questions get 0.
    """
    active = settings.active(objects.attributes)
    draws = _luck(objects.ids, objects.attributes, settings)
    history = np.full(truth.shape, -1)
    asked_at = np.zeros(truth.shape, np.int32)
    positive = (truth == YES) & active
    for step in range(objects.attributes):
        rows = np.flatnonzero((positive & (asked_at == 0)).any(axis=1))
        if not len(rows):
            break
        attribute, _ = ela.next_questions(
            objects.category[rows],
            objects.supercategory[rows],
            history[rows, :step],
            active,
            settings.strategy,
            settings.hybrid,
            None if draws is None else draws[rows],
        )
        history[rows, step] = 2 * attribute + positive[rows, attribute]
        asked_at[rows, attribute] = step + 1
    return asked_at


def _held_out_curves(labels: Array, seed: Objects, settings: Settings) -> dict[str, Array]:
    """How held-out seed objects fare: a row per supercategory, and a last one for all.

    `curves` is the paper's mean recall after 1, 2, ... questions, and `found` the mean count of
    positives found after 0, 1, ... `variance` is that of an object's count around its due share.
    """
    positive = (labels == YES) & settings.active(seed.attributes)
    order = np.argsort(luck(seed.ids, 1, settings.random_seed).ravel())
    held = order[: min(int(HELD_OUT_SHARE * len(seed)), MOST_HELD_OUT)]
    rest = order[len(held) :]
    held = held[positive[held].any(axis=1)]
    found = np.zeros((max(len(held), 1), seed.attributes + 1))
    if len(held):
        ela = Ela(labels[rest], seed.category[rest], seed.supercategory[rest])
        asked_at = asking_order(ela, seed.take(held), labels[held], settings)
        row, attribute = np.nonzero(positive[held])
        found[row, asked_at[row, attribute]] = 1
    found = found.cumsum(axis=1)
    families = np.unique(seed.supercategory[held])
    groups = [*(seed.supercategory[held] == family for family in families), slice(None)]
    recall = found[:, 1:] / np.maximum(found[:, -1:], 1)
    due = found[:, -1:] * found.sum(axis=0) / max(found[:, -1].sum(), 1)
    return {
        "families": families,
        "curves": np.array([recall[group].mean(axis=0) for group in groups]),
        "found": np.array([found[group].mean(axis=0) for group in groups]),
        "variance": ((found - due) ** 2).mean(axis=0),
        "held_out": np.array(len(held)),
    }


def _history(objects: Objects, labels: Array, answered: Array) -> Array:
    """Answered questions in the order of their first votes, as `Ela` takes them."""
    first_vote = np.full(labels.size, len(objects.votes))
    np.minimum.at(
        first_vote, objects.votes.cells(objects.attributes), np.arange(len(objects.votes))
    )
    when = np.where(objects.decided >= 0, -1, first_vote.reshape(labels.shape))
    row, attribute = np.nonzero(answered)
    attribute = attribute[np.lexsort((when[row, attribute], row))]
    lengths = answered.sum(axis=1)
    history = np.full((len(objects), lengths.max(initial=0)), -1)
    history[np.arange(history.shape[1]) < lengths[:, None]] = 2 * attribute + labels[row, attribute]
    return history


def _luck(ids: Array, attributes: int, settings: Settings) -> Array | None:
    return luck(ids, attributes, settings.random_seed) if settings.strategy == "random" else None
