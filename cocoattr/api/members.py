"""The researchers who belong to a campaign."""

from typing import Any

from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, takes
from cocoattr.catalog.models import Membership
from cocoattr.pipeline import accounts


class MemberSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="user", read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "name", "role"]


class NewMemberSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=150)
    role = serializers.ChoiceField(Membership.Role.choices)
    new_account = serializers.BooleanField(default=False)


class AddedMemberSerializer(MemberSerializer):
    link = serializers.CharField(
        read_only=True, help_text="Signs a new account in once. Empty for an old one."
    )

    class Meta(MemberSerializer.Meta):
        fields = [*MemberSerializer.Meta.fields, "link"]


class Members(mixins.ListModelMixin, CampaignViewSet):
    queryset = Membership.objects.select_related("user")
    serializer_class = MemberSerializer
    filterset_fields = ["role"]

    @takes(NewMemberSerializer, AddedMemberSerializer, 201)
    def create(self, request: Request, **_: Any) -> Response:
        """Add a colleague as an owner or a viewer."""
        wanted = self.read(NewMemberSerializer)
        member, link = accounts.add_member(self.campaign, user=request.user, **wanted)
        return Response({**MemberSerializer(member).data, "link": link}, status=201)

    def partial_update(self, request: Request, **_: Any) -> Response:
        member = self.get_object()
        role = self.read(MemberSerializer, partial=True).get("role", member.role)
        accounts.set_role(member, role, request.user)
        return Response(MemberSerializer(member).data)

    def destroy(self, request: Request, **_: Any) -> Response:
        accounts.set_role(self.get_object(), None, request.user)
        return Response(status=204)
