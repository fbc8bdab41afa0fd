"""The budget, the ledger, payments, wages and payroll."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import (
    CampaignViewSet,
    JobSerializer,
    accepted,
    id_field,
    shape,
    shown,
    takes,
)
from cocoattr.api.paging import NewestFirst
from cocoattr.marketplaces import budget, earnings, pay, settling
from cocoattr.marketplaces.models import Batch, LedgerEntry, Payment, Visit
from cocoattr.pipeline import snapshots


def money_field(**options: Any) -> serializers.DecimalField:
    return serializers.DecimalField(None, 2, read_only=True, **options)


class PricedSerializer(serializers.ModelSerializer):
    amount = money_field()
    fee = money_field()

    class Meta:
        fields = ["id", "created", "amount", "fee", "currency"]


class EntrySerializer(PricedSerializer):
    class Meta:
        model = LedgerEntry
        fields = [*PricedSerializer.Meta.fields, "purpose", "worker", "batch", "real_money"]


class BatchSerializer(PricedSerializer):
    class Meta:
        model = Batch
        fields = [
            *PricedSerializer.Meta.fields,
            *("external_id", "minutes", "places", "taken", "working", "wanted", "problem"),
        ]


class PaymentSerializer(PricedSerializer):
    choices = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = Payment
        fields = [*PricedSerializer.Meta.fields, "worker", "purpose", "state", "note", "choices"]


class UnpaidSerializer(serializers.Serializer):
    worker = serializers.IntegerField(source="worker.pk")
    payment = serializers.IntegerField(source="payment.pk", allow_null=True)
    visit = serializers.IntegerField(source="visit.pk")
    amount = money_field()
    currency = serializers.CharField()
    why = serializers.CharField()
    choices = serializers.ListField(child=serializers.CharField())


class DecisionSerializer(serializers.Serializer):
    choice = serializers.ChoiceField(["pay", "refuse", "was_paid", "send_again"])
    reason = serializers.CharField(default="", help_text="Needed to refuse. The worker reads it.")


class VisitSerializer(serializers.Serializer):
    visit = id_field()


class WagesSerializer(serializers.Serializer):
    median_hourly = money_field(allow_null=True)
    shortfall = money_field()
    top_up_cost = money_field()


class PayrollPeriodSerializer(serializers.Serializer):
    since = serializers.DateField(required=False)
    until = serializers.DateField(required=False)


class PayrollSerializer(serializers.Serializer):
    name = serializers.CharField()
    pages = serializers.IntegerField()
    hours = serializers.FloatField()
    hourly_wage = money_field()
    amount = money_field()
    currency = serializers.CharField()


class Money(CampaignViewSet):
    filter_backends = ()
    pagination_class = None

    @takes(None, shape(budget.Position))
    @action(detail=False)
    def budget(self, request: Request, **_: Any) -> Response:
        """Spent, committed and available. Change the budget in the campaign's settings."""
        return shown(budget.position(self.campaign))

    @takes(None, shape(pay.Price)(many=True))
    @action(detail=False)
    def prices(self, request: Request, **_: Any) -> Response:
        """What a page of each kind takes and pays."""
        return Response(shape(pay.Price)(pay.prices(self.campaign), many=True).data)

    @takes(None, shape(pay.Measured))
    @action(detail=False)
    def measured(self, request: Request, **_: Any) -> Response:
        """What recent paid visits cost, all in: the pilot's result."""
        return shown(pay.measured(self.campaign))

    @takes(None, WagesSerializer)
    @action(detail=False)
    def wages(self, request: Request, **_: Any) -> Response:
        """What workers earned per hour, and what a top-up to the target wage would cost."""
        return Response(WagesSerializer(snapshots.ACTIVITY.read(self.campaign)).data)

    @takes(None, JobSerializer, 202)
    @action(["post"], detail=False, url_path="top-up")
    def top_up(self, request: Request, **_: Any) -> Response:
        """Bring everyone to the target wage, once. The job's result has the bonuses' `amount`."""
        return accepted(earnings.start_top_up(self.campaign, request.user))

    @takes(None, UnpaidSerializer(many=True))
    @action(detail=False)
    def unpaid(self, request: Request, **_: Any) -> Response:
        """People who have worked and are not yet paid."""
        return Response(UnpaidSerializer(settling.unpaid(self.campaign), many=True).data)

    @takes(VisitSerializer, PaymentSerializer)
    @action(["post"], detail=False)
    def compensate(self, request: Request, **_: Any) -> Response:
        """Pay for work that never reached the marketplace."""
        return Response(PaymentSerializer(settling.compensate(self._visit(), request.user)).data)

    @takes(VisitSerializer, None, 204)
    @action(["post"], detail=False)
    def dismiss(self, request: Request, **_: Any) -> Response:
        """Stop listing a visit that the marketplace never knew."""
        settling.dismiss(self._visit(), request.user)
        return Response(status=204)

    def _visit(self) -> Visit:
        pk = self.read(VisitSerializer)["visit"]
        return get_object_or_404(Visit, batch__campaign=self.campaign, pk=pk)

    @extend_schema(parameters=[PayrollPeriodSerializer], responses=PayrollSerializer(many=True))
    @action(detail=False)
    def payroll(self, request: Request, **_: Any) -> Response:
        """Each team member's hours and pay, both days included."""
        rows = earnings.payroll_rows(self.campaign, **self.read(PayrollPeriodSerializer))
        named = [dict(zip(earnings.PAYROLL_HEADER, row, strict=True)) for row in rows]
        return Response(PayrollSerializer(named, many=True).data)


class Ledger(mixins.ListModelMixin, CampaignViewSet):
    """Money that the marketplace has confirmed it took, newest first."""

    queryset = LedgerEntry.objects.all()
    serializer_class = EntrySerializer
    pagination_class = NewestFirst
    filterset_fields = ["purpose"]


class Batches(mixins.ListModelMixin, CampaignViewSet):
    """The campaign's MTurk HITs or Prolific studies."""

    queryset = Batch.objects.all()
    serializer_class = BatchSerializer
    pagination_class = NewestFirst
    filterset_fields = ["wanted", "settled"]


class Payments(mixins.ListModelMixin, CampaignViewSet):
    queryset = Payment.objects.all()
    serializer_class = PaymentSerializer
    pagination_class = NewestFirst
    filterset_fields = ["state", "purpose"]

    @takes(DecisionSerializer, PaymentSerializer)
    @action(["post"], detail=True)
    def decide(self, request: Request, **_: Any) -> Response:
        """Carry out one of the payment's `choices`."""
        settling.decide(
            payment := self.get_object(), user=request.user, **self.read(DecisionSerializer)
        )
        return Response(PaymentSerializer(payment).data)
