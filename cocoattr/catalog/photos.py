"""Checking a campaign's photos, and attaching them after the import."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Count

from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress, silent
from cocoattr.catalog import photo_files
from cocoattr.catalog.models import Campaign, Image
from cocoattr.catalog.photo_files import BadPhoto, Checked, folders_for

# A checked photo, or the name of its problem.
Outcome = Checked | str
_BATCH = 500
_FIELDS = ["status", "problem", "path", "digest", "width", "height"]


def photo_folder(folder: str | Path) -> Path:
    try:
        found = Path(folder).expanduser().resolve()
        if found.is_dir():
            str(found).encode()
            return found
    except UnicodeEncodeError:
        raise UserError(
            f"The path {folder!a} cannot be stored. Rename the folder, or use a UTF-8 locale."
        ) from None
    except (OSError, ValueError, RuntimeError):
        pass
    raise UserError(f"The image folder {folder} does not exist. Give the folder with the photos.")


def check_all(
    folders: Sequence[Path], wanted: Sequence[tuple[str, int, int]], progress: Progress
) -> list[Outcome]:
    """Check each (file name, width, height), in the first of `folders` that has it."""

    def check(photo: tuple[str, int, int]) -> Outcome:
        try:
            return photo_files.check_photo(folders, *photo)
        except BadPhoto as bad:
            return bad.problem

    outcomes: list[Outcome] = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        for chunk in bulk.chunks(wanted, _BATCH):
            progress(len(outcomes) / len(wanted), "Checking photos")
            outcomes += pool.map(check, chunk)
    return outcomes


def status_for(problem: str) -> str:
    absent = problem in (photo_files.MISSING, photo_files.OUTSIDE)
    return Image.Status.MISSING if absent else Image.Status.CORRUPT


def record(outcomes: Iterable[tuple[Image, Outcome]]) -> None:
    """Store what checks found. A photo that people may have labelled is never swapped for
    another, a working one is not lost to a wrong folder, and a withdrawn one stays withdrawn.
    """
    shown = Image.objects.exclude(status=Image.Status.WITHDRAWN)
    for image, outcome in outcomes:
        before = [getattr(image, name) for name in _FIELDS]
        if isinstance(outcome, Checked) and image.digest not in ("", outcome.digest):
            outcome = photo_files.CHANGED
        if isinstance(outcome, str):
            if image.status != Image.Status.OK or not Path(image.path).is_file():
                image.status, image.problem = status_for(outcome), outcome
        else:
            image.status, image.problem = Image.Status.OK, ""
            image.path, image.digest = outcome.path, outcome.digest
            image.width, image.height = outcome.width, outcome.height
        if before != [getattr(image, name) for name in _FIELDS]:
            shown.filter(pk=image.pk).update(**{name: getattr(image, name) for name in _FIELDS})


def attach_photos(
    campaign: Campaign, folder: str | Path, source: str = "", progress: Progress = silent
) -> dict[str, Any]:
    """Look in `folder` for each photo that is waiting, missing, corrupt or has moved."""
    root = photo_folder(folder)
    sources = campaign.sources.filter(name=source) if source else campaign.sources.all()
    if source and not sources:
        known = ", ".join(campaign.sources.values_list("name", flat=True))
        raise UserError(f'The campaign has no source "{source}". It has: {known}.')
    checked: list[tuple[Image, Outcome]] = []
    for each in sources:
        images = [
            image
            for image in each.images.exclude(status=Image.Status.WITHDRAWN).defer("coco")
            if image.status != Image.Status.OK or not Path(image.path).is_file()
        ]
        wanted = [(image.file_name, image.width, image.height) for image in images]
        checked += zip(
            images, check_all(folders_for(root, each.split), wanted, progress), strict=True
        )
    if not source:
        _refuse_shared_names(campaign, checked)
    for chunk in bulk.chunks(checked, _BATCH):
        with transaction.atomic():
            record(
                (image, outcome)
                for image, outcome in chunk
                if outcome != photo_files.MISSING or image.status != Image.Status.CORRUPT
            )
    attached = sum(isinstance(o, Checked) and image.digest == o.digest for image, o in checked)
    return {"attached": attached, **photo_report(campaign)}


def _refuse_shared_names(campaign: Campaign, checked: list[tuple[Image, Outcome]]) -> None:
    """Two sources may each have a 0001.jpg, and only the researcher knows whose this one is."""
    owners = dict(campaign.images.filter(status=Image.Status.OK).values_list("path", "source_id"))
    for image, outcome in checked:
        if isinstance(outcome, str) or image.digest:
            continue
        if owners.setdefault(outcome.path, image.source_id) != image.source_id:
            raise UserError(
                f"More than one imported file names a photo {image.file_name}. Say which source "
                f'this folder belongs to, such as "{image.source.name}".'
            )


def photo_report(campaign: Campaign, limit: int = 20) -> dict[str, Any]:
    """The campaign's photos counted by status, and the first few that cannot be shown."""
    counts = campaign.images.values_list("status").annotate(Count("id")).order_by()
    bad = campaign.images.filter(status__in=[Image.Status.MISSING, Image.Status.CORRUPT])
    return {
        "photos": dict(counts),
        "photo_problems": [
            {"file": name, "problem": problem, "message": photo_files.PROBLEMS.get(problem, "")}
            for name, problem in bad.order_by("id").values_list("file_name", "problem")[:limit]
        ],
    }


def describe_photos(report: Any) -> list[str]:
    counts = ", ".join(f"{count:,} {status}" for status, count in report["photos"].items())
    lines = [f"Photos in the campaign: {counts or 'none'}."]
    lines += [f"  {bad['file']!r} {bad['message']}" for bad in report["photo_problems"]]
    if set(report["photos"]) - {Image.Status.OK, Image.Status.WITHDRAWN}:
        lines.append("Workers see no object until its photo is found: run attach_photos.")
    return lines
