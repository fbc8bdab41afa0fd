"""Which pages to buy next, and when to stop.

Each round prices the whole rest of the campaign, then buys only the best part of it, so that
doubtful questions wait for the answers that will settle whether they are worth asking.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cocoattr.algorithms import packing
from cocoattr.algorithms.learned import recall
from cocoattr.algorithms.learned.answers import AnswerModel
from cocoattr.algorithms.learned.audit import STARTS_AT, Audit
from cocoattr.algorithms.learned.stopping import CANDIDATE, Lookahead, Prices, Prospects, lowest
from cocoattr.algorithms.planning import Page, Reason, Round, Settings, State
from cocoattr.algorithms.votes import Array

PACE = 0.06  # A round buys this share of the whole campaign,
CLOSING_PACE = 0.3  # or this share of what is left if that is less,
SLOWEST_PACE = 0.005  # but at least this share of the whole,
FEWEST_PAGES = 3  # and enough to keep a small team busy.

FOLLOW_UP_LOSS = 0.7  # Slots, for each second opinion that finds no page.
CHEAPEST = 2.0
DEAREST = Prices(found=400.0, false=60.0)  # However far off a target is, nothing is worth more.
PRICE_STEP = 1.3  # Between rounds.
PRICING_SAMPLE = 2000
FAINT = 0.2  # A candidate that could bring less than this, in slots, is not looked at.
BLOCK = 2048  # Objects at a time: their candidates' arrays stay in the processor's cache.
PACKED = np.dtype((np.void, CANDIDATE.itemsize))

# Against the truth, the aim is to be as right as a noisy crowd's majority of three.
PANEL_PRECISION = 0.97
TRUE_PRECISION = 0.955

# Aim a little above each target, so that chance seldom leaves a campaign below it.
FALSE_SHARE_USED = 0.84
MOST_RECALL_MARGIN = 0.012


@dataclass(frozen=True)
class Offer:
    """Possible pages. Each is the stretch of `questions` that has its start and its length."""

    questions: Array
    starts: Array
    lengths: Array
    totals: Prospects

    def best_first(self) -> Offer:
        order = np.argsort(-self.totals.gain, kind="stable")
        totals = Prospects(*np.take(self.totals, order, axis=1))
        return Offer(self.questions, self.starts[order], self.lengths[order], totals)

    def on_first(self, count: int) -> Array:
        """The questions on the first so many pages, in ascending order."""
        return np.sort(self.questions[packing.spans(self.starts[:count], self.lengths[:count])])


class Buyer:
    def __init__(
        self,
        model: AnswerModel,
        worth: Array,
        uncertainty: recall.Uncertainty,
        records: Array,
        settings: Settings,
        state: State,
        busy: Array,
    ) -> None:
        self.model, self.worth, self.records, self.settings = model, worth, records, settings
        self.busy, self.size = busy, packing.capacity(settings)
        self.spent, self.last_prices = state.get("slots", 0), state.get("prices")
        self.aims = [settings.target_recall, settings.target_precision]
        self.same_aims = state.get("aims") == self.aims
        self.rng = np.random.default_rng([settings.random_seed, self.spent])
        self.audit = Audit(**state.get("audit", {}))
        self.audit.collect(records, busy)
        drift, error = self.audit.drift()
        found, false, missed = (records[n].sum(dtype=float) for n in ("found", "false", "missed"))
        self.now = recall.Totals(len(records), found, false, missed * np.exp(drift))
        self.estimate = recall.overall(self.now, uncertainty, error, model.reference)
        _, low, high = map(float, self.now.recall(uncertainty, 0.0))
        margin = min((high - low) / 8, MOST_RECALL_MARGIN, (1 - settings.target_recall) / 10)
        self.to_find = (settings.target_recall + margin) * (found + self.now.missed) - found
        precision = settings.target_precision or (
            PANEL_PRECISION if model.panel else TRUE_PRECISION
        )
        self.false_share = (1 - precision) * FALSE_SHARE_USED

    def next_round(self, slots_left: int | None) -> Round:
        if self._met(0, 0):
            return self._nothing("target")
        if slots_left is not None and slots_left < self.settings.page_size:
            return self._nothing("budget")
        prices, to_go, floor = self._appraise(slots_left)
        row, candidates, prospects = self._candidates(prices, floor)
        attribute = candidates["attribute"].copy()
        offer = self._offer(attribute, prospects, self.size).best_first()
        count = self._pages_to_buy(offer.totals, to_go, slots_left)
        if not count:
            return self._nothing("exhausted" if self.to_find > 0 else "target")
        if self.busy.any():
            # Pages from the idle objects alone must be as good as those of a whole round.
            bar = offer.totals.gain[count - 1]
            offer = self._offer(attribute, prospects, self.size, ~self.busy[row]).best_first()
            count = min(count, int((offer.totals.gain >= bar).sum()))
        chosen = offer.on_first(count)
        wanted, gain = candidates.take(chosen), prospects.gain[chosen]
        reason = np.where(wanted["yes"] + wanted["no"] > 0, Reason.SECOND_OPINION, Reason.LIKELY)
        questions = packing.Questions(
            row[chosen],
            wanted["attribute"],
            np.ones(len(chosen), np.uint8),
            wanted["voters"],
            gain,
            np.where(gain > 0, reason, Reason.FILLER).astype(np.uint8),
        )
        pages = packing.pack(
            self._audited(questions, prices), self.records, self.size, siblings_only=False
        )
        return self._round(pages, prices, None, to_go)

    def _met(self, found: Array | float, false: Array | float) -> Array:
        """Whether both targets hold once this many more true and false yeses are added."""
        return np.logical_and(found >= self.to_find, self._precise(found, false))

    def _precise(self, found: Array | float, false: Array | float) -> Array:
        found, false = self.now.found + found, self.now.false + false
        return false <= self.false_share * (found + false)

    def _nothing(self, why: str) -> Round:
        return self._round([], self.last_prices, None if self.busy.any() else why, 0.0)

    def _round(
        self, pages: list[Page], prices: Prices | None, finished: str | None, to_go: float
    ) -> Round:
        state = {
            "slots": self.spent + len(pages) * self.settings.page_size,
            "prices": prices and list(prices),
            "aims": self.aims if pages or self.same_aims else None,
            "audit": self.audit.as_json(),
        }
        return Round(pages, state, finished, self.estimate, to_go)

    def _appraise(self, slots_left: int | None) -> tuple[Prices, float, float]:
        """The lowest prices that meet the targets within the budget, the slots that they would
        spend, and the promise below which no candidate will make it into this round.
        """
        objects = len(self.records)
        # A large campaign is priced on a sample of its objects, with pages shrunk to match.
        size = min(max(round(self.size * PRICING_SAMPLE / objects), 1), self.size)
        rows = self.rng.permutation(objects)[: -(-objects * size // self.size)]
        warm = self.last_prices if self.same_aims else None
        floor = FAINT / max(warm or DEAREST)
        promise = self.records["promise"][rows].astype(np.float32)
        row, column = np.nonzero(promise > floor)
        candidates = self.records["candidates"][rows[row], column]
        sample, attribute = self._lookahead(candidates), candidates["attribute"].copy()

        @lru_cache(maxsize=4)
        def offer(prices: Prices) -> Offer:
            return self._offer(attribute, sample.prospects(prices), size)

        def totals(prices: Prices) -> Prospects:
            pages = offer(prices).totals
            return Prospects(*np.dot(pages, pages.gain > 0) * objects / len(rows))

        def enough(prices: Prices) -> bool:
            _, found, _, slots = totals(prices)
            return bool(found >= self.to_find or slots * overhead >= (slots_left or np.inf))

        def precise(prices: Prices) -> bool:
            return bool(self._precise(*totals(prices)[1:3]))

        overhead = self.settings.page_size / self.size
        found, false = warm or (20.0, 20.0)
        for step in [PRICE_STEP] if warm else [DEAREST.found, 3.0]:
            found = lowest(
                lambda price, false=false: enough(Prices(price, false)),  # type: ignore[misc]
                max(found / step, CHEAPEST),
                min(found * step, DEAREST.found),
            )
            false = lowest(
                lambda price, found=found: precise(Prices(found, price)),  # type: ignore[misc]
                max(false / step, CHEAPEST),
                min(false * step, DEAREST.false),
            )
        prices = Prices(found, false)
        to_go = float(totals(prices).slots * overhead)
        if objects <= 4 * PRICING_SAMPLE:
            return prices, to_go, 1e-4
        likely = offer(prices).best_first().on_first(math.ceil(1.5 * self._round_size(to_go)))
        least = np.quantile(promise[row, column][likely], 0.01) if len(likely) else 0.0
        return prices, to_go, max(0.8 * float(least), FAINT / max(prices))

    def _lookahead(self, candidates: Array) -> Lookahead:
        return Lookahead(candidates, self.worth, self.model, self.settings.votes_cap)

    def _candidates(self, prices: Prices, floor: float) -> tuple[Array, Array, Prospects]:
        """Those that promise more than `floor`, each with its record's row and its prospects."""

        def part(start: int) -> tuple[Array, Array, Array]:
            records = self.records[start : start + BLOCK]
            # Positive half floats order as their bits do, and integers compare many times faster.
            above = np.flatnonzero(records["promise"].view("<i2") > np.float16(floor).view("<i2"))
            # As plain bytes, candidates are copied whole and not field by field.
            found = records["candidates"].view(PACKED).take(above)
            prospects = self._lookahead(found.view(CANDIDATE)).prospects(prices)
            return start + above // records["promise"].shape[1], found, np.array(prospects)

        parts = zip(*map(part, range(0, len(self.records), BLOCK)), strict=True)
        row, found, prospects = (np.concatenate(each, axis=-1) for each in parts)
        return row, found.view(CANDIDATE), Prospects(*prospects)

    def _offer(
        self, attribute: Array, prospects: Prospects, size: int, free: Array | bool = True
    ) -> Offer:
        """Cut each attribute's questions into pages, from the highest gain down.

        A page costs the same however full it is, so any question that can help at all may fill it.
        """
        useful = np.flatnonzero(free & (prospects.gain > -1 + 1e-4))
        asked = np.bincount(attribute[useful])
        useful = useful[np.argsort(-prospects.gain[useful])]
        useful = useful[np.argsort(attribute[useful], kind="stable")]
        pages = -(-asked // size)
        before = packing.spans(np.zeros_like(pages), pages) * size
        left = np.repeat(asked, pages) - before
        starts, lengths = np.repeat(np.cumsum(asked), pages) - left, np.minimum(left, size)
        gain, found, false, slots = (
            np.add.reduceat(values[useful], starts, dtype=float) for values in prospects
        )
        empty = size - lengths
        # Second opinions ride on the attribute's next page. If that is not worth buying, either it
        # is bought at a loss or they go unasked.
        next_loss = np.where(left > size, np.append(empty - gain, 0)[1:], size).clip(min=0)
        stranded = np.minimum(next_loss, FOLLOW_UP_LOSS * (slots + empty - size))
        totals = Prospects(gain - empty - stranded, found, false, slots + empty)
        keep = np.flatnonzero(self._helps(totals))
        return Offer(useful, starts[keep], lengths[keep], Prospects(*np.take(totals, keep, axis=1)))

    def _helps(self, pages: Prospects) -> Array:
        """Whether each page brings a target that is still unmet nearer, at a bearable price."""
        if self.to_find > 0:
            return pages.found * DEAREST.found - pages.false * DEAREST.false > pages.slots
        slack = self.false_share * (pages.found + pages.false) - pages.false
        return slack * DEAREST.false > pages.slots

    def _round_size(self, to_go: float) -> int:
        """In pages."""
        whole = self.spent + to_go
        slots = max(min(PACE * whole, CLOSING_PACE * to_go), SLOWEST_PACE * whole)
        return int(slots // self.settings.page_size) + 1

    def _pages_to_buy(self, totals: Prospects, to_go: float, slots_left: int | None) -> int:
        count = max(self._round_size(to_go), min(FEWEST_PAGES, (totals.gain > 0).sum()))
        count = int(min(count, len(totals.gain)))
        if slots_left is not None:
            count = min(count, slots_left // self.settings.page_size)
        enough = np.flatnonzero(self._met(totals.found.cumsum(), totals.false.cumsum())[:count])
        return int(enough[0]) + 1 if len(enough) else count

    def _audited(self, questions: packing.Questions, prices: Prices) -> packing.Questions:
        """Swap the weakest questions of some attributes for ones that would never be bought."""
        quota = self.audit.quota(len(questions.row), self.rng)
        if not quota or self.estimate.recall < STARTS_AT * self.settings.target_recall:
            return questions
        drawn = self.records["audit"]
        room = np.bincount(questions.attribute, minlength=len(self.worth)) // 10
        rows = np.flatnonzero(
            ~self.busy & drawn["belief"].any(axis=1) & (room[drawn["attribute"]] > 0)
        )
        rows = self.rng.permutation(rows)[: 10 * quota]
        rows = rows[self._lookahead(drawn[rows]).prospects(prices).gain < 0]
        columns = {
            name: getattr(questions, name).copy() for name in ("row", "voters", "gain", "reason")
        }
        for row in rows:
            same = np.flatnonzero(questions.attribute == drawn["attribute"][row])
            if not quota or not room[drawn["attribute"][row]] or row in columns["row"][same]:
                continue
            weakest = same[columns["gain"][same].argmin()]
            swapped = row, drawn["voters"][row], np.inf, Reason.AUDIT
            for values, value in zip(columns.values(), swapped, strict=True):
                values[weakest] = value
            self.audit.expect(self.records[row], self.model)
            room[drawn["attribute"][row]] -= 1
            quota -= 1
        return replace(questions, **columns)
