"""Who may do what. The dashboard and the API both ask here."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404

from cocoattr.catalog.models import Campaign


def open_campaign(user: Any, campaign_id: int, *, as_owner: bool) -> tuple[Campaign, bool]:
    """The campaign, and whether the user owns it. To an outsider it does not exist."""
    campaigns = Campaign.objects.filter(pk=campaign_id)
    campaign = get_object_or_404(campaigns.visible_to(user))
    is_owner = campaigns.owned_by(user).exists()
    if as_owner and not is_owner:
        raise PermissionDenied("Only an owner of the campaign can do this.")
    return campaign, is_owner


def may_create_campaigns(user: Any) -> bool:
    """A campaign can spend the installation's money, so being a viewer somewhere is not enough."""
    return user.has_perm("catalog.add_campaign") or Campaign.objects.owned_by(user).exists()


def require_creator(user: Any) -> None:
    if not may_create_campaigns(user):
        raise PermissionDenied("Only an owner of a campaign can create another.")
