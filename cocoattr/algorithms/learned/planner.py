"""The fitted `learned` planner: scoring objects, and its stored form."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from cocoattr.algorithms import packing
from cocoattr.algorithms.learned import calibration, predictor, recall
from cocoattr.algorithms.learned.answers import AnswerModel, sigmoid, softmax
from cocoattr.algorithms.learned.audit import Audit
from cocoattr.algorithms.learned.buying import Buyer
from cocoattr.algorithms.learned.network import Weights
from cocoattr.algorithms.learned.rates import Rates
from cocoattr.algorithms.learned.stopping import CANDIDATE, YES_ABOVE, worth
from cocoattr.algorithms.planning import Estimate, Objects, Round, Scores, Settings, State, luck
from cocoattr.algorithms.votes import NO, UNASKED, YES, Array
from cocoattr.algorithms.workers import Tally, rows_of

CANDIDATES = 32
RECENT = 12
CHUNK = 4096


def reach(log_odds: Array) -> Array:
    """How much of an offset applies: none to long shots, as economic answers do not cover them."""
    return sigmoid(2 * (log_odds + 2.5))


def no_offsets(attributes: int) -> dict[str, Any]:
    return {"offset_categories": np.zeros(0, np.int64), "offsets": np.zeros((1, attributes), "f4")}


@dataclass(frozen=True)
class LearnedPlanner:
    model: AnswerModel
    rates: Rates
    frequency: Array  # Of each attribute among the seed objects.
    members: list[Weights]
    correction: Array
    uncertainty: recall.Uncertainty
    offset_categories: Array
    offsets: Array  # Learned from economic answers: a row per category, then one for any other.

    RECORD: ClassVar[np.dtype] = np.dtype(
        [
            *packing.IDENTITY,
            ("found", "<f4"),  # Expected true yes labels,
            ("false", "<f4"),  # false ones,
            ("missed", "<f4"),  # and positives without a yes label.
            ("promise", "<f2", CANDIDATES),  # A bound on what each candidate could bring; 0: none.
            ("candidates", CANDIDATE, CANDIDATES),
            ("audit", CANDIDATE),  # One open question, drawn by its chance of being a miss.
            ("recent", "<i4", RECENT),  # 2 * attribute + answer, newest first.
        ]
    )

    @property
    def attributes(self) -> int:
        return int(self.rates.by_category.shape[-1])

    @property
    def track_record(self) -> Tally:
        return self.model.track_record

    def prior(self, objects: Objects, yes: Array, no: Array) -> Array:
        """Calibrated log-odds (outcomes, objects, attributes) before each question's own votes."""
        if (objects.decided >= 0).any():
            yes = np.where(objects.decided >= 0, 2 * objects.decided, yes)
            no = np.where(objects.decided >= 0, 2 - 2 * objects.decided, no)
        rates = self.rates.lookup(objects.category, objects.supercategory)
        prior = predictor.predict(self.members, *rates, yes, no)
        log_odds = calibration.truth_log_odds(prior, self.model)
        shift = self.correction.take(calibration.place(calibration.groups(yes, no), log_odds))
        offsets = self.offsets[rows_of(self.offset_categories, objects.category)]
        prior[self.model.truth] += shift + offsets * reach(log_odds + shift)
        return prior

    def score(self, objects: Objects, settings: Settings, gold: Tally | None = None) -> Scores:
        gold = gold or Tally.none()
        if len(objects) <= CHUNK:
            return self._score(objects, settings, gold)
        parts = [self._score(part, settings, gold) for part in objects.chunks(CHUNK)]
        names = [column.name for column in fields(Scores)]
        return Scores(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def _score(self, objects: Objects, settings: Settings, gold: Tally) -> Scores:
        model, active = self.model, settings.active(self.attributes)
        voters = packing.voters(objects)
        objects = model.heeded(objects, gold)
        yes, no = model.counts(objects)
        belief = softmax(self.prior(objects, yes, no) + model.evidence(objects, yes, no, gold))
        chance = belief[model.truth].sum(axis=0)
        labels = np.where((no > 0) & (chance < 0.5), np.int8(NO), np.int8(UNASKED))
        labels[(yes > 0) & (chance > YES_ABOVE)] = YES
        labels = np.where(objects.decided >= 0, objects.decided, labels)

        records = packing.new_records(objects, self.RECORD)
        claimed = labels == YES
        missed, false = chance * (active & ~claimed), (1 - chance) * (active & claimed)
        records["found"] = (chance * (active & claimed)).sum(axis=1)
        records["false"], records["missed"] = false.sum(axis=1), missed.sum(axis=1)

        cap = min(settings.votes_cap, model.panel or settings.votes_cap)
        open_ = (yes + no < cap) & (objects.decided < 0)
        promise = (worth(self.frequency) * missed + 2 * false) * open_
        count = min(CANDIDATES, self.attributes)
        best = np.argpartition(-promise, count - 1, axis=1)[:, :count]
        running = (missed * open_).cumsum(axis=1)
        draw = luck(objects.ids * 1000 + (yes + no).sum(axis=1), 1, settings.random_seed)
        drawn = np.minimum((running <= draw * running[:, -1:]).sum(axis=1), self.attributes - 1)

        rows, columns = np.arange(len(objects))[:, None], np.column_stack([best, drawn])
        candidates = np.zeros(columns.shape, CANDIDATE)
        candidates["attribute"], candidates["voters"] = columns, voters[rows, columns]
        candidates["yes"], candidates["no"] = yes[rows, columns], no[rows, columns]
        candidates["belief"][..., : len(belief)] = belief[:, rows, columns].transpose(1, 2, 0)
        candidates["belief"][running[:, -1] <= 0, -1] = 0
        records["promise"][:, :count] = promise[rows, best]
        records["candidates"][:, :count], records["audit"] = candidates[:, :-1], candidates[:, -1]
        records["recent"] = _recent(objects)
        return Scores(labels, chance, records)

    def could_ask(self, records: Array) -> Array:
        return np.column_stack([records[name]["attribute"] for name in ("candidates", "audit")])

    def choose(
        self,
        records: Array,
        settings: Settings,
        state: State,
        busy: Array | None = None,
        slots_left: int | None = None,
    ) -> Round:
        busy = np.zeros(len(records), bool) if busy is None else busy
        weights = worth(self.frequency, settings.target_recall)
        buyer = Buyer(self.model, weights, self.uncertainty, records, settings, state, busy)
        chosen = buyer.next_round(slots_left)
        return replace(
            chosen, estimate=buyer.estimate.doubting(self.rates.strangers(records["category"]))
        )

    def estimate(self, scores: Scores, settings: Settings, state: State) -> Estimate:
        drift, error = Audit(**state.get("audit", {})).drift()
        claimed, active = scores.labels == YES, settings.active(self.attributes)
        found = np.sum(scores.probabilities, axis=0, dtype=float, where=claimed) * active
        missed = np.sum(scores.probabilities, axis=0, dtype=float, where=~claimed) * active
        counts = found, claimed.sum(axis=0) * active - found, missed * np.exp(drift)
        each = recall.Totals(len(claimed), *counts)
        together = recall.Totals(len(claimed), *(count.sum() for count in counts))
        recalls, intervals = recall.per_attribute(each, self.uncertainty, error)
        estimate = recall.overall(together, self.uncertainty, error, self.model.reference)
        estimate = replace(estimate, attribute_recall=recalls, attribute_interval=intervals)
        return estimate.doubting(self.rates.strangers(scores.records["category"]))

    def arrays(self) -> dict[str, Array]:
        layers = enumerate(zip(*self.members, strict=True))
        return {
            "panel": np.array(self.model.panel),
            "habits": self.model.habits,
            "workers": self.model.workers.workers,
            "tally": self.model.workers.counts,
            "frequency": self.frequency,
            "offset_categories": self.offset_categories,
            "offsets": self.offsets,
            "correction": self.correction,
            "uncertainty": np.array(astuple(self.uncertainty)),
            **{column.name: getattr(self.rates, column.name) for column in fields(Rates)},
            **{f"weights_{index}": np.stack(layer) for index, layer in layers},
        }

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> LearnedPlanner:
        count = sum(name.startswith("weights_") for name in stored)
        layers = [stored[f"weights_{index}"] for index in range(count)]
        workers = Tally(stored["workers"], stored["tally"])
        return cls(
            AnswerModel(int(stored["panel"]), stored["habits"], workers),
            Rates(*(stored[column.name] for column in fields(Rates))),
            stored["frequency"],
            [list(member) for member in zip(*layers, strict=True)],
            stored["correction"],
            recall.Uncertainty(*stored["uncertainty"].tolist()),
            stored["offset_categories"],
            stored["offsets"],
        )


def _recent(objects: Objects) -> Array:
    votes = objects.votes[np.argsort(objects.votes.object, kind="stable")]
    ends = np.searchsorted(votes.object, np.arange(len(objects)), side="right")
    age = ends[votes.object] - 1 - np.arange(len(votes))
    recent, votes = np.full((len(objects), RECENT), -1), votes[age < RECENT]
    recent[votes.object, age[age < RECENT]] = 2 * votes.attribute.astype(int) + votes.answer
    return recent
