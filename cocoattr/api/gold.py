"""Gold grids."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, id_field, shape, takes
from cocoattr.crowd.models import Gold
from cocoattr.pipeline import gold_records
from exhaustive import gold_grids

GridRecordSerializer = shape(gold_records.GridRecord)


class WantedGridSerializer(serializers.Serializer):
    pool = serializers.ChoiceField(Gold.Pool.choices, required=False)
    turn = serializers.IntegerField(
        default=0, min_value=0, max_value=10_000, help_text="Raise it for another grid."
    )


class GridSerializer(serializers.Serializer):
    pool = serializers.ChoiceField(Gold.Pool.choices)
    objects = serializers.ListField(child=id_field(), min_length=1, max_length=50)
    attributes = serializers.ListField(child=id_field(), min_length=1, max_length=40)


class FilledGridSerializer(GridSerializer):
    answers = serializers.ListField(
        child=serializers.ListField(child=serializers.BooleanField(allow_null=True)),
        help_text="A row for each object, with an answer for each attribute. Null is unsure.",
    )


class GoldGrids(CampaignViewSet):
    pagination_class = None
    lookup_url_kwarg = "grid"

    @takes(None, GridRecordSerializer(many=True))
    def list(self, request: Request, **_: Any) -> Response:
        """The grids made so far."""
        return Response(GridRecordSerializer(gold_records.grids(self.campaign), many=True).data)

    @extend_schema(parameters=[WantedGridSerializer], responses=GridSerializer)
    @action(detail=False, owners_only=True)
    def proposal(self, request: Request, **_: Any) -> Response:
        """The next grid to fill in: for the quiz if there is none, else hidden."""
        grid = gold_grids.propose(self.campaign, **self.read(WantedGridSerializer))
        attributes = [attribute.pk for attribute in grid.attributes]
        return Response({"pool": grid.pool, "objects": grid.object_ids, "attributes": attributes})

    @takes(FilledGridSerializer, GridRecordSerializer, 201)
    def create(self, request: Request, **_: Any) -> Response:
        """Store a filled-in grid."""
        made = gold_records.add(self.campaign, user=request.user, **self.read(FilledGridSerializer))
        return Response(GridRecordSerializer(made).data, status=201)

    @takes(None, None, 204)
    def destroy(self, request: Request, grid: int, **_: Any) -> Response:
        """Delete a grid. The crowd's labels take its place."""
        gold_records.forget(self.campaign, grid, request.user)
        return Response(status=204)
