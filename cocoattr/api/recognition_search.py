"""The caller's own searches, and their own meaning of each attribute."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, id_field, takes
from cocoattr.catalog.models import Attribute, Object
from cocoattr.recognition import searches, teaching
from cocoattr.recognition.models import Search, Wish


def _attribute_ids() -> serializers.ListField:
    return serializers.ListField(child=id_field(), default=list, max_length=searches.MAX_WISHES)


class SearchQuerySerializer(serializers.Serializer):
    having = _attribute_ids()
    lacking = _attribute_ids()


class SearchViewSerializer(serializers.Serializer):
    model = serializers.ChoiceField(["personal", "generic"], default="personal")
    count = serializers.IntegerField(min_value=1, max_value=500, default=searches.RESULTS)


class SearchFeedbackSerializer(serializers.Serializer):
    attribute = id_field()
    sign = serializers.ChoiceField([1, -1], help_text="1 for more, -1 for less")
    than = id_field(help_text="An object's id")


class RetractionSerializer(serializers.Serializer):
    wish = id_field()


class FoundSerializer(serializers.ModelSerializer):
    category = serializers.CharField(source="category.name")

    class Meta:
        model = Object
        fields = ["id", "annotation_id", "category"]


class WishSerializer(serializers.ModelSerializer):
    class Meta:
        model = Wish
        fields = ["id", "attribute", "sign", "than"]


class SearchSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    wishes = WishSerializer(many=True)
    results = FoundSerializer(many=True)


class PersonalLabelSerializer(serializers.Serializer):
    first = id_field()
    second = id_field(allow_null=True, default=None)
    sign = serializers.ChoiceField(
        [1, 0, -1], help_text="1: has it, or first has more. -1: the opposite. 0: equal."
    )


class MeaningSerializer(serializers.Serializer):
    given = serializers.IntegerField()
    inferred = serializers.IntegerField()
    generic = FoundSerializer(many=True, help_text="From least to most")
    personal = FoundSerializer(many=True, help_text="From least to most")
    next_object = FoundSerializer(many=True, help_text="The most telling object to label, if any")
    next_pair = FoundSerializer(many=True, help_text="The most telling pair to compare, if any")


class Searches(CampaignViewSet):
    viewers_write = True
    queryset = Search.objects.all()

    @takes(SearchQuerySerializer, SearchSerializer, 201)
    def create(self, request: Request, **_: Any) -> Response:
        """Search for objects with some attributes and without others."""
        query = self.read(SearchQuerySerializer)
        having, lacking = (list(map(self._attribute, query[key])) for key in ("having", "lacking"))
        return self._reply(searches.start(self.campaign, request.user, having, lacking), status=201)

    @extend_schema(parameters=[SearchViewSerializer], responses=SearchSerializer)
    def retrieve(self, request: Request, pk: int, **_: Any) -> Response:
        """The best matches, under the caller's own meanings or the crowd's."""
        search, view = self._search(pk), self.read(SearchViewSerializer)
        return self._reply(search, personal=view["model"] == "personal", count=view["count"])

    @takes(SearchFeedbackSerializer, SearchSerializer)
    @action(detail=True, methods=["post"])
    def narrow(self, request: Request, pk: int, **_: Any) -> Response:
        """Say that the target has more or less of an attribute than some object."""
        search, said = self._search(pk), self.read(SearchFeedbackSerializer)
        searches.narrow(search, self._attribute(said["attribute"]), said["sign"], said["than"])
        return self._reply(search)

    @takes(RetractionSerializer, SearchSerializer)
    @action(detail=True, methods=["post"])
    def retract(self, request: Request, pk: int, **_: Any) -> Response:
        """Take back a wish, and what was inferred from it."""
        searches.retract(search := self._search(pk), self.read(RetractionSerializer)["wish"])
        return self._reply(search)

    def _search(self, pk: int) -> Search:
        return get_object_or_404(self.get_queryset(), pk=pk, user=self.request.user)

    def _attribute(self, pk: int) -> Attribute:
        return get_object_or_404(self.campaign.attributes, pk=pk, retired=False)

    def _reply(self, search: Search, status: int = 200, **view: Any) -> Response:
        results = searches.results(search, **view)
        reply = {"id": search.pk, "wishes": search.wishes.all(), "results": results}
        return Response(SearchSerializer(reply).data, status=status)


class Meanings(CampaignViewSet):
    viewers_write = True
    queryset = Attribute.objects.filter(retired=False)
    lookup_url_kwarg = "attribute_id"
    filter_backends = []

    @takes(None, MeaningSerializer)
    def retrieve(self, request: Request, **_: Any) -> Response:
        """An attribute's spectrum under both models, and what to ask the caller next."""
        attribute, user = self.get_object(), request.user
        reply = {
            **teaching.taught(user, self.campaign, attribute),
            "generic": searches.spectrum(attribute),
            "personal": searches.spectrum(attribute, user),
            "next_object": teaching.next_question(user, attribute),
            "next_pair": teaching.next_question(user, attribute, pair=True),
        }
        return Response(MeaningSerializer(reply).data)

    @takes(PersonalLabelSerializer, None, 204)
    @action(detail=True, methods=["post"])
    def teach(self, request: Request, **_: Any) -> Response:
        """Label an object, or compare two. It changes only the caller's own results."""
        teaching.teach(request.user, self.get_object(), **self.read(PersonalLabelSerializer))
        return Response(status=204)

    @takes(None, None, 204)
    @action(detail=False, methods=["post"])
    def forget(self, request: Request, **_: Any) -> Response:
        """Delete the caller's labels and searches in this campaign."""
        teaching.forget(request.user, self.campaign)
        return Response(status=204)
