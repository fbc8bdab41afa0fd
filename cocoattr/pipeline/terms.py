"""Changing what a campaign offers on its marketplace."""

from typing import Any

from django.db import transaction

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.marketplaces.models import Recruitment


@transaction.atomic
def change(campaign: Campaign, user: Any = None, **terms: Any) -> None:
    """`terms` are checked values of `Recruitment.EDITABLE`. Places already open keep theirs."""
    if terms:
        Recruitment.objects.filter(pk=Recruitment.of(campaign).pk).update(**terms)
        campaign.log("Set " + ", ".join(f"{name} to {new}" for name, new in terms.items()), user)
        queue.wake(campaign)
