"""Finding workers whom a researcher should look at. A flag punishes nobody."""

import math
from dataclasses import dataclass
from statistics import mean, stdev

import numpy as np
from django.db.models import F, Sum

from cocoattr.algorithms.votes import UNASKED, Array
from cocoattr.algorithms.workers import Tally
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sheets
from cocoattr.crowd.models import Worker
from exhaustive.models import SeedState


@dataclass(frozen=True)
class Record:
    """One worker's answers as counts[reference, answer], against gold and against any yardstick."""

    gold: Array
    yardstick: Array

    @property
    def compared(self) -> int:
        return int(self.yardstick.sum())

    @property
    def disagreed(self) -> int:
        return int(self.yardstick[0, 1] + self.yardstick[1, 0])

    @property
    def rate(self) -> float:
        return self.disagreed / self.compared


def review(campaign: Campaign) -> None:
    """Compare everyone's seed votes with gold and trusted workers, and raise or clear flags."""
    state, _ = SeedState.objects.get_or_create(campaign=campaign)
    everyone = list(campaign.workers.exclude(standing=Worker.Standing.DISCARDED))
    trusted = [worker.pk for worker in everyone if worker.standing == Worker.Standing.TRUSTED]
    news = campaign.sheets.filter(seed=True).aggregate(news=Sum("news"))["news"]
    summary = repr(
        (news, trusted, campaign.flag_evidence, sum(w.gold_misses for w in everyone) // 10)
    )
    if summary == state.compared_as_of:
        return
    records = _records(campaign, everyone, trusted if len(trusted) >= 2 else [])
    rates = [records[pk].rate for pk in trusted if records[pk].compared >= campaign.flag_evidence]
    for worker in everyone:
        record, row = records[worker.pk], Worker.objects.filter(pk=worker.pk)
        if (worker.compared, worker.disagreed) != (record.compared, record.disagreed):
            row.update(compared=record.compared, disagreed=record.disagreed)
        if len(rates) >= 2 and record.compared >= campaign.flag_evidence:
            flag = _against_trusted(record, rates)
        else:
            flag = _against_gold(campaign, record)
        if flag != worker.flag:
            unreviewed = row.filter(
                standing=Worker.Standing.ACTIVE, slots__gte=F("reviewed_at") * 2
            )
            unreviewed.update(flag=flag)
    SeedState.objects.filter(pk=state.pk).update(compared_as_of=summary)


def _records(campaign: Campaign, everyone: list[Worker], trusted: list[int]) -> dict[int, Record]:
    gold = yardstick = Tally.none()
    among = campaign.sheets.filter(seed=True)
    if not trusted:
        among = among.filter(object__in=campaign.gold.values("object"))
    for batch in sheets.stream(campaign, among, 500):
        votes = batch.votes
        cells = votes.cells(batch.labels.shape[1])
        known = batch.corrections.ravel()[cells]
        # Each vote meets the majority of the trusted votes on its question, its own left out.
        leaning = np.where(np.isin(votes.worker, trusted), 2.0 * votes.answer - 1, 0)
        others = np.bincount(cells, leaning, batch.labels.size)[cells] - leaning
        reference = np.where(known != UNASKED, known, np.where(others, others > 0, UNASKED))
        gold += Tally.of(*(a[known != UNASKED] for a in (votes.worker, known, votes.answer)))
        yardstick += Tally.of(
            *(a[reference != UNASKED] for a in (votes.worker, reference, votes.answer))
        )
    return {
        worker.pk: Record(
            gold.lookup([worker.pk])[0]
            + [
                [worker.gold_correct_nos, worker.gold_false_alarms],
                [worker.gold_misses, worker.gold_hits],
            ],
            yardstick.lookup([worker.pk])[0],
        )
        for worker in everyone
    }


def _against_trusted(record: Record, rates: list[float]) -> str:
    """The paper's rule: more than one standard deviation above the trusted workers' mean.

    Two trusted workers measured against each other have the same rate, so the deviation is never
    taken to be less than twice the sampling error of the worker's own.
    """
    usual = mean(rates)
    chance = math.sqrt(max(usual * (1 - usual), 1 / record.compared) / record.compared)
    if record.rate <= usual + max(stdev(rates), 2 * chance):
        return ""
    return (
        f"Disagrees with gold or trusted workers on {record.rate:.0%} of {record.compared} "
        f"answers; trusted workers do on {usual:.0%}."
    )


def _against_gold(campaign: Campaign, record: Record) -> str:
    """Clearly under the quiz's marks: twice the misses it allows, or too many wrong ticks."""
    from scipy.stats import binom

    (_, false_alarms), (misses, found) = record.gold.astype(int).tolist()
    if record.gold.sum() < campaign.flag_evidence:
        return ""
    if binom.cdf(found, found + misses, max(2 * campaign.quiz_recall - 1, 0)) < 0.05:
        return f"Missed {misses} of {found + misses} attributes that gold says apply."
    if binom.cdf(found, found + false_alarms, campaign.quiz_precision) < 0.05:
        return f"{false_alarms} of {found + false_alarms} ticks on gold questions were wrong."
    return ""
