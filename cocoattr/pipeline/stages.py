"""The hand-over between stages."""

from cocoattr.catalog.models import Campaign
from economic.models import Policy
from exhaustive import planning as exhaustive

Stage = Campaign.Stage


def advance(campaign: Campaign) -> None:
    """Post what the campaign needs next, and record the stage that it is in.

    Past discovery the stage is worked out afresh each time, so a finished campaign reopens by
    itself when objects or attributes are added, or a worker is discarded.
    """
    stage = _stage(campaign)
    if stage != campaign.stage and Campaign.objects.filter(
        pk=campaign.pk, stage=campaign.stage
    ).update(stage=stage):
        campaign.stage = stage
        campaign.log("Finished" if stage == Stage.DONE else f"Entered the {stage} stage")


def _stage(campaign: Campaign) -> str:
    if campaign.stage == Stage.DISCOVERY:
        from discovery import planning as discovery

        discovery.advance(campaign)
        return Stage.DISCOVERY
    imported = Policy.of(campaign).seed == Policy.Seed.IMPORTED
    if not imported and not exhaustive.advance(campaign):
        return Stage.EXHAUSTIVE
    if campaign.strategy == Campaign.Strategy.EXHAUSTIVE:
        return Stage.DONE
    from economic import planning as economic

    return Stage.DONE if economic.advance(campaign) else Stage.ECONOMIC
