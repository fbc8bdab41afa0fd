"""Throwing away a campaign that was set up by mistake."""

from django.db import transaction

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import transfers


def delete_draft(campaign: Campaign) -> None:
    with transaction.atomic():
        locked = Campaign.objects.select_for_update().get(pk=campaign.pk)
        if locked.started or locked.batches.exists():
            raise UserError("This campaign holds people's work and pay, so it is kept. Pause it.")
        locked.delete()
    transfers.forget_files(campaign)
