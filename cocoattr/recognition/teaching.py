"""What a user tells the search outright about their own meaning of an attribute."""

from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Count, Q

from cocoattr.algorithms.adaptation.crowd_prior import most_telling
from cocoattr.algorithms.adaptation.judgements import ALONE, Judgements
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Campaign, Object
from cocoattr.recognition import index, searches
from cocoattr.recognition.models import PersonalLabel

CANDIDATES = 1500


def next_question(user: Any, attribute: Attribute, *, pair: bool = False) -> list[Object]:
    """The one or two objects whose label would teach most. Empty when none is left."""
    objects = index.of(attribute.campaign)
    prior, given = objects.prior(attribute, pair), objects.judgements(user, attribute)
    own = PersonalLabel.objects.filter(user=user, attribute=attribute, inferred_from=None)
    asked = set(own.values_list("first", "second"))
    # Drawn from the objects that the prior learned on, where a rare attribute is not rare.
    pool = prior.voted[:-1] if len(prior.voted) > 2 else np.arange(len(objects.ids))
    rng = np.random.default_rng(len(asked))
    among = rng.permutation(pool)[:CANDIDATES]
    if pair:
        first, second = np.sort(rng.choice(among, (2, CANDIDATES)), axis=0)
        candidates = Judgements.of(first, second, 0)[first != second]
    else:
        candidates = Judgements.of(among, ALONE, 0)
    for at in most_telling(prior, objects.rows, given, candidates, among):
        ids = objects.ids[[candidates.first[at], candidates.second[at]][: 1 + pair]]
        if (ids[0], ids[1] if pair else None) not in asked:
            shown = searches.showable(attribute.campaign, ids)
            if len(shown) == len(ids):
                return shown
    return []


def teach(user: Any, attribute: Attribute, first: int, second: int | None, sign: int) -> None:
    """Record that `first` has (+1) or lacks (-1) the attribute, in place of an earlier answer.

    With `second`: that it has more (+1), as much (0) or less (-1) of it.
    """
    objects = index.of(attribute.campaign)
    objects.prior(attribute, relative=False)
    objects.row(first)
    if second is not None:
        objects.row(second)
        if first > second:
            first, second, sign = second, first, -sign
    if first == second or (second is None and not sign):
        raise UserError("Answer yes or no about one object, or compare two different ones.")
    with transaction.atomic():
        question = {"user": user, "attribute": attribute, "first_id": first, "second_id": second}
        PersonalLabel.objects.filter(**question, inferred_from=None).delete()
        PersonalLabel.objects.create(**question, sign=sign)


def taught(user: Any, campaign: Campaign, attribute: Attribute | None = None) -> dict[str, int]:
    """How many labels the user has given, and how many were inferred from their searches."""
    return _labels(user, campaign, attribute).aggregate(
        given=Count("id", filter=Q(inferred_from=None)), inferred=Count("inferred_from")
    )


@transaction.atomic
def forget(user: Any, campaign: Campaign) -> None:
    """Delete the user's labels, and the searches from which more could be inferred."""
    _labels(user, campaign).delete()
    campaign.searches.filter(user=user).delete()


def _labels(user: Any, campaign: Campaign, attribute: Attribute | None = None) -> Any:
    labels = PersonalLabel.objects.filter(user=user, attribute__campaign=campaign)
    return labels.filter(attribute=attribute) if attribute else labels
