"""Training classifiers, buying comparisons, and describing photos."""

from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.algorithms.classifiers import UNASKED_POLICIES
from cocoattr.api.base import CampaignViewSet, JobSerializer, accepted, id_field, takes
from cocoattr.recognition import comparisons, descriptions, jobs, training
from cocoattr.recognition.models import FeatureSet, Recogniser


class TrainingSerializer(serializers.Serializer):
    method = serializers.ChoiceField(Recogniser.Method.values, default="head")
    features = serializers.ChoiceField(
        FeatureSet.Kind.values, source="feature_kind", required=False
    )
    unasked = serializers.ChoiceField(UNASKED_POLICIES, required=False)
    epochs = serializers.IntegerField(min_value=1, max_value=training.MAX_EPOCHS, required=False)
    compare = serializers.BooleanField(default=False)


class RecogniserSerializer(serializers.ModelSerializer):
    class Meta:
        model = Recogniser
        fields = ["method", "created", "report"]


class PairsWantedSerializer(serializers.Serializer):
    attribute = id_field()
    pairs = serializers.IntegerField(
        min_value=1, max_value=comparisons.MAX_PAIRS, default=comparisons.PAIRS
    )


class PairsPostedSerializer(serializers.Serializer):
    pairs = serializers.IntegerField()
    assignments = serializers.IntegerField()


class PairPagesSerializer(serializers.Serializer):
    answered = serializers.IntegerField()
    waiting = serializers.IntegerField()


class PhotoToDescribeSerializer(serializers.Serializer):
    photo = serializers.FileField()
    box = serializers.CharField(default="", max_length=100, help_text="x,y,width,height in pixels")
    category = serializers.CharField(default="", max_length=200)


class PredictionSerializer(serializers.Serializer):
    name = serializers.CharField()
    score = serializers.FloatField()


class DescriptionSerializer(serializers.Serializer):
    description = serializers.CharField()
    category = serializers.CharField()
    attributes = PredictionSerializer(many=True)


class Classifiers(CampaignViewSet):
    @takes(TrainingSerializer, JobSerializer, 202)
    def create(self, request: Request, **_: Any) -> Response:
        """Train in the background. The present classifiers serve until it is done."""
        return accepted(jobs.start_training(self.campaign, **self.read(TrainingSerializer)))

    @takes(None, RecogniserSerializer)
    @action(detail=False)
    def current(self, request: Request, **_: Any) -> Response:
        """The classifiers in use, with average precision per attribute."""
        return Response(RecogniserSerializer(training.current(self.campaign)).data)


class Comparisons(CampaignViewSet):
    @takes(PairsWantedSerializer, PairsPostedSerializer, 201)
    def create(self, request: Request, **_: Any) -> Response:
        """Ask the crowd which of two objects has more of an attribute, within the budget."""
        wanted = self.read(PairsWantedSerializer)
        attribute = get_object_or_404(self.campaign.attributes, pk=wanted["attribute"])
        return Response(comparisons.request(attribute, wanted["pairs"], request.user), status=201)

    @takes(None, PairPagesSerializer)
    @action(detail=False)
    def status(self, request: Request, **_: Any) -> Response:
        """Pages of comparisons answered and waiting."""
        return Response(comparisons.status(self.campaign))

    @takes(None, None, 204)
    @action(detail=False, methods=["post"])
    def withdraw(self, request: Request, **_: Any) -> Response:
        """Hand out no more of the pages that are waiting."""
        comparisons.withdraw(self.campaign, request.user)
        return Response(status=204)


class Descriptions(CampaignViewSet):
    viewers_write = True
    parser_classes = [MultiPartParser]

    @takes(PhotoToDescribeSerializer, DescriptionSerializer)
    def create(self, request: Request, **_: Any) -> Response:
        """Predict the attributes of an object in a new photo. Nothing is kept."""
        sent = self.read(PhotoToDescribeSerializer)
        return Response(descriptions.describe_upload(self.campaign, **sent))
