"""Scoring objects a block of ids at a time, so that any number of processes can share the work."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import F, QuerySet

from cocoattr.algorithms.planning import Objects, Planner, Scores
from cocoattr.algorithms.votes import ANONYMOUS, Array
from cocoattr.algorithms.workers import Tally, unreliable
from cocoattr.base import bulk, prepared
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sheets
from cocoattr.crowd.models import Sheet
from economic import checks, fits, hidden_gold
from economic.models import Block, Fit
from economic.rules import Rules, digest

SIZE = 2048
PACKED = ("records", "voters", "gold")
# Who has voted on each question that could be asked again, sorted by question.
VOTER = np.dtype([("question", "<i8"), ("worker", "<u4")])
# Gold candidates kept per attribute and answer: in the whole campaign, and at least in a block.
GOLD_IN_ALL, GOLD_PER_BLOCK = 600, 4


def question(object_ids: Array, columns: Array | int) -> Array:
    return object_ids.astype(np.int64) << 16 | columns


@dataclass(frozen=True)
class Scorer:
    """All that scoring depends on, besides an object's own sheet."""

    rules: Rules
    fit: Fit
    planner: Planner
    gold: Tally
    # A block scored under another key is scored again in full. It covers the stored formats too.
    key: str

    @classmethod
    def of(cls, campaign: Campaign, rules: Rules) -> "Scorer | None":
        if (fit := fits.current(campaign, rules)) is None:
            return None
        planner = fits.planner(fit)
        gold = checks.tally(campaign, planner.track_record)
        ignored = unreliable(planner.track_record + gold).tolist() if rules.learned else []
        formats = planner.RECORD, VOTER, hidden_gold.CANDIDATE, SIZE
        return cls(rules, fit, planner, gold, digest(fit.pk, rules.for_scoring, ignored, formats))


def with_news(campaign: Campaign) -> QuerySet[Sheet]:
    return campaign.sheets.exclude(news=F("scored"))


def want_stale(campaign: Campaign, key: str) -> list[int]:
    """Mark the blocks that need scoring, and return their numbers."""
    news = with_news(campaign).annotate(number=F("object_id") / SIZE).values_list("number")
    numbers = {number for (number,) in news.distinct()}
    known = campaign.blocks.values_list("number", flat=True)
    new = [Block(campaign=campaign, number=number) for number in numbers.difference(known)]
    numbers.update(known.exclude(rules=key, wanted=False))
    Block.objects.bulk_create(new, ignore_conflicts=True)
    campaign.blocks.filter(number__in=numbers).update(wanted=True)
    return sorted(numbers)


def score(campaign: Campaign, scorer: Scorer, number: int) -> None:
    """Score the block's objects that have news, and store their records and labels together."""
    block, rules = campaign.blocks.defer(*PACKED).get(number=number), scorer.rules
    unchanged = campaign.blocks.filter(pk=block.pk, version=block.version)
    among = with_news(campaign) if block.rules == scorer.key else campaign.sheets.all()
    among = among.filter(pk__gte=number * SIZE, pk__lt=(number + 1) * SIZE)
    rows = list(among.order_by("pk").values_list("pk", "seed"))
    rng = np.random.default_rng([campaign.random_seed, number, block.version])
    most = max(GOLD_IN_ALL // campaign.blocks.count(), GOLD_PER_BLOCK)

    # What the block holds on the other objects stays.
    kept = _contents(unchanged.filter(rules=scorer.key), scorer.planner)
    again = np.array([pk for pk, _ in rows], np.int64)
    records = [kept.records.compress(~np.isin(kept.records["id"], again))]
    voters = [kept.voters.compress(~np.isin(kept.voters["question"] >> 16, again))]
    gold = [kept.gold.compress(~np.isin(kept.gold["object"], again))]
    batches = []
    for in_seed in {seed for _, seed in rows}:
        ids = [pk for pk, seed in rows if seed == in_seed]
        batch = sheets.load(campaign, ids, rules.columns, sheets.EVIDENCE)
        if batch.labels.shape[1] != rules.columns or (batch.seed != in_seed).any():
            return  # The vocabulary or the seed has just grown.
        objects, certainty = batch.as_objects(campaign), None
        if not in_seed:
            scores = _scores(scorer, objects)
            records.append(scores.records)
            voters.append(_voters(objects, scorer.planner.could_ask(scores.records)))
            if rules.learned:
                certainty, batch.verdicts = scores.probabilities, scores.labels
                batch.probabilities = _rounded(certainty, rng)
        if rules.settings.gold:
            gold.append(hidden_gold.candidates(campaign, batch, objects, certainty, most, rng))
        batches.append(batch)

    fields = {
        "records": _sorted(records, "id"),
        "voters": _sorted(voters, "question"),
        "gold": hidden_gold.thinned(np.concatenate(gold), most, rng).tobytes(),
    }
    updates = sorted(row for batch in batches for row in _sheet_rows(campaign, batch))
    with transaction.atomic():
        if unchanged.update(rules=scorer.key, wanted=False, version=block.version + 1, **fields):
            _store_verdicts(updates)


def _scores(scorer: Scorer, objects: Objects) -> Scores:
    if scorer.rules.early_majority:
        objects = replace(objects, decided=objects.majority(scorer.rules.settings.votes_needed))
    return scorer.planner.score(objects, scorer.rules.settings, scorer.gold)


def _voters(objects: Objects, columns: Array) -> Array:
    wanted = np.zeros(objects.decided.shape, bool)
    np.put_along_axis(wanted, columns, True, axis=1)
    votes = objects.votes
    votes = votes[wanted[votes.object, votes.attribute] & (votes.worker != ANONYMOUS)]
    voters = np.empty(len(votes), VOTER)
    voters["question"] = question(objects.ids[votes.object], votes.attribute)
    voters["worker"] = votes.worker
    return voters


def _rounded(probabilities: Array, rng: np.random.Generator) -> Array:
    """Up or down at random, so that many tiny chances still add up to the right count of misses."""
    scaled = probabilities * sheets.FULL + rng.random(probabilities.shape, np.float32)
    return np.minimum(scaled, sheets.FULL).astype(np.uint8)


def _sorted(parts: list[Array], by: str) -> bytes:
    joined = np.concatenate(parts)
    return joined.take(np.argsort(joined[by], kind="stable")).tobytes()


def _sheet_rows(campaign: Campaign, batch: sheets.Batch) -> list[tuple]:
    grids = batch.verdicts, batch.probabilities, batch.conclude(campaign.votes_needed)
    packed = map(sheets.pack_grid, grids)
    return list(zip(batch.ids.tolist(), batch.news.tolist(), *packed, strict=True))


@prepared.query
def _locked_news(ids: Any) -> Any:
    among = Sheet.objects.filter(pk__in=ids).order_by("pk")
    return among.select_for_update(no_key=True).values_list("pk", "news")


def _store_verdicts(rows: list[tuple]) -> None:
    """A sheet that has had a vote since it was read is left with its news, to be scored again."""
    news = dict(_locked_news([row[0] for row in rows]))
    rows = [row for row in rows if news.get(row[0]) == row[1]]
    bulk.update(Sheet, ["scored", "verdicts", "probabilities", "labels"], rows)


@dataclass(frozen=True)
class Contents:
    """The contents of some blocks, in order of object id."""

    records: Array
    voters: Array
    gold: Array


def read(campaign: Campaign, scorer: Scorer) -> Contents | None:
    """All blocks, or None if one was scored under other rules."""
    blocks = campaign.blocks.order_by("number")
    before = list(blocks.values_list("number", "rules"))
    if any(rules != scorer.key for _, rules in before):
        return None
    contents = _contents(blocks.filter(rules=scorer.key), scorer.planner)
    return contents if list(blocks.values_list("number", "rules")) == before else None


def _contents(blocks: QuerySet[Block], planner: Planner) -> Contents:
    types = planner.RECORD, VOTER, hidden_gold.CANDIDATE
    return Contents(*map(np.frombuffer, bulk.joined(blocks, *PACKED), types))
