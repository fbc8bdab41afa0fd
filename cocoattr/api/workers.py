"""Workers, decisions about them, and their reports."""

from typing import Any

import django_filters
from drf_spectacular.utils import extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, shape, takes
from cocoattr.api.paging import NewestFirst
from cocoattr.crowd import reports, workers
from cocoattr.crowd.models import Report, Worker
from cocoattr.marketplaces import team
from cocoattr.pipeline import disputes, lifecycle, worker_figures

FIGURES = shape(worker_figures.WorkerFigures)()


class WorkerSerializer(serializers.ModelSerializer):
    figures = serializers.SerializerMethodField()
    # Read once for a whole page of rows.
    by_id: Any = None

    class Meta:
        model = Worker
        fields = [
            *("id", "name", "marketplace", "external_id", "pseudonym", "joined", "last_seen"),
            *("qualification", "standing", "flag", "revoked", "pages", "slots", "figures"),
        ]

    @extend_schema_field(type(FIGURES))
    def get_figures(self, worker: Worker) -> Any:
        if self.by_id is None:
            page: Any = self.parent.instance if self.parent else [worker]
            self.by_id = worker_figures.of(worker.campaign, page)
        return FIGURES.to_representation(self.by_id[worker.pk])


class InvitationSerializer(serializers.Serializer):
    name = serializers.CharField()


class LinkSerializer(serializers.Serializer):
    link = serializers.CharField(help_text="Empty if revoked, or if they are not on the team.")


class InvitedSerializer(LinkSerializer):
    id = serializers.IntegerField()


class WorkerFilter(django_filters.FilterSet):
    flagged = django_filters.BooleanFilter(
        method=lambda rows, _, wanted: rows.exclude(flag="") if wanted else rows.filter(flag="")
    )
    search = django_filters.CharFilter(method=lambda rows, _, t: worker_figures.named(rows, t))

    class Meta:
        model = Worker
        fields = ["standing", "qualification", "revoked"]


class Workers(mixins.ListModelMixin, mixins.RetrieveModelMixin, CampaignViewSet):
    """Workers, with accuracy on gold, agreement, pace and earnings."""

    queryset = Worker.objects.all()
    serializer_class = WorkerSerializer
    filterset_class = WorkerFilter

    @takes(InvitationSerializer, InvitedSerializer, 201)
    def create(self, request: Request, **_: Any) -> Response:
        """Invite a team member. The reply has their personal link."""
        worker = team.invite(self.campaign, self.read(InvitationSerializer)["name"], request.user)
        return Response({"id": worker.pk, "link": team.link(worker)}, status=201)

    @takes(None, LinkSerializer)
    @action(["post"], detail=False, url_path="decide-myself")
    def decide_myself(self, request: Request, **_: Any) -> Response:
        """When the team lacks a person: get a worker's link to the undecided questions."""
        return Response({"link": lifecycle.decide_myself(self.campaign, request.user)})

    @takes(None, LinkSerializer)
    @action(detail=True, owners_only=True)
    def link(self, request: Request, **_: Any) -> Response:
        """A team member's personal link."""
        return Response({"link": worker_figures.link(self.get_object())})

    @takes(None, LinkSerializer)
    @link.mapping.post
    def renew(self, request: Request, **_: Any) -> Response:
        """Make a new link, which ends the earlier ones."""
        team.renew(self.get_object(), request.user)
        return self.link(request)

    @takes(None, None, 204)
    @link.mapping.delete
    def revoke(self, request: Request, **_: Any) -> Response:
        """End the worker's links. Their votes stay."""
        workers.revoke(self.get_object(), request.user)
        return Response(status=204)

    @takes(None, shape(disputes.Dispute)(many=True))
    @action(detail=True, pagination_class=None)
    def disputes(self, request: Request, **_: Any) -> Response:
        """Recent answers that gold or other people contradict, the clearest first."""
        return Response(shape(disputes.Dispute)(disputes.of(self.get_object()), many=True).data)

    @takes(None, WorkerSerializer)
    @action(["post"], detail=True)
    def trust(self, request: Request, **_: Any) -> Response:
        """Use this worker as a yardstick for others."""
        return self._decide(workers.trust)

    @takes(None, WorkerSerializer)
    @action(["post"], detail=True)
    def discard(self, request: Request, **_: Any) -> Response:
        """Set their votes aside and ask again. They are still paid."""
        return self._decide(workers.discard)

    @takes(None, WorkerSerializer)
    @action(["post"], detail=True)
    def restore(self, request: Request, **_: Any) -> Response:
        """Undo trusting, discarding or stopping, and clear any flag."""
        return self._decide(workers.restore)

    def _decide(self, decide: Any) -> Response:
        decide(worker := self.get_object(), self.request.user)
        return Response(WorkerSerializer(worker).data)


class WorkerReportSerializer(serializers.ModelSerializer):
    class Meta:
        model = Report
        fields = ["id", "created", "worker", "kind", "object", "text", "resolved"]


class Reports(mixins.ListModelMixin, CampaignViewSet):
    """Workers' comments, and their reports of broken or upsetting images."""

    queryset = Report.objects.all()
    serializer_class = WorkerReportSerializer
    pagination_class = NewestFirst
    filterset_fields = ["kind", "resolved"]

    @takes(None, None, 204)
    @action(["post"], detail=True)
    def dismiss(self, request: Request, **_: Any) -> Response:
        """Mark it as read. A reported object goes back to workers."""
        reports.dismiss(self.get_object(), request.user)
        return Response(status=204)

    @takes(None, None, 204)
    @action(["post"], detail=True)
    def withdraw(self, request: Request, **_: Any) -> Response:
        """Never show the reported photo again."""
        reports.withdraw_image(self.get_object(), request.user)
        return Response(status=204)
