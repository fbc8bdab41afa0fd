"""Who may do what. The dashboard and the API both ask here."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404

from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import removal


def campaigns_of(user: Any) -> Any:
    return Campaign.objects.visible_to(user).exclude(pk__in=removal.under_way())


def open_campaign(user: Any, campaign_id: int, *, as_owner: bool) -> tuple[Campaign, bool]:
    """The campaign, and whether the user owns it. To an outsider it does not exist."""
    campaign = get_object_or_404(campaigns_of(user), pk=campaign_id)
    is_owner = Campaign.objects.owned_by(user).filter(pk=campaign_id).exists()
    if as_owner and not is_owner:
        raise PermissionDenied("Only an owner of the campaign can do this.")
    return campaign, is_owner


def may_create_campaigns(user: Any) -> bool:
    """A campaign can spend the installation's money, so being a viewer somewhere is not enough."""
    return user.has_perm("catalog.add_campaign") or Campaign.objects.owned_by(user).exists()


def require_creator(user: Any) -> None:
    if not may_create_campaigns(user):
        raise PermissionDenied("Only an owner of a campaign can create another.")
