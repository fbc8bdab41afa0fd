"""How well, how fast and for how much each worker works."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q, QuerySet

from cocoattr.catalog.models import Campaign
from cocoattr.crowd.counting import GOLD_FIELDS
from cocoattr.crowd.models import Worker
from cocoattr.marketplaces import team
from cocoattr.pipeline import snapshots


@dataclass(frozen=True)
class WorkerFigures:
    gold_answers: int
    gold_accuracy: float | None
    # Most answers are no, so this is the one that shows a worker who ticks too little.
    gold_recall: float | None
    # With the majority of the other people who answered the same question.
    agreement: float | None
    seconds_per_page: float | None
    hours: float
    paid: Decimal | None
    owed: Decimal | None
    hourly: Decimal | None


def flagged(campaign: Campaign) -> QuerySet[Worker]:
    return campaign.workers.exclude(flag="")


def named(workers: QuerySet[Worker], text: str) -> QuerySet[Worker]:
    """Those whose name, marketplace id or pseudonym holds the text."""
    fields = ("name", "external_id", "pseudonym")
    return workers.filter(Q(*((f"{name}__icontains", text) for name in fields), _connector=Q.OR))


def link(worker: Worker) -> str:
    """A team member's working link, if they have one. Whoever sees it can work as them."""
    on_team = worker.marketplace == Campaign.Marketplace.TEAM
    return team.link(worker) if on_team and not worker.revoked else ""


def of(campaign: Campaign, workers: Iterable[Worker]) -> dict[int, WorkerFigures]:
    labels, pays = snapshots.LABELS.read(campaign), snapshots.ACTIVITY.read(campaign).pay
    found = {}
    for worker in workers:
        in_seed = labels.on_gold.get(worker.pk, [0] * 4)
        gold = [getattr(worker, name) + n for name, n in zip(GOLD_FIELDS, in_seed, strict=True)]
        correct_nos, _, misses, hits = gold
        met, matched = labels.agreement.get(worker.pk, (0, 0))
        pay = pays.get(worker.pk)
        found[worker.pk] = WorkerFigures(
            gold_answers=sum(gold),
            gold_accuracy=_ratio(correct_nos + hits, sum(gold)),
            gold_recall=_ratio(hits, hits + misses),
            agreement=_ratio(matched, met),
            seconds_per_page=_ratio(worker.seconds, worker.pages),
            hours=pay.hours if pay else worker.seconds / 3600,
            paid=pay.paid if pay else None,
            owed=pay.owed if pay else None,
            hourly=pay.hourly if pay else None,
        )
    return found


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
