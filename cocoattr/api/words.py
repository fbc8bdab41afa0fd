"""Candidate words, and decisions about many at a time."""

from typing import Any

from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, id_field, takes
from discovery import curation
from discovery.models import Candidate


class WordSerializer(serializers.ModelSerializer):
    class Meta:
        model = Candidate
        fields = ["id", "word", "group", "mined", "suggested", "type", "state", "attribute"]


class WordsSerializer(serializers.Serializer):
    ids = serializers.ListField(child=id_field())


class TypedWordsSerializer(WordsSerializer):
    type = serializers.CharField(default="", allow_blank=True)


class MergedWordsSerializer(TypedWordsSerializer):
    into = serializers.CharField(default="", help_text="By default, the most used word.")


class Words(mixins.ListModelMixin, CampaignViewSet):
    """Words from workers and corpora. Spellings and inflections share a `group`."""

    queryset = Candidate.objects.all()
    serializer_class = WordSerializer
    filterset_fields = ["state", "word", "group"]

    @takes(TypedWordsSerializer, None, 204)
    @action(["post"], detail=False)
    def accept(self, request: Request, **_: Any) -> Response:
        """Make an attribute of each group among these words."""
        return self._decide(curation.accept, TypedWordsSerializer)

    @takes(MergedWordsSerializer, None, 204)
    @action(["post"], detail=False)
    def merge(self, request: Request, **_: Any) -> Response:
        """Make one attribute of all these words."""
        return self._decide(curation.merge, MergedWordsSerializer)

    @takes(TypedWordsSerializer, None, 204)
    @action(["post"], detail=False, url_path="type")
    def set_type(self, request: Request, **_: Any) -> Response:
        """Give these words a type."""
        return self._decide(curation.set_type, TypedWordsSerializer)

    @takes(WordsSerializer, None, 204)
    @action(["post"], detail=False)
    def reject(self, request: Request, **_: Any) -> Response:
        """Reject these words."""
        return self._decide(curation.reject, WordsSerializer)

    @takes(WordsSerializer, None, 204)
    @action(["post"], detail=False)
    def reopen(self, request: Request, **_: Any) -> Response:
        """Take back the decision about these words."""
        return self._decide(curation.reopen, WordsSerializer)

    def _decide(self, decide: Any, body: Any) -> Response:
        decide(self.campaign, user=self.request.user, **self.read(body))
        return Response(status=204)
