"""Crops, for the members of their campaign."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from cocoattr.catalog import crops
from cocoattr.catalog.models import Campaign
from cocoattr.crowd.kinds import Picture
from cocoattr.dashboard.pages import Request, campaign_view


@campaign_view
def crop(request: Request, campaign: Campaign, object_id: int, size: str) -> HttpResponse:
    get_object_or_404(campaign.instances, pk=object_id)
    try:
        data = crops.crop_bytes(object_id, size)
    except crops.PhotoUnavailable as error:
        raise Http404(str(error)) from error
    headers = {"Cache-Control": "private, max-age=3600"}
    return HttpResponse(data, content_type=crops.CONTENT_TYPE, headers=headers)


def pictures_of(campaign: Campaign) -> Any:
    """The `picture` argument that a kind of HIT takes, with the researcher's addresses."""

    def picture(object_id: int, category: str = "") -> Picture:
        tile, large = (
            reverse("dashboard:crop", args=[campaign.pk, object_id, size])
            for size in ("tile", "large")
        )
        return Picture(object_id, tile, large, category)

    return picture
