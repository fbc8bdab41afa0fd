"""Objects with their labels and votes, their crops, and corrections."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, a_file, id_field, shape, shown, takes
from cocoattr.catalog import crops
from cocoattr.catalog.models import Object
from cocoattr.crowd import gold
from cocoattr.pipeline import label_browser


class LabelFilterSerializer(serializers.Serializer):
    attribute = id_field(required=False, help_text="Without it, objects list their yes labels.")
    category = id_field(required=False)
    least_confidence = serializers.FloatField(default=0, min_value=0, max_value=1)
    most_confidence = serializers.FloatField(default=1, min_value=0, max_value=1)
    after = id_field(default=0, help_text="`after` from the last reply.")
    limit = serializers.IntegerField(default=50, min_value=1, max_value=200)

    def get_fields(self) -> dict[str, Any]:
        # As an attribute of the class, this name would clash with the serializer's own `label`.
        label = serializers.ChoiceField(list(label_browser.LABELS.items()), default="yes")
        return {**super().get_fields(), "label": label}


class CropSerializer(serializers.Serializer):
    size = serializers.ChoiceField(crops.SIZES, default="tile")


class CorrectionSerializer(serializers.Serializer):
    attribute = id_field()
    answer = serializers.BooleanField(allow_null=True, help_text="Null takes a correction back.")


class Objects(CampaignViewSet):
    queryset = Object.objects.all()

    @extend_schema(
        operation_id="objects_search",
        parameters=[LabelFilterSerializer],
        responses=shape(label_browser.Matches),
    )
    def browse(self, request: Request, **_: Any) -> Response:
        """Find labels. A page may be short or empty: go on until `after` is null."""
        wanted = self.read(LabelFilterSerializer)
        for name, rows in (("attribute", "attributes"), ("category", "categories")):
            if name in wanted:
                wanted[name] = get_object_or_404(getattr(self.campaign, rows), pk=wanted[name])
        return shown(label_browser.search(self.campaign, **wanted))

    @takes(None, shape(label_browser.LabelledObject))
    def retrieve(self, request: Request, **_: Any) -> Response:
        """An object's label for every attribute."""
        return shown(label_browser.describe(self.campaign, [self.get_object().pk])[0])

    @a_file
    @extend_schema(parameters=[CropSerializer])
    @action(detail=True)
    def crop(self, request: Request, **_: Any) -> HttpResponse:
        """The object, outlined, as WebP."""
        try:
            data = crops.crop_bytes(self.get_object().pk, self.read(CropSerializer)["size"])
        except crops.PhotoUnavailable as error:
            raise Http404(str(error)) from error
        return HttpResponse(data, content_type=crops.CONTENT_TYPE)

    @takes(CorrectionSerializer, shape(label_browser.Label))
    @action(["post"], detail=True)
    def corrections(self, request: Request, **_: Any) -> Response:
        """Overrule a label. It becomes gold, and is logged."""
        instance, wanted = self.get_object(), self.read(CorrectionSerializer)
        attribute = get_object_or_404(self.campaign.attributes, pk=wanted["attribute"])
        gold.correct(instance, attribute, wanted["answer"], request.user)
        return shown(label_browser.describe(self.campaign, [instance.pk], [attribute])[0].labels[0])
