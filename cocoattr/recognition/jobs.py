"""Background work: training, and the upkeep of comparisons."""

from typing import Any

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.jobs.models import Job
from cocoattr.recognition import comparisons, training


@queue.duty(every=30)
def withdraw_retired(campaign: Campaign) -> None:
    comparisons.withdraw_retired(campaign)


@queue.duty(every=30)
def repost_dropped(campaign: Campaign) -> None:
    comparisons.repost_dropped(campaign)


@queue.job(long=True)
def train(campaign: Campaign, **options: Any) -> dict[str, Any]:
    report = training.train(campaign, **options, progress=queue.progress)
    return {key: report[key] for key in ("method", "mean_ap", "mean_chance")}


def start_training(
    campaign: Campaign,
    *,
    method: str = "head",
    feature_kind: str | None = None,
    unasked: str | None = None,
    epochs: int = training.EPOCHS,
    compare: bool = False,
) -> Job:
    """Queue `training.train`, or return the run that is already under way."""
    kind = training.check(campaign, method, feature_kind, epochs).kind
    return queue.enqueue(
        train,
        campaign,
        title="Train classifiers",
        method=method,
        feature_kind=kind,
        unasked=unasked,
        epochs=epochs,
        compare=compare,
    )


def latest_training(campaign: Campaign) -> Job | None:
    return campaign.jobs.filter(name=queue.name_of(train)).first()
