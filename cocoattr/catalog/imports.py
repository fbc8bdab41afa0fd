"""What imports share: a campaign held for one writer, its sources, and rows added in bulk."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import models

from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.base.tables import tidy
from cocoattr.catalog.models import Campaign, Source


def campaign_to_fill(name: str) -> Campaign:
    """The campaign of that name, or an unsaved one: a bad file must leave no campaign behind."""
    if found := Campaign.objects.filter(name=name).first():
        return found
    if not 0 < len(name) <= 100 or not name.strip() or not name.isprintable():
        raise UserError("A campaign's name is 1 to 100 printable characters.")
    return Campaign(name=name)


def hold(campaign: Campaign) -> None:
    """Inside a transaction: save the campaign if it is new, and wait for others who hold it."""
    if campaign.pk is None:
        defaults = {"random_seed": secrets.randbits(31)}
        campaign.pk = Campaign.objects.get_or_create(name=campaign.name, defaults=defaults)[0].pk
        campaign.refresh_from_db()
        campaign._state.adding = False
    Campaign.objects.select_for_update(no_key=True).get(pk=campaign.pk)


def source_name(name: str) -> str:
    """A file's name as text that a database takes: on disk it may be any bytes."""
    return tidy(name.encode(errors="surrogateescape").decode(errors="replace"))[-240:]


def new_source(campaign: Campaign, name: str, **fields: str) -> Source:
    """A source whose name no other in the campaign has, since label tables refer to it."""
    taken = set(campaign.sources.values_list("name", flat=True))
    name = unique = source_name(name)
    number = 1
    while unique in taken:
        number += 1
        unique = f"{name} ({number})"
    return Source.objects.create(campaign=campaign, name=unique, **fields)


def insert_for_ids(
    model: Any, campaign: Campaign, columns: Sequence[str], rows: Iterable[tuple]
) -> list[int]:
    """Insert rows of a held campaign, and return their ids in the same order."""
    last = model.objects.aggregate(last=models.Max("id"))["last"] or 0
    bulk.insert(model, columns, rows)
    added = model.objects.filter(campaign=campaign, id__gt=last)
    return list(added.order_by("id").values_list("id", flat=True))
