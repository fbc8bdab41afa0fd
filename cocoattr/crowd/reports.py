"""What a researcher does about a worker's report."""

from typing import Any

from django.db import transaction

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Image
from cocoattr.crowd.models import Report
from cocoattr.jobs import queue


@transaction.atomic
def dismiss(report: Report, user: Any = None) -> None:
    """Mark it as read. A reported object goes back to workers."""
    same = {"object": report.object_id} if report.object_id else {"pk": report.pk}
    Report.objects.filter(**same).update(resolved=True)
    if report.object:
        report.campaign.log(f"Kept reported object {report.object.annotation_id}", user)
        queue.wake(report.campaign)


@transaction.atomic
def withdraw_image(report: Report, user: Any = None) -> None:
    """Never show the reported photo again. Labels that its objects already have are kept."""
    image = report.object.image if report.object else None
    if image is None:
        raise UserError("This report is not about a photo.")
    Image.objects.filter(pk=image.pk).update(status=Image.Status.WITHDRAWN)
    Report.objects.filter(object__image=image).update(resolved=True)
    report.campaign.log(f"Withdrew {image.file_name}", user)
    queue.wake(report.campaign)
