"""A campaign's categories, matched by name whatever its case, and their supercategories."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction

from cocoattr.base.errors import UserError
from cocoattr.base.tables import fold, quoted, tidy
from cocoattr.catalog.models import Campaign, Category

MAX_NAME = 200


def _spellings(categories: Iterable[Category]) -> dict[str, str]:
    """Supercategories by folded name: "Animal" must not start a second one beside "animal"."""
    return {fold(category.supercategory): category.supercategory for category in categories}


def ensure_categories(
    campaign: Campaign, wanted: Iterable[tuple[str, str, str]]
) -> dict[str, Category]:
    """Find or add each (name, supercategory, COCO record) in a held campaign, by folded name.

    A supercategory that is already set stays, since the researcher may have chosen it. A renamed
    category also answers to the name that its COCO file has for it.
    """
    known = {fold(category.name): category for category in campaign.categories.all()}
    for each in list(known.values()):
        known.setdefault(fold(str(json.loads(each.coco).get("name", each.name))), each)
    spellings, new = _spellings(known.values()), []
    for name, written, record in wanted:
        supercategory = spellings.setdefault(fold(written), written)
        if max(len(name), len(supercategory)) > MAX_NAME:
            raise UserError(f"The category {quoted(name)} has a name over {MAX_NAME} characters.")
        category = known.get(fold(name))
        if category is None:
            category = Category(
                campaign=campaign, name=name, supercategory=supercategory, coco=record
            )
            new.append(known.setdefault(fold(name), category))
        elif supercategory and not category.supercategory:
            category.supercategory = supercategory
            if category.pk:
                category.save(update_fields=["supercategory"])
    Category.objects.bulk_create(new, batch_size=500)
    return known


@transaction.atomic
def set_supercategories(campaign: Campaign, groups: Mapping[str, str], user: Any = None) -> int:
    """Put each named category in a supercategory. Returns how many changed."""
    known = {fold(category.name): category for category in campaign.categories.all()}
    renamed = set(map(fold, groups))
    spellings = _spellings(category for key, category in known.items() if key not in renamed)
    changed = 0
    for name, group in groups.items():
        if (category := known.get(fold(name))) is None:
            listed = ", ".join(category.name for category in list(known.values())[:100])
            raise UserError(f"The campaign has no category {quoted(name)}. It has: {listed}.")
        group = spellings.setdefault(fold(group), tidy(group))
        if len(group) > MAX_NAME or not group.isprintable():
            raise UserError(f"A supercategory is at most {MAX_NAME} printable characters.")
        if category.supercategory != group:
            category.supercategory = group
            category.save(update_fields=["supercategory"])
            changed += 1
    if changed:
        campaign.log(f"Set the supercategory of {changed} categories.", user)
    return changed
