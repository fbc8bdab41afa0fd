"""The pages for imports, categories and exports."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import FileResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from cocoattr.catalog import categories as catalog_categories
from cocoattr.catalog import vocabulary
from cocoattr.catalog.models import Campaign
from cocoattr.dashboard import paging
from cocoattr.dashboard.pages import (
    Request,
    back,
    campaign_view,
    chosen,
    cleaned,
    errors_on,
    go,
    page,
)
from cocoattr.jobs import queue
from cocoattr.pipeline import exports as formats
from cocoattr.pipeline import server_folders, snapshots, transfers


class Upload(forms.Form):
    file = forms.FileField()


class CocoUpload(Upload):
    images = forms.CharField(label="Photo folder on the server", required=False)
    categories = forms.CharField(
        initial="all", help_text="“all”, “paper” for the paper's 29, or names with commas between."
    )
    min_size = forms.IntegerField(
        label="Smallest object",
        initial=32,
        min_value=0,
        max_value=100_000,
        help_text="In pixels. 32 skips objects whose area is 32 × 32 or less.",
    )


class LabelsUpload(Upload):
    stand_alone = forms.BooleanField(
        label="Keep its rows apart from the campaign's objects, whatever their ids", required=False
    )


class PhotoFolder(forms.Form):
    images = forms.CharField(label="Photo folder on the server")
    source: Any = forms.ChoiceField(label="Photos of", required=False)


IMPORTS = {
    "coco": CocoUpload,
    "photos": PhotoFolder,
    "vocabulary": Upload,
    "corpus": Upload,
    "labels": LabelsUpload,
}


@campaign_view
def imports(request: Request, campaign: Campaign) -> HttpResponseBase:
    shown: dict[str, Any] = {kind: form(auto_id=f"{kind}_%s") for kind, form in IMPORTS.items()}
    if request.method == "POST":
        form, kind = chosen(request, IMPORTS), request.POST["do"]
        shown[kind] = form(request.POST, request.FILES, auto_id=f"{kind}_%s")
    names = campaign.sources.values_list("name", flat=True).distinct()
    shown["photos"].fields["source"].choices = [("", "Every file"), *((n, n) for n in names)]
    if request.method == "POST" and shown[kind].is_valid():
        with errors_on(shown[kind]):
            _start(request, campaign, kind, **shown[kind].cleaned_data)
            return go(campaign, "imports")
    exporting = queue.name_of(transfers.run_export)
    return page(
        request,
        "imports.html",
        "Import",
        forms=shown,
        jobs=campaign.jobs.filter(name__startswith=transfers.__name__).exclude(name=exporting)[:6],
        activity=snapshots.ACTIVITY.read(campaign),
        attributes=campaign.attributes.filter(retired=False).count(),
        thousand_more=campaign.started and snapshots.PROSPECTS.read_current(campaign).thousand_more,
        shared=server_folders.shared(),
    )


def _start(request: Request, campaign: Campaign, kind: str, **options: Any) -> None:
    folder = server_folders.allowed(request.user, options.pop("images", ""))
    if kind == "photos":
        transfers.start_attach(campaign, folder, **options)
    else:
        upload = options.pop("file")
        transfers.start_import(campaign, kind, upload, request.user, images=folder, **options)


@campaign_view
@require_POST
def starter(request: Request, campaign: Campaign) -> HttpResponseBase:
    added = vocabulary.import_vocabulary(campaign, user=request.user)["added"]
    messages.success(request, f"Added {added} attributes from the starter vocabulary.")
    return back(request)


@campaign_view
def categories(request: Request, campaign: Campaign) -> HttpResponseBase:
    rows = paging.in_order(request, campaign.categories.order_by("name"))
    if request.method == "POST":
        form = forms.Form(request.POST)
        for each in rows.items:
            if (name := f"category{each.pk}") in request.POST:
                form.fields[name] = forms.CharField(label=each.name, required=False)
        groups = {str(form[name].label): group for name, group in cleaned(form).items()}
        changed = catalog_categories.set_supercategories(campaign, groups, request.user)
        messages.success(request, f"Saved. Categories changed: {changed}.")
        return back(request)
    counts = snapshots.ACTIVITY.read(campaign).by_category
    listed = [(each, counts.get(each.pk)) for each in rows.items]
    return page(request, "categories.html", "Categories", rows=rows, categories=listed)


@campaign_view
def exports(request: Request, campaign: Campaign) -> HttpResponseBase:
    if request.method == "POST":
        transfers.start_export(campaign, request.POST.get("do", ""), request.user)
        return go(campaign, "exports")
    jobs = campaign.jobs.filter(name=queue.name_of(transfers.run_export))[: transfers.EXPORTS_KEPT]
    return page(request, "exports.html", "Export", formats=formats.FORMATS, jobs=jobs)


@campaign_view
def download(request: Request, campaign: Campaign, job_id: int, card: bool) -> HttpResponseBase:
    file, name = transfers.open_export(get_object_or_404(campaign.jobs, pk=job_id), card)
    return FileResponse(file, as_attachment=True, filename=name)
