"""Imports and exports as background jobs, for the dashboard and the API.

Uploads and finished exports lie in the default storage, which web and workers must share.
"""

import secrets
import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

from django.contrib.auth import get_user_model
from django.core.files.base import File
from django.core.files.storage import default_storage
from django.utils import timezone
from django.utils.text import slugify

from cocoattr.base import json_files
from cocoattr.base.errors import UserError
from cocoattr.catalog import coco_import, photos, vocabulary
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import label_import
from cocoattr.jobs import queue
from cocoattr.jobs.models import UNFINISHED, Job
from cocoattr.pipeline import exports
from discovery import mining

# Each kind of upload, and the options that it takes.
IMPORTS = {
    "coco": ("images", "categories", "min_size", "split"),
    "labels": ("stand_alone",),
    "vocabulary": (),
    "corpus": (),
}
EXPORTS_KEPT = 10


def start_import(
    campaign: Campaign, kind: str, upload: File, user: Any = None, **options: Any
) -> Job:
    """Keep the upload and queue its import. Options that are empty take their defaults."""
    if kind not in IMPORTS:
        raise UserError(f"Choose what the file holds: {', '.join(IMPORTS)}.")
    if (upload.size or 0) > json_files.MAX_BYTES:
        raise UserError(f"The limit for a file is {json_files.MAX_BYTES // 2**20:,} MB.")
    options = {key: options[key] for key in IMPORTS[kind] if options.get(key) not in (None, "")}
    if any("\0" in value for value in options.values() if isinstance(value, str)):
        raise UserError("An option has a NUL character in it. Type it again.")
    if "images" in options:
        options["images"] = str(photos.photo_folder(options["images"]))
    name = "".join(filter(str.isprintable, Path(upload.name or "").name))[-200:] or "upload"
    _sweep(campaign)
    try:
        stored = default_storage.save(f"{_folder(campaign)}/{secrets.token_hex(16)}", upload)
    except OSError as error:
        raise UserError(f"The upload cannot be stored: {error.strerror}.") from None
    arguments = {"kind": kind, "name": name, "user": user and user.pk, "options": options}
    return queue.enqueue(
        run_import, campaign, key=stored, title=f"Import {name}", stored=stored, **arguments
    )


@queue.job(long=True)
def run_import(
    campaign: Campaign, kind: str, stored: str, name: str, user: int | None, options: dict[str, Any]
) -> dict[str, Any]:
    """Every import may be repeated. The upload stays until `_sweep` sees that the job is over."""
    path = default_storage.path(stored)
    if kind == "vocabulary":
        author = get_user_model().objects.filter(pk=user or 0).first()
        result: dict[str, Any] = vocabulary.import_vocabulary(
            campaign, path, name=name, user=author
        )
    else:
        read: Any = {
            "coco": coco_import.import_coco,
            "labels": label_import.import_labels,
            "corpus": mining.mine,
        }[kind]
        result = read(campaign, path, name=name, progress=queue.progress, **options)
    queue.wake(campaign)
    return result


def start_attach(campaign: Campaign, folder: str, source: str = "") -> Job:
    found = str(photos.photo_folder(folder))
    if source and not source.isprintable():
        raise UserError("That is not the name of one of the campaign's sources.")
    key = secrets.token_hex(8)
    return queue.enqueue(
        run_attach, campaign, key=key, title="Attach photos", folder=found, source=source
    )


@queue.job(long=True)
def run_attach(campaign: Campaign, folder: str, source: str) -> dict[str, Any]:
    result = photos.attach_photos(campaign, folder, source, queue.progress)
    queue.wake(campaign)
    return result


def start_export(campaign: Campaign, format: str, user: Any = None) -> Job:
    """Queue an export, unless one in this format is under way."""
    title = f"Export: {exports.format_named(format).title}"
    _sweep(campaign)
    stored = f"{_folder(campaign)}/{secrets.token_hex(16)}"
    job = queue.enqueue(run_export, campaign, key=format, title=title, format=format, stored=stored)
    if job.arguments["stored"] == stored:
        campaign.log(f"Asked for an export in the format {format}.", user)
    return job


@queue.job(long=True)
def run_export(campaign: Campaign, format: str, stored: str) -> dict[str, Any]:
    result = exports.export(campaign, format, default_storage.path(stored), queue.progress)
    size = default_storage.size(stored)
    return {**result, "file": _name(campaign, format), "card": True, "bytes": size}


def is_export(job: Job) -> bool:
    return job.name == queue.name_of(run_export)


def open_export(job: Job, card: bool = False) -> tuple[BinaryIO, str]:
    """A finished export or its card, and the name to download it under."""
    if not is_export(job) or job.state != Job.State.DONE:
        raise UserError("This job has no finished export to download.")
    path = default_storage.path(job.arguments["stored"])
    name = _name(job.campaign, job.arguments["format"])
    if card:
        path, name = str(exports.card_path(path)), str(exports.card_path(name))
    try:
        return Path(path).open("rb"), name
    except FileNotFoundError:
        raise UserError("This export is no longer kept. Export again.") from None


def forget_files(campaign: Campaign) -> None:
    """Delete a campaign's uploads and exports."""
    shutil.rmtree(default_storage.path(_folder(campaign)), ignore_errors=True)


def _folder(campaign: Campaign) -> str:
    return f"transfers/{campaign.pk}"


def _name(campaign: Campaign, format: str) -> str:
    return f"{slugify(campaign.name) or 'campaign'}-{format}{exports.FORMATS[format].suffix}"


def _sweep(campaign: Campaign) -> None:
    """Delete finished imports' uploads, older exports, and whatever a crash left a day ago."""
    jobs = campaign.jobs.filter(name__in=[queue.name_of(run_import), queue.name_of(run_export)])
    keep: set[str] = set()
    over: set[str] = set()
    exports_seen = 0
    for job in jobs.order_by("-id"):
        finished_export = is_export(job) and job.state == Job.State.DONE
        exports_seen += finished_export
        needed = job.state in UNFINISHED or (finished_export and exports_seen <= EXPORTS_KEPT)
        (keep if needed else over).add(Path(job.arguments["stored"]).name)
    yesterday = (timezone.now() - timedelta(days=1)).timestamp()
    for path in Path(default_storage.path(_folder(campaign))).glob("*"):
        token = path.name.partition(".")[0]
        with suppress(FileNotFoundError):
            if token not in keep and (token in over or path.stat().st_mtime < yesterday):
                path.unlink()
