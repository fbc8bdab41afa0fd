"""Categories and attributes, with their figures, and priced changes to them."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, id_field, shape, shown, takes
from cocoattr.catalog import categories, vocabulary
from cocoattr.catalog.models import Attribute, Category
from cocoattr.pipeline import attribute_examples, attribute_figures, changes

FIGURES = shape(attribute_figures.Summary)()


class CategorySerializer(serializers.ModelSerializer):
    class Meta:
        model = Category
        read_only_fields = ["id", "name", "retired"]
        fields = [*read_only_fields, "supercategory"]


class AttributeSerializer(serializers.ModelSerializer):
    figures = serializers.SerializerMethodField()
    # Read once for a whole page of rows.
    by_id: Any = None

    class Meta:
        model = Attribute
        read_only_fields = ["id", "retired", "examples", "figures"]
        fields = ["name", "type", "definition", *read_only_fields]

    @extend_schema_field(type(FIGURES))
    def get_figures(self, attribute: Attribute) -> Any:
        if self.by_id is None:
            self.by_id = attribute_figures.of(attribute.campaign)
        return FIGURES.to_representation(self.by_id[attribute.pk])


class ExamplesSerializer(serializers.Serializer):
    objects = serializers.ListField(child=id_field(), max_length=100)


class ChangeSerializer(serializers.Serializer):
    action = serializers.ChoiceField(list(changes.ACTIONS.items()))
    ids = serializers.ListField(
        child=id_field(), max_length=2000, default=list, help_text="Attributes, or categories."
    )
    name = serializers.CharField(required=False, allow_blank=True)
    type = serializers.CharField(required=False, allow_blank=True)
    definition = serializers.CharField(required=False, allow_blank=True)
    supercategory = serializers.CharField(required=False, allow_blank=True)
    ask_again = serializers.BooleanField(default=True)


class Categories(mixins.ListModelMixin, CampaignViewSet):
    queryset = Category.objects.defer("coco")
    serializer_class = CategorySerializer
    filterset_fields = ["name", "supercategory", "retired"]

    def partial_update(self, request: Request, **_: Any) -> Response:
        """Set a category's supercategory."""
        category = self.get_object()
        group = self.read(CategorySerializer).get("supercategory", category.supercategory)
        categories.set_supercategories(self.campaign, {category.name: group}, request.user)
        category.refresh_from_db()
        return Response(CategorySerializer(category).data)


class Attributes(mixins.ListModelMixin, mixins.RetrieveModelMixin, CampaignViewSet):
    """The vocabulary, with frequency, agreement and estimated recall."""

    queryset = Attribute.objects.prefetch_related("examples")
    serializer_class = AttributeSerializer
    filterset_fields = ["name", "type", "retired"]

    def partial_update(self, request: Request, **_: Any) -> Response:
        """Change the wording. The attribute keeps its labels."""
        attribute = self.get_object()
        wording = self.read(AttributeSerializer, partial=True)
        vocabulary.edit_attribute(attribute, request.user, **wording)
        return Response(AttributeSerializer(attribute).data)

    @takes(ExamplesSerializer, AttributeSerializer)
    @action(["put"], detail=True)
    def examples(self, request: Request, **_: Any) -> Response:
        """Choose the crops that workers see beside the definition."""
        attribute = self.get_object()
        attribute_examples.choose(attribute, self.read(ExamplesSerializer)["objects"], request.user)
        return Response(AttributeSerializer(attribute).data)

    @takes(None, shape(attribute_figures.Cooccurrence))
    @action(detail=False)
    def cooccurrence(self, request: Request, **_: Any) -> Response:
        """For each pair of the commonest attributes, the objects that have both."""
        return shown(attribute_figures.cooccurrence(self.campaign))


class Changes(CampaignViewSet):
    @takes(ChangeSerializer, shape(changes.Quote))
    @action(["post"], detail=False)
    def quote(self, request: Request, **_: Any) -> Response:
        """The price of a change. Nothing is changed."""
        return shown(changes.quote(self.campaign, self._change()))

    @takes(ChangeSerializer, shape(changes.Quote))
    def create(self, request: Request, **_: Any) -> Response:
        """Add, redefine, merge, retire or restore attributes or categories."""
        return shown(changes.apply(self.campaign, self._change(), request.user))

    def _change(self) -> changes.Change:
        return changes.Change(**self.read(ChangeSerializer))
