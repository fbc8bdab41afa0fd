"""Changing what a campaign offers on its marketplace."""

from typing import Any

from django.db import transaction

from cocoattr.catalog.models import Campaign
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import edits


@transaction.atomic
def change(campaign: Campaign, user: Any = None, **terms: Any) -> None:
    """Change any of `Recruitment.EDITABLE`. Places already open keep their terms."""
    recruitment = Recruitment.of(campaign)
    edits.save(campaign, recruitment, edits.assign(recruitment, Recruitment.EDITABLE, terms), user)
