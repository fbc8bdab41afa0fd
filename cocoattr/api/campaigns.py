"""Campaigns: making them, their settings, their overview and log, and starting and stopping."""

from typing import Any

from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from cocoattr.api.base import CampaignViewSet, checked, shape, shown, takes
from cocoattr.api.paging import NewestFirst
from cocoattr.catalog.models import Campaign, Event
from cocoattr.marketplaces import launching, recruiting
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import access, lifecycle, outlook, overview, removal, terms
from economic.models import Policy

AS_REVIEWED = "From the review. The launch is refused if it has changed since."


class CampaignSerializer(serializers.ModelSerializer):
    class Meta:
        model = Campaign
        fields = ["id", "created", "started", "state", "stage", "simulated", *lifecycle.SETTINGS]


class PolicySerializer(serializers.ModelSerializer):
    class Meta:
        model = Policy
        fields = Policy.EDITABLE


class RecruitmentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Recruitment
        read_only_fields = ["phase", "note", "problem", "where", "real_money"]
        fields = [*read_only_fields, *Recruitment.EDITABLE]


class LaunchSerializer(serializers.Serializer):
    real_money = serializers.BooleanField(
        default=False, help_text="Must equal `real_money` in the review."
    )
    budget = serializers.DecimalField(12, 2, required=False, allow_null=True, help_text=AS_REVIEWED)
    currency = serializers.CharField(required=False, help_text=AS_REVIEWED)
    discover = serializers.BooleanField(
        default=None, allow_null=True, help_text="By default, only if there is no vocabulary."
    )


class EventSerializer(serializers.ModelSerializer):
    user = serializers.CharField(allow_null=True, read_only=True)

    class Meta:
        model = Event
        fields = ["id", "created", "user", "text"]


class Campaigns(mixins.ListModelMixin, mixins.CreateModelMixin, GenericViewSet):
    """The campaigns that you belong to."""

    queryset = Campaign.objects.none()
    serializer_class = CampaignSerializer
    pagination_class = NewestFirst
    filterset_fields = ["name", "state", "stage", "marketplace", "simulated"]

    def get_queryset(self) -> Any:
        return access.campaigns_of(self.request.user)

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Make a campaign that you own."""
        access.require_creator(request.user)
        return super().create(request, *args, **kwargs)

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = lifecycle.create(owner=self.request.user, **checked(serializer))


class OneCampaign(CampaignViewSet):
    serializer_class = CampaignSerializer
    lookup_url_kwarg = "campaign_id"

    def retrieve(self, request: Request, **_: Any) -> Response:
        """A campaign's state and settings."""
        self.campaign.refresh_from_db()
        return Response(CampaignSerializer(self.campaign).data)

    def partial_update(self, request: Request, **_: Any) -> Response:
        """Change settings."""
        wanted = self.read(CampaignSerializer, instance=self.campaign, partial=True)
        lifecycle.configure(self.campaign, request.user, **wanted)
        return self.retrieve(request)

    def destroy(self, request: Request, **_: Any) -> Response:
        """Delete a campaign that has not started."""
        removal.delete_draft(self.campaign)
        return Response(status=204)

    @takes(None, shape(overview.Overview))
    @action(detail=True)
    def overview(self, request: Request, **_: Any) -> Response:
        """Progress, spend, projections, estimated recall, savings, and what needs you."""
        return shown(overview.of(self.campaign))

    @action(detail=True, serializer_class=PolicySerializer)
    def policy(self, request: Request, **_: Any) -> Response:
        """The planner's settings, with what to do if the budget falls short of the target."""
        return Response(PolicySerializer(Policy.of(self.campaign)).data)

    @policy.mapping.patch
    def change_policy(self, request: Request, **_: Any) -> Response:
        outlook.configure(self.campaign, request.user, **self.read(PolicySerializer, partial=True))
        return self.policy(request)

    @action(detail=True, serializer_class=RecruitmentSerializer)
    def recruitment(self, request: Request, **_: Any) -> Response:
        """What is offered on the marketplace, and whether it is recruiting."""
        return Response(RecruitmentSerializer(Recruitment.of(self.campaign)).data)

    @recruitment.mapping.patch
    def change_recruitment(self, request: Request, **_: Any) -> Response:
        terms.change(self.campaign, request.user, **self.read(RecruitmentSerializer, partial=True))
        return self.recruitment(request)

    @takes(None, shape(launching.Review))
    @action(detail=True, owners_only=True)
    def launch(self, request: Request, **_: Any) -> Response:
        """What a launch would do, whether the money is real, and what stands in its way."""
        return shown(lifecycle.review_launch(self.campaign))

    @takes(LaunchSerializer, CampaignSerializer)
    @launch.mapping.post
    def confirm_launch(self, request: Request, **_: Any) -> Response:
        """Confirm the marketplace and start. A paid campaign opens with a pilot."""
        lifecycle.launch(self.campaign, request.user, **self.read(LaunchSerializer))
        return self.retrieve(request)

    @takes(None, CampaignSerializer)
    @action(["post"], detail=True)
    def pause(self, request: Request, **_: Any) -> Response:
        """Hand out no more pages."""
        lifecycle.pause(self.campaign, request.user)
        return self.retrieve(request)

    @takes(None, CampaignSerializer)
    @action(["post"], detail=True)
    def resume(self, request: Request, **_: Any) -> Response:
        """Carry on after a pause."""
        lifecycle.start(self.campaign, request.user)
        return self.retrieve(request)

    @takes(None, CampaignSerializer)
    @action(["post"], detail=True, url_path="finish-discovery")
    def finish_discovery(self, request: Request, **_: Any) -> Response:
        """Go on to the seed with the words accepted so far."""
        lifecycle.finish_discovery(self.campaign, request.user)
        return self.retrieve(request)

    @takes(None, RecruitmentSerializer)
    @action(["post"], detail=True, url_path="recruitment/stop")
    def stop_recruiting(self, request: Request, **_: Any) -> Response:
        """Let nobody new in. Those at work finish and are paid."""
        recruiting.stop(self.campaign, request.user)
        return self.recruitment(request)

    @takes(None, RecruitmentSerializer)
    @action(["post"], detail=True, url_path="recruitment/resume")
    def resume_recruiting(self, request: Request, **_: Any) -> Response:
        """Carry on after the pilot, or after a stop."""
        recruiting.resume(self.campaign, request.user)
        return self.recruitment(request)


class Events(mixins.ListModelMixin, CampaignViewSet):
    """The campaign's log, newest first."""

    queryset = Event.objects.select_related("user")
    serializer_class = EventSerializer
    pagination_class = NewestFirst
