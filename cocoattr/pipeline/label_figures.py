"""One pass over a campaign's sheets: how common each attribute is, and how well people agree."""

from dataclasses import dataclass, field
from datetime import datetime
from statistics import median

import numpy as np
from django.db.models import Count, Sum
from django.utils import timezone

from cocoattr.algorithms.votes import ANONYMOUS, NO, UNASKED, YES, Array
from cocoattr.algorithms.workers import Tally
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sheets

PARTNERS = 8
MOST_IN_MATRIX = 16
# Agreement is stated once this many questions with two or more votes have had a yes.
EVIDENCE = 15
# A word is read differently if its kappa is below the first, or that share of the median's.
POOR_KAPPA, POOR_SHARE = 0.2, 0.6


@dataclass
class AttributeFigures:
    yes: int = 0
    no: int = 0
    # The share of seed objects that have it. Elsewhere the planner asks where it expects a yes.
    frequency: float | None = None
    # In the seed: how often a second person also says yes to a first one's yes.
    agreement: float | None = None
    # Fleiss's kappa in the seed.
    kappa: float | None = None
    read_differently: bool = False
    # (column, objects that have both), the most alike by Jaccard's index first.
    partners: list[tuple[int, int]] = field(default_factory=list)


@dataclass
class LabelFigures:
    taken: datetime | None = None
    votes: int = 0
    yes: int = 0
    no: int = 0
    described: int = 0  # Objects with a yes.
    kappa: float | None = None  # The median over attributes.
    attributes: dict[int, AttributeFigures] = field(default_factory=dict)  # By column.
    # The commonest columns, and for each pair of them the objects that have both.
    common: list[int] = field(default_factory=list)
    together: list[list[int]] = field(default_factory=list)
    # By worker id: answers that met a majority of other people's, and those that matched it.
    agreement: dict[int, tuple[int, int]] = field(default_factory=dict)
    # By worker id, votes on questions that a researcher answered too, as `counting.GOLD_FIELDS`.
    on_gold: dict[int, list[int]] = field(default_factory=dict)


def as_of(campaign: Campaign) -> object:
    return campaign.sheets.aggregate(Count("pk"), Sum("news"), Sum("scored"))


def take(campaign: Campaign) -> LabelFigures:
    width, found = sheets.width(campaign), LabelFigures(timezone.now())
    active = np.array(campaign.attributes.filter(retired=False).values_list("column", flat=True))
    if not len(active):
        return found
    active = active[active < width]
    both, sums = np.zeros((len(active), len(active))), np.zeros((7, len(active)))
    workers = on_gold = Tally.none()
    for batch in sheets.stream(campaign, size=1000):
        labels, (yes, no) = batch.labels[:, active], batch.counts()
        positive = (labels == YES).astype(np.float32)
        both += positive.T @ positive
        sums += _column_sums(labels, batch.seed, yes[:, active], no[:, active])
        workers += _against_others(batch, yes, no)
        on_gold += _against_gold(batch)
        found.votes += len(batch.votes)
        found.described += int(positive.any(axis=1).sum())

    for place, column in enumerate(active.tolist()):
        found.attributes[column] = _attribute(place, both, sums[:, place], active)
    found.yes, found.no = int(both.trace()), int(sums[0].sum())
    if rated := [each for each in found.attributes.values() if each.kappa is not None]:
        found.kappa = median(each.kappa or 0 for each in rated)
        for each in rated:
            each.read_differently = (each.kappa or 0) < max(POOR_KAPPA, POOR_SHARE * found.kappa)
    top = np.argsort(-both.diagonal(), kind="stable")[:MOST_IN_MATRIX]
    top = top[both.diagonal()[top] > 0]
    found.common, found.together = active[top].tolist(), both[np.ix_(top, top)].astype(int).tolist()
    for pk, counts in zip(workers.workers.tolist(), workers.counts, strict=True):
        found.agreement[pk] = (int(counts.sum()), int(counts.trace()))
    for pk, counts in zip(on_gold.workers.tolist(), on_gold.counts, strict=True):
        found.on_gold[pk] = counts.ravel().astype(int).tolist()
    return found


def _column_sums(labels: Array, seed: Array, yes: Array, no: Array) -> Array:
    """Agreement is measured on the seed alone: elsewhere, who agrees decides who is asked next."""
    yes, no = yes[seed].astype(np.int64), no[seed].astype(np.int64)
    parts = [
        labels == NO,
        labels[seed] == YES,
        labels[seed] == NO,
        # Ordered pairs of votes on one question: both yes, yes then no, both no.
        yes * (yes - 1),
        yes * no,
        no * (no - 1),
        (yes > 0) & (yes + no > 1),
    ]
    return np.array([part.sum(axis=0) for part in parts])


def _attribute(place: int, both: Array, sums: Array, columns: Array) -> AttributeFigures:
    no, seed_yes, seed_no, yes_yes, mixed, no_no, evidence = sums.tolist()
    shared, totals = both[place], both.diagonal()
    figures = AttributeFigures(yes=int(totals[place]), no=int(no))
    if seed_yes + seed_no:
        figures.frequency = seed_yes / (seed_yes + seed_no)
    if evidence >= EVIDENCE:
        figures.agreement = yes_yes / (yes_yes + mixed)
        chance = (yes_yes + mixed) / (yes_yes + 2 * mixed + no_no)
        figures.kappa = (figures.agreement - chance) / (1 - chance) if chance < 1 else None
    alike = shared / np.maximum(totals + totals[place] - shared, 1)
    alike[place] = 0
    nearest = np.argsort(-alike, kind="stable")[:PARTNERS]
    figures.partners = [(int(columns[i]), int(shared[i])) for i in nearest if alike[i]]
    return figures


def _against_others(batch: sheets.Batch, yes: Array, no: Array) -> Tally:
    votes = batch.votes[batch.votes.worker != ANONYMOUS]
    lead = (yes - no)[votes.object, votes.attribute] - (2 * votes.answer.astype(np.int16) - 1)
    met = lead != 0
    return Tally.of(votes.worker[met], (lead[met] > 0).astype(np.int8), votes.answer[met])


def _against_gold(batch: sheets.Batch) -> Tally:
    known = batch.corrections[batch.votes.object, batch.votes.attribute]
    votes = batch.votes[known != UNASKED]
    return Tally.of(votes.worker, known[known != UNASKED], votes.answer)
