"""Throwing away a campaign that was set up by mistake."""

import secrets

from django.db import transaction
from django.db.models import QuerySet

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.jobs.models import UNFINISHED, Job
from cocoattr.pipeline import transfers


@transaction.atomic
def delete_draft(campaign: Campaign) -> None:
    """It is out of sight and its name is free at once. A job deletes its rows and files."""
    draft = _locked_draft(campaign)
    draft.name = f"{draft.name[:70]} (deleted, {secrets.token_hex(4)})"
    draft.save(update_fields=["name"])
    queue.enqueue(purge, draft, title="Delete the campaign")


def under_way() -> QuerySet:
    """Ids of the campaigns that are being deleted. One whose job has failed is back in sight."""
    return Job.objects.filter(name=queue.name_of(purge), state__in=UNFINISHED).values("campaign")


@queue.job(long=True)
def purge(campaign: Campaign) -> None:
    with transaction.atomic():
        # A launch that was already on its way may have got in first.
        draft = _locked_draft(campaign)
        # Before the commit, which takes this job's row with it.
        transfers.forget_files(campaign)
        draft.delete()


def _locked_draft(campaign: Campaign) -> Campaign:
    locked = Campaign.objects.select_for_update().get(pk=campaign.pk)
    if locked.started or locked.batches.exists():
        raise UserError("This campaign holds people's work and pay, so it is kept. Pause it.")
    return locked
