"""Changing a row of settings: a campaign, its planner's policy, or its offer on the marketplace."""

from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue


def assign(row: Model, editable: Collection[str], wanted: Mapping[str, Any]) -> dict[str, Any]:
    """Set and check the values that differ, and return them. Nothing is saved."""
    if unknown := wanted.keys() - set(editable):
        raise UserError(f"These are not settings: {', '.join(sorted(unknown))}.")
    changed = {name: new for name, new in wanted.items() if getattr(row, name) != new}
    for name, value in changed.items():
        setattr(row, name, value)
    validate(row, changed)
    return changed


def validate(row: Model, names: Collection[str]) -> None:
    try:
        row.full_clean(
            exclude=[field.name for field in row._meta.fields if field.name not in names]
        )
    except ValidationError as error:
        problems = (f"{name}: {' '.join(texts)}" for name, texts in error.message_dict.items())
        raise UserError(" ".join(problems)) from None


def save(campaign: Campaign, row: Model, changed: Mapping[str, Any], user: Any) -> None:
    """Store what `assign` returned, log it, and have the campaign follow at its next tick."""
    if changed:
        row.save(update_fields=list(changed))
        campaign.log("Set " + ", ".join(f"{name} to {new}" for name, new in changed.items()), user)
        queue.wake(campaign)
