"""What every endpoint under a campaign shares."""

from collections.abc import Callable
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from cocoattr.catalog.models import Campaign
from cocoattr.jobs.models import Job

LARGEST_ID = 2**63 - 1


class CampaignViewSet(GenericViewSet):
    """Members read, owners also write, and others get a 404.

    `queryset` is narrowed to the campaign's rows.
    """

    campaign: Campaign
    lookup_value_converter = "int"

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        campaigns = Campaign.objects.filter(pk=kwargs["campaign_id"])
        self.campaign = get_object_or_404(campaigns.visible_to(request.user))
        if request.method not in SAFE_METHODS and not campaigns.owned_by(request.user).exists():
            raise PermissionDenied("Only an owner of the campaign can do this.")

    def get_queryset(self) -> Any:
        rows = super().get_queryset()
        # The schema is drawn up with no campaign at hand.
        return rows.filter(campaign=self.campaign) if hasattr(self, "campaign") else rows.none()

    def read(self, serializer: Any, **options: Any) -> Any:
        """The checked body of the request, or its query string if it is a GET."""
        sent = self.request.query_params if self.request.method == "GET" else self.request.data
        checked = serializer(data=sent, context=self.get_serializer_context(), **options)
        checked.is_valid(raise_exception=True)
        return checked.validated_data


def takes(body: Any, gives: Any, status: int = 200) -> Callable[[Any], Any]:
    """Describe an endpoint in the schema: its body's serializer and its reply's, or None."""
    return extend_schema(request=body, responses={status: gives}, filters=False)


def id_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=LARGEST_ID, **options)


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = ["id", "title", "state", "progress", "note", "result", "error", "created"]


def accepted(job: Job) -> Response:
    """The reply to a request that goes on in the background."""
    return Response(JobSerializer(job).data, status=202)
