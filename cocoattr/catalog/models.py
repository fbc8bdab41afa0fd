"""What a campaign labels: images, their objects, and the vocabulary.

Images, objects and annotations have no foreign-key constraints in the database. PostgreSQL checks
those row by row, which takes longer than all the rest of a large import. Only imports write these
rows, each in one transaction that holds the campaign.
"""

from django.db import models

from cocoattr.catalog.campaigns import Campaign, Event, Membership

__all__ = [
    "Annotation",
    "Attribute",
    "Campaign",
    "Category",
    "Event",
    "Image",
    "Membership",
    "Object",
    "Source",
]

BOX_FIELDS = ("x", "y", "width", "height")


class Source(models.Model):
    """One imported file."""

    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="sources")
    name = models.CharField(max_length=255)
    split = models.CharField(max_length=50, blank=True)
    # Of the file's bytes: tools give different files the same name.
    checksum = models.CharField(max_length=64, blank=True, editable=False)
    # A COCO file's `info`, `licenses` and other top-level fields, as JSON.
    coco = models.TextField(default="{}", editable=False)

    def __str__(self) -> str:
        return self.name


class Category(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="categories")
    name = models.CharField(max_length=200)
    supercategory = models.CharField(max_length=200, blank=True)
    retired = models.BooleanField(default=False)
    # The JSON record of the first COCO file that had it.
    coco = models.TextField(default="{}", editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["campaign", "name"], name="one_category")]

    def __str__(self) -> str:
        return self.name


class Image(models.Model):
    class Status(models.TextChoices):
        WAITING = "waiting"
        OK = "ok"
        MISSING = "missing"
        CORRUPT = "corrupt"
        WITHDRAWN = "withdrawn"

    campaign = models.ForeignKey(
        Campaign, models.CASCADE, related_name="images", db_index=False, db_constraint=False
    )
    source = models.ForeignKey(Source, models.CASCADE, related_name="images", db_constraint=False)
    file_name = models.TextField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    # Why a missing or corrupt photo cannot be shown: a key of `photo_files.PROBLEMS`.
    problem = models.CharField(max_length=20, blank=True)
    # Where the photo was found, and a hash of its bytes.
    path = models.TextField(blank=True, editable=False)
    digest = models.CharField(max_length=32, blank=True, editable=False)
    licence = models.CharField(max_length=300, blank=True)
    # The file's JSON record, with the id that it has there.
    coco = models.TextField(default="{}", editable=False)

    class Meta:
        indexes = [models.Index(fields=["campaign", "status"])]

    def __str__(self) -> str:
        return self.file_name


class ObjectQuerySet(models.QuerySet["Object"]):
    def askable(self, campaign: Campaign) -> "ObjectQuerySet":
        """Objects that a worker may be shown. A simulated crowd needs no photo."""
        shown = models.Q(image__status=Image.Status.OK)
        if campaign.simulated:
            shown |= models.Q(image=None)
        return self.filter(shown, campaign=campaign, category__retired=False)


class Object(models.Model):
    campaign = models.ForeignKey(
        Campaign, models.CASCADE, related_name="instances", db_constraint=False
    )
    source = models.ForeignKey(
        Source, models.CASCADE, related_name="instances", db_constraint=False, db_index=False
    )
    image = models.ForeignKey(
        Image, models.CASCADE, null=True, related_name="instances", db_constraint=False
    )
    category = models.ForeignKey(
        Category, models.CASCADE, related_name="instances", db_constraint=False
    )
    annotation_id = models.CharField(max_length=100)
    # The box in the image's pixels. It is empty for an object without a photo.
    x = models.FloatField(default=0)
    y = models.FloatField(default=0)
    width = models.FloatField(default=0)
    height = models.FloatField(default=0)

    objects = ObjectQuerySet.as_manager()


class Annotation(models.Model):
    """An object's JSON record, mask included. It lies apart so that scans of objects stay small."""

    object = models.OneToOneField(Object, models.CASCADE, primary_key=True, db_constraint=False)
    coco = models.TextField()


class Attribute(models.Model):
    campaign = models.ForeignKey(Campaign, models.CASCADE, related_name="attributes")
    # The attribute's place in every packed array: 0, 1, 2… in a campaign, and never reused.
    column = models.PositiveSmallIntegerField(editable=False)
    name = models.CharField(max_length=100)
    type = models.CharField(max_length=50, blank=True)
    definition = models.TextField(blank=True, max_length=500)
    examples = models.ManyToManyField(Object, blank=True, related_name="+")
    retired = models.BooleanField(default=False)

    class Meta:
        ordering = ["column"]
        constraints = [models.UniqueConstraint(fields=["campaign", "column"], name="one_column")]

    def __str__(self) -> str:
        return self.name
