"""What a whole campaign would cost under each strategy: by arithmetic, or tried on its own seed."""

import math
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
from django.db.models import Q

from cocoattr.algorithms import forecasting
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress, silent
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits
from cocoattr.jobs import queue
from cocoattr.jobs.models import Job
from cocoattr.pipeline import seeding
from cocoattr.pipeline.forecast_costs import Prices, Work
from economic import fits
from economic.models import Plan, Policy
from economic.rules import Rules, digest

EXHAUSTIVE, DISTANCE, LEARNED = "exhaustive", "distance", "learned"
LABELS = {EXHAUSTIVE: "Exhaustive", DISTANCE: "The paper's ELA", LEARNED: "Learned"}
FORMAT = 1
FEWEST_TO_SIMULATE = 100

# Until there is a seed: the paper's questions for its recall, and the share of their answers that
# the learned strategy needs on the SUN votes.
PAPER_QUESTIONS, PAPER_RECALL = 20, 0.8
LEARNED_SHARE = 0.45


@dataclass(frozen=True)
class Trial:
    """One strategy on the seed, as points of (slots per object, recall)."""

    points: list[tuple[float, float]]  # By rising cost.
    at_target: tuple[float, float]
    # The settings that `at_target` was run with.
    target: float
    questions: int | None


Trials = dict[str, Trial]


class TooLittleSeed(UserError):
    def __init__(self) -> None:
        super().__init__(
            f"A forecast from the seed needs {FEWEST_TO_SIMULATE} fully labelled objects. "
            "Try again when more of the seed is done."
        )


@dataclass(frozen=True)
class Row:
    """A whole campaign under one strategy, its seed included."""

    strategy: str
    label: str
    answers: int
    hours: float
    cost: Decimal
    # Of the objects outside the seed.
    recall: float | None
    curve: list[tuple[float, float]] = field(default_factory=list)  # Of (cost, recall).


@dataclass(frozen=True)
class Forecast:
    basis: str  # "arithmetic" or "seed".
    currency: str
    objects: int
    attributes: int
    seed_objects: int
    rows: list[Row]
    advice: str
    note: str


@dataclass(frozen=True)
class Scale:
    """The size of a campaign, and what is asked of it."""

    objects: int
    attributes: int
    seed: int
    target: float = PAPER_RECALL
    questions: int | None = None
    # Seed objects whose labels were imported, and cost nothing.
    free: int = 0


def effort(recall: float) -> float:
    """Slots needed for a recall, up to a factor: each slot finds a share of what is left."""
    return -math.log(1 - min(max(recall, 0.01), 0.995))


def assumed_slots(strategy: str, scale: Scale, votes: int) -> float:
    """Slots per object, for want of a seed to try the strategy on."""
    questions = PAPER_QUESTIONS * effort(scale.target) / effort(PAPER_RECALL)
    # Even asking in random order reaches the target with this many.
    questions = min(questions, math.ceil(scale.target * scale.attributes))
    if strategy == LEARNED:
        return LEARNED_SHARE * questions * min(votes, 3) if votes > 1 else 0.8 * questions
    return min(scale.questions or questions, scale.attributes) * votes


def per_object(
    strategy: str, scale: Scale, votes: int, trials: Trials | None
) -> tuple[float, float | None]:
    """Slots, and the recall if it was tried. Any of the fixed strategies is priced as Distance."""
    strategy = LEARNED if strategy == LEARNED else DISTANCE
    if not trials:
        return assumed_slots(strategy, scale, votes), None
    trial = trials[strategy]
    if (trial.target, trial.questions) == (scale.target, scale.questions):
        return trial.at_target[0], round(trial.at_target[1], 3)
    slots, recalls = np.transpose([(0.0, 0.0), *trial.points])
    if strategy == DISTANCE and scale.questions:
        asked = assumed_slots(strategy, scale, votes)
        return asked, round(float(np.interp(asked, slots, recalls)), 3)
    efforts = np.maximum.accumulate([effort(recall) for recall in recalls])
    beyond = max(effort(scale.target) / efforts[-1], 1)
    return float(np.interp(effort(scale.target), efforts, slots) * beyond), scale.target


def compare(
    scale: Scale, prices: Prices, trials: Trials | None = None, chosen: str = LEARNED
) -> Forecast:
    seed, rest = prices.grids(scale.seed - scale.free, scale.attributes), scale.objects - scale.seed

    def whole(slots: float) -> Work:
        return seed + prices.slot * (rest * slots)

    def row(strategy: str, work: Work, recall: float | None) -> Row:
        points = trials[strategy].points if trials and strategy in trials else []
        curve = [(round(whole(slots).cost, 2), round(found, 3)) for slots, found in points]
        answers = round(work.answers)
        return Row(strategy, LABELS[strategy], answers, work.hours, work.amount, recall, curve)

    rows = [row(EXHAUSTIVE, seed + prices.grids(rest, scale.attributes), 1.0)]
    for strategy in (DISTANCE, LEARNED):
        slots, recall = per_object(strategy, scale, prices.votes, trials)
        rows.append(row(strategy, whole(slots), recall))

    everything, mine = rows[0], rows[1 if chosen not in (LEARNED, EXHAUSTIVE) else 2]
    advice = ""
    if chosen != EXHAUSTIVE and rest > 0 and scale.attributes and everything.cost <= mine.cost:
        advice = (
            f"Choose the strategy “Exhaustive only”. With {scale.attributes} attributes, asking "
            f"everything in grids should cost {everything.cost:,} {prices.currency}, against "
            f"{mine.cost:,}, and it leaves nothing unasked."
        )
    note = (
        "Simulated on held-out objects of the campaign's seed, with votes like those it got."
        if trials
        else f"Plain arithmetic: the ELA at {PAPER_QUESTIONS} questions for {PAPER_RECALL:.0%} "
        "recall, as in the paper, and the learned strategy at the share of that which it needs on "
        "the SUN votes. Your data may differ."
    )
    basis = "seed" if trials else "arithmetic"
    sizes = scale.objects, scale.attributes, scale.seed
    return Forecast(basis, prices.currency, *sizes, rows, advice, note)


@dataclass(frozen=True)
class Counts:
    """What a forecast takes from reading every object. No setting changes it."""

    sizes: list[tuple[int, int]]
    seeded: int
    imported: int

    @classmethod
    def of(cls, campaign: Campaign) -> "Counts":
        census = seeding.Census.of(campaign)
        return cls(census.sizes, census.seeded, _imported_seed(campaign))


def scale_of(campaign: Campaign, counts: Counts | None = None) -> Scale:
    counts = counts or Counts.of(campaign)
    words = campaign.attributes.filter(retired=False).count()
    census = seeding.Census(campaign, counts.sizes, counts.seeded, words)
    seed = seeding.expected(census, Policy.of(campaign), Plan.of(campaign))
    if campaign.strategy == EXHAUSTIVE:
        # The other strategies are priced with the seed that they would have.
        other = Campaign.objects.get(pk=campaign.pk)
        other.strategy = DISTANCE
        seed = replace(census, campaign=other).seed_at(1)
    free = min(counts.imported, seed)
    aims = campaign.target_recall, campaign.questions
    return Scale(census.objects, census.attributes, seed, *aims, free)


def _imported_seed(campaign: Campaign) -> int:
    """Askable seed objects that have answers, though no HIT has asked about them."""
    unasked = Q(sheet__seed=True, sheet__why=b"")
    blank = Q(sheet__votes=b"", sheet__imported=b"")
    return hits.askable(campaign).filter(unasked).exclude(blank).count()


def latest(
    campaign: Campaign, prices: Prices | None = None, counts: Counts | None = None
) -> Forecast:
    """The stored simulation at today's prices and target, or arithmetic if there is none."""
    prices = prices or Prices.of(campaign)
    return compare(scale_of(campaign, counts), prices, stored_trials(campaign), campaign.strategy)


def stored_trials(campaign: Campaign) -> Trials | None:
    stored: Any = Plan.of(campaign).rehearsal
    if not stored or stored["for"] != _subject(campaign):
        return None
    return {strategy: Trial(**trial) for strategy, trial in stored["trials"].items()}


def _subject(campaign: Campaign) -> str:
    columns = campaign.attributes.filter(retired=False).values_list("column", flat=True)
    return digest(FORMAT, list(columns), campaign.votes_needed, campaign.hybrid)


def _labelled_seed(campaign: Campaign) -> Any:
    return campaign.sheets.filter(seed=True).exclude(labels=b"")


def can_simulate(campaign: Campaign) -> bool:
    enough = _labelled_seed(campaign).values("pk")[FEWEST_TO_SIMULATE - 1 : FEWEST_TO_SIMULATE]
    return bool(enough)


def simulate(campaign: Campaign, progress: Progress = silent) -> None:
    """Try the strategies on the campaign's seed, and store what they cost."""
    if not can_simulate(campaign):
        raise TooLittleSeed
    subject, rules = _subject(campaign), Rules.of(campaign)
    seed = fits.sample(campaign, _labelled_seed(campaign), fits.MOST_SEED, rules.columns)
    active = rules.settings.active(seed.attributes)
    whole = (seed.majority(campaign.votes_needed)[:, active] >= 0).mean(axis=1) >= 0.8
    if whole.sum() < FEWEST_TO_SIMULATE:
        raise TooLittleSeed
    progress(0.1, "Trying the strategies on the seed")
    scale = scale_of(campaign)
    # With nothing left to label, the figures are for as many objects again.
    objects = scale.objects - scale.seed or len(seed)
    curves = forecasting.forecast(seed.take(np.flatnonzero(whole)), rules.settings, objects)
    trials = {
        strategy: Trial(
            [(point.slots, point.recall) for point in curve.points],
            (curve.at_target.slots, curve.at_target.recall),
            scale.target,
            scale.questions,
        )
        for strategy, curve in curves.items()
    }
    stored = {"for": subject, "trials": {name: asdict(trial) for name, trial in trials.items()}}
    Plan.objects.filter(pk=Plan.of(campaign).pk).update(rehearsal=stored)


@queue.job(long=True)
def rehearse(campaign: Campaign) -> None:
    simulate(campaign, queue.progress)


def start(campaign: Campaign) -> Job:
    """Simulate in the background. `latest` has the result."""
    if not can_simulate(campaign):
        raise TooLittleSeed
    return queue.enqueue(rehearse, campaign, title="Forecast from the seed")
