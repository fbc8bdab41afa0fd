"""What every endpoint under a campaign shares."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet
from rest_framework_dataclasses.serializers import DataclassSerializer

from cocoattr.catalog.models import Campaign
from cocoattr.jobs.models import Job
from cocoattr.pipeline import access

LARGEST_ID = 2**63 - 1
a_file = extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})


class CampaignViewSet(GenericViewSet):
    """Members read, owners also write, and others get a 404.

    `queryset` is narrowed to the campaign's rows.
    """

    campaign: Campaign
    lookup_value_converter = "int"
    # For endpoints that change nothing but the caller's own rows.
    viewers_write = False
    # For what a viewer may not even read, such as a worker's link.
    owners_only = False

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        changes = request.method not in SAFE_METHODS and not self.viewers_write
        self.campaign, _ = access.open_campaign(
            request.user, kwargs["campaign_id"], as_owner=changes or self.owners_only
        )

    def get_queryset(self) -> Any:
        rows = super().get_queryset()
        # The schema is drawn up with no campaign at hand.
        return rows.filter(campaign=self.campaign) if hasattr(self, "campaign") else rows.none()

    def read(self, serializer: Any, **options: Any) -> Any:
        """The checked body of the request, or its query string if it is a GET."""
        sent = self.request.query_params if self.request.method == "GET" else self.request.data
        return checked(serializer(data=sent, context=self.get_serializer_context(), **options))


def checked(serializer: Any) -> Any:
    serializer.is_valid(raise_exception=True)
    # A misspelt budget must not leave a campaign without one.
    unknown = serializer.initial_data.keys() - serializer.fields.keys()
    if unknown and isinstance(serializer, serializers.ModelSerializer):
        raise ValidationError({name: ["There is no such field."] for name in sorted(unknown)})
    for name, value in serializer.validated_data.items():
        # "nan" passes every test of range.
        if isinstance(value, float) and math.isnan(value):
            raise ValidationError({name: ["A number is required."]})
    return serializer.validated_data


def takes(body: Any, gives: Any, status: int = 200) -> Callable[[Any], Any]:
    """Describe an endpoint in the schema: its body's serializer and its reply's, or None."""
    return extend_schema(request=body, responses={status: gives}, filters=False)


@cache
def shape(dataclass: type) -> Any:
    """The serializer of one of the pipeline's dataclasses."""
    meta = type("Meta", (), {"dataclass": dataclass})
    return type(f"{dataclass.__name__}Serializer", (DataclassSerializer,), {"Meta": meta})


def shown(figures: Any) -> Response:
    return Response(shape(figures.__class__)(figures).data)


def id_field(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=LARGEST_ID, **options)


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = ["id", "title", "state", "progress", "note", "result", "error", "created"]


def accepted(job: Job) -> Response:
    """The reply to a request that goes on in the background."""
    return Response(JobSerializer(job).data, status=202)
