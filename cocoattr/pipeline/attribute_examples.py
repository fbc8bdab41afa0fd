"""The example crops that HIT pages show beside an attribute's definition."""

from collections.abc import Collection
from typing import Any

from django.db import transaction

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Image
from cocoattr.crowd.kinds import MOST_EXAMPLES


@transaction.atomic
def choose(attribute: Attribute, object_ids: Collection[int], user: Any = None) -> None:
    wanted, campaign = set(object_ids), attribute.campaign
    if len(wanted) > MOST_EXAMPLES:
        raise UserError(f"An attribute has at most {MOST_EXAMPLES} examples. Remove one first.")
    new = wanted - set(attribute.examples.values_list("id", flat=True))
    if campaign.instances.filter(id__in=new, image__status=Image.Status.OK).count() < len(new):
        raise UserError("An example must be one of this campaign's objects, with a photo.")
    attribute.examples.set(wanted)
    campaign.log(f"Chose examples of “{attribute}”", user)
