"""The hand-over between stages."""

import uuid

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits
from cocoattr.jobs import queue
from cocoattr.pipeline import seeding
from discovery import planning as discovery
from economic import planning as economic
from economic.models import KIND

Stage = Campaign.Stage


def advance(campaign: Campaign) -> None:
    """Post what the campaign needs next, and record the stage that it is in.

    Past discovery the stage is worked out afresh each time, so a finished campaign reopens by
    itself when objects or attributes are added, its target is raised, or a worker is discarded.
    """
    stage = _stage(campaign)
    if stage != campaign.stage and Campaign.objects.filter(
        pk=campaign.pk, stage=campaign.stage
    ).update(stage=stage):
        campaign.stage = stage
        campaign.log("Finished" if stage == Stage.DONE else f"Entered the {stage} stage")


def catch_up(campaign: Campaign) -> None:
    """While paused nothing is posted, but answers that have come in still become labels."""
    planned = campaign.strategy != Campaign.Strategy.EXHAUSTIVE
    if planned and campaign.stage in (Stage.ECONOMIC, Stage.DONE):
        economic.relabel(campaign)


def replan_pages(campaign: Campaign) -> None:
    """Have the next tick withdraw the economic pages that wait: a round has many thousands."""
    queue.enqueue(withdraw_pages, campaign, key=uuid.uuid4().hex)


@queue.job(long=False)
def withdraw_pages(campaign: Campaign) -> None:
    hits.withdraw(campaign, KIND)
    queue.wake(campaign)


def _stage(campaign: Campaign) -> str:
    if campaign.stage == Stage.DISCOVERY:
        discovery.advance(campaign)
        return Stage.DISCOVERY
    only_grids = campaign.strategy == Campaign.Strategy.EXHAUSTIVE
    if only_grids and hits.waiting(campaign, KIND).exists():
        hits.withdraw(campaign, KIND)
    if not seeding.advance(campaign):
        return Stage.EXHAUSTIVE
    return Stage.DONE if only_grids or economic.advance(campaign) else Stage.ECONOMIC
