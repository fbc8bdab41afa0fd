"""What the campaign will cost."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, JobSerializer, accepted, shape, shown, takes
from cocoattr.pipeline import changes, forecast, outlook, snapshots


class TargetSerializer(serializers.Serializer):
    recall = serializers.FloatField(min_value=0.3, max_value=0.99)


class MoreObjectsSerializer(serializers.Serializer):
    count = serializers.IntegerField(min_value=1, max_value=10**8)


class Forecasts(CampaignViewSet):
    @takes(None, shape(forecast.Forecast))
    @action(detail=False)
    def strategies(self, request: Request, **_: Any) -> Response:
        """Cost, hours and recall of each strategy: simulated on the seed, or else arithmetic."""
        return shown(snapshots.PROSPECTS.read_current(self.campaign).forecast)

    @takes(None, JobSerializer, 202)
    @strategies.mapping.post
    def simulate(self, request: Request, **_: Any) -> Response:
        """Simulate the strategies on the campaign's own seed."""
        return accepted(forecast.start(self.campaign))

    @takes(None, shape(outlook.Outlook))
    @action(detail=False)
    def outlook(self, request: Request, **_: Any) -> Response:
        """What is still to buy, and the choices if the budget is too small for the target."""
        return shown(snapshots.PROSPECTS.read_current(self.campaign).outlook)

    @extend_schema(parameters=[TargetSerializer], responses=shape(changes.Quote))
    @action(detail=False)
    def target(self, request: Request, **_: Any) -> Response:
        """The price of another target recall."""
        return shown(changes.quote_target(self.campaign, self.read(TargetSerializer)["recall"]))

    @extend_schema(parameters=[MoreObjectsSerializer], responses=shape(changes.Quote))
    @action(detail=False)
    def objects(self, request: Request, **_: Any) -> Response:
        """The price of importing more objects."""
        return shown(
            changes.quote_objects(self.campaign, self.read(MoreObjectsSerializer)["count"])
        )
