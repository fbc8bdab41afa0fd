"""Features, trained models, and what searchers have taught. None of it is ever a crowd's label."""

from django.conf import settings
from django.db import models

from cocoattr.catalog.models import Attribute, Campaign, Object


class FeatureSet(models.Model):
    """One way of turning a campaign's objects into vectors."""

    class Kind(models.TextChoices):
        BACKBONE = "backbone"
        SIMPLE = "simple"
        IMPORTED = "imported"

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="feature_sets")
    kind = models.CharField(max_length=8, choices=Kind)
    # The backbone, the version of the simple features, or the imported file.
    name = models.CharField(max_length=300)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["campaign", "kind", "name"],
                condition=~models.Q(kind="imported"),
                name="one_feature_set",
            )
        ]

    def __str__(self) -> str:
        return self.name


class FeatureBlock(models.Model):
    """Some objects' vectors. Where blocks repeat an object, the latest counts."""

    feature_set = models.ForeignKey(FeatureSet, models.CASCADE, related_name="blocks")
    # Packed arrays: the objects' ids, and a stamp of the photo that each vector was made from.
    index = models.BinaryField()
    vectors = models.BinaryField()


class Recogniser(models.Model):
    """A campaign's classifiers. Training again replaces them."""

    class Method(models.TextChoices):
        HEAD = "head", "Multi-label head on frozen features"
        SVM = "svm", "One linear SVM per attribute"
        FINETUNE = "finetune", "Fine-tuned backbone"

    campaign = models.OneToOneField(Campaign, models.CASCADE, related_name="recogniser")
    feature_set = models.ForeignKey(FeatureSet, models.CASCADE, related_name="recognisers")
    method = models.CharField(max_length=8, choices=Method)
    created = models.DateTimeField(auto_now_add=True)
    report = models.JSONField()
    arrays = models.BinaryField()
    # The fine-tuned backbone, as safetensors.
    network = models.BinaryField(default=b"")


class Meaning(models.Model):
    """The crowd's sense of one attribute and how its members differ: a packed `CrowdPrior`."""

    recogniser = models.ForeignKey(Recogniser, models.CASCADE, related_name="meanings")
    attribute = models.ForeignKey(Attribute, models.CASCADE, related_name="meanings")
    # A ranker, learned from comparisons. Without one, the classifier's scores do the ranking.
    relative = models.BooleanField()
    arrays = models.BinaryField()


class Search(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="searches")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="searches")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]


class Wish(models.Model):
    """What a search's target is like: it has or lacks an attribute, or has more or less of it."""

    search = models.ForeignKey(Search, models.CASCADE, related_name="wishes")
    attribute = models.ForeignKey(Attribute, models.CASCADE, related_name="+")
    sign = models.SmallIntegerField()
    than = models.ForeignKey(Object, models.CASCADE, null=True, related_name="+")

    class Meta:
        ordering = ["id"]


class PersonalLabel(models.Model):
    """One user's `Judgements` entry, given outright or inferred from a search."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    attribute = models.ForeignKey(Attribute, models.CASCADE, related_name="personal_labels")
    first = models.ForeignKey(Object, models.CASCADE, related_name="+")
    second = models.ForeignKey(Object, models.CASCADE, null=True, related_name="+")
    sign = models.SmallIntegerField()
    weight = models.FloatField(default=1)
    inferred_from = models.ForeignKey(Search, models.CASCADE, null=True, related_name="labels")
