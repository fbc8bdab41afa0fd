"""Imports and exports, and the background jobs that do them."""

from typing import Any

from django.http import FileResponse
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from cocoattr.api.base import CampaignViewSet, JobSerializer, a_file, accepted, takes
from cocoattr.api.paging import NewestFirst
from cocoattr.api.parsing import StrictJSON
from cocoattr.catalog import vocabulary
from cocoattr.jobs import queue
from cocoattr.jobs.models import Job
from cocoattr.pipeline import exports, server_folders, transfers

FOLDER = "A folder on the server. Unless you are a superuser, it must be a shared one."


class ImportSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(list(transfers.IMPORTS))
    file = serializers.FileField()
    images = serializers.CharField(default="", help_text=FOLDER)
    categories = serializers.CharField(default="all", help_text="`all`, `paper` or `a,b`.")
    min_size = serializers.IntegerField(default=32, min_value=0, max_value=100_000)
    split = serializers.CharField(required=False)
    stand_alone = serializers.BooleanField(default=False)


class PhotosSerializer(serializers.Serializer):
    images = serializers.CharField(help_text=FOLDER)
    file_name = serializers.CharField(default="", help_text="Only this imported file's photos.")


class AddedSerializer(serializers.Serializer):
    added = serializers.IntegerField()
    attributes = serializers.IntegerField()


class ExportSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(exports.FORMATS))


class Imports(CampaignViewSet):
    parser_classes = [MultiPartParser]

    @takes(ImportSerializer, JobSerializer, 202)
    def create(self, request: Request, **_: Any) -> Response:
        """Upload a COCO file, a label table, a vocabulary, or a corpus to mine for words."""
        options = self.read(ImportSerializer)
        options["images"] = server_folders.allowed(request.user, options["images"])
        kind, upload = options.pop("kind"), options.pop("file")
        return accepted(
            transfers.start_import(self.campaign, kind, upload, request.user, **options)
        )

    @takes(PhotosSerializer, JobSerializer, 202)
    @action(["post"], detail=False, parser_classes=[StrictJSON])
    def photos(self, request: Request, **_: Any) -> Response:
        """Look for photos that are waiting, missing or have moved."""
        wanted = self.read(PhotosSerializer)
        folder = server_folders.allowed(request.user, wanted["images"])
        return accepted(transfers.start_attach(self.campaign, folder, wanted["file_name"]))

    @takes(None, AddedSerializer)
    @action(["post"], detail=False)
    def starter(self, request: Request, **_: Any) -> Response:
        """Add the starter vocabulary."""
        return Response(vocabulary.import_vocabulary(self.campaign, user=request.user))


class Jobs(mixins.ListModelMixin, mixins.RetrieveModelMixin, CampaignViewSet):
    """Background work. Ask until `state` is `done` or `failed`."""

    queryset = Job.objects.exclude(title="")
    serializer_class = JobSerializer
    pagination_class = NewestFirst
    filterset_fields = ["state"]


class Exports(Jobs):
    """Exports are jobs. Once one is done, its file and its dataset card can be downloaded."""

    queryset = Job.objects.filter(name=queue.name_of(transfers.run_export))

    @takes(ExportSerializer, JobSerializer, 202)
    def create(self, request: Request, **_: Any) -> Response:
        format = self.read(ExportSerializer)["format"]
        return accepted(transfers.start_export(self.campaign, format, request.user))

    @a_file
    @action(detail=True)
    def file(self, request: Request, **_: Any) -> FileResponse:
        return self._download(card=False)

    @a_file
    @action(detail=True)
    def card(self, request: Request, **_: Any) -> FileResponse:
        return self._download(card=True)

    def _download(self, card: bool) -> FileResponse:
        file, name = transfers.open_export(self.get_object(), card)
        return FileResponse(file, as_attachment=True, filename=name)
