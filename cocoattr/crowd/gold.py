"""A researcher's own answers: gold grids and single corrections."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from cocoattr.algorithms.votes import UNASKED
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Campaign, Object
from cocoattr.crowd import sheets
from cocoattr.crowd.models import Gold
from cocoattr.jobs import queue


@transaction.atomic
def store(campaign: Campaign, cells: Sequence[Gold]) -> None:
    """Save gold, replacing earlier answers to the same questions, and relabel its objects."""
    Gold.objects.bulk_create(
        cells,
        update_conflicts=True,
        unique_fields=["object", "attribute"],
        update_fields=["answer", "author", "created"],
    )
    _copy_to_sheets(campaign, [cell.object_id for cell in cells])


@transaction.atomic
def forget(campaign: Campaign, **which: Any) -> None:
    """Delete the gold that matches. The crowd's labels take its place."""
    cells = campaign.gold.filter(**which)
    object_ids = list(cells.values_list("object_id", flat=True))
    cells.delete()
    _copy_to_sheets(campaign, object_ids)


@transaction.atomic
def correct(instance: Object, attribute: Attribute, answer: bool | None, user: Any = None) -> None:
    """Overrule one label, which becomes hidden gold. None takes the correction back."""
    campaign = attribute.campaign
    if instance.campaign_id != campaign.pk:
        raise UserError("The object and the attribute belong to different campaigns.")
    question = f'"{attribute}" on {instance.category} {instance.annotation_id}'
    if answer is None:
        forget(campaign, object=instance, attribute=attribute)
        campaign.log(f"Took back the correction of {question}", user)
        return
    cell = Gold(campaign=campaign, object=instance, attribute=attribute, answer=answer, author=user)
    cell.pool = Gold.Pool.HIDDEN
    store(campaign, [cell])
    campaign.log(f"Set {question} to {'yes' if answer else 'no'}", user)


def _copy_to_sheets(campaign: Campaign, object_ids: Sequence[int]) -> None:
    with sheets.editing(campaign, object_ids) as batch:
        batch.corrections[:] = UNASKED
        sure = Gold.objects.filter(object__in=set(object_ids), answer__isnull=False)
        for pk, column, answer in sure.values_list("object_id", "attribute__column", "answer"):
            batch.corrections[batch.rows(pk), column] = answer
    queue.wake(campaign)
