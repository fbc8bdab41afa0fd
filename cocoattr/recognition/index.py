"""A campaign's objects in memory, ready to be scored under generic or personal models."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms.adaptation.crowd_prior import CrowdPrior, personalise
from cocoattr.algorithms.adaptation.judgements import ALONE, Judgements
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Campaign
from cocoattr.recognition import features, meanings, training
from cocoattr.recognition.models import PersonalLabel, Recogniser

# The newest labels of each kind, given and inferred, that a personal model learns from.
RECENT_LABELS = 150
CACHED_SCORES = 64

_loading = threading.Lock()


class Index:
    """Row i of `rows`, and of every array of scores, is object `ids[i]`."""

    def __init__(self, recogniser: Recogniser) -> None:
        self.recogniser = recogniser
        stored = features.Stored(recogniser.feature_set)
        self.ids = stored.ids
        self.rows = stored.rows(training.Classifiers.load(recogniser.arrays).space)
        self._priors: dict[tuple[int, bool], CrowdPrior] = {}
        # A feedback step changes one attribute's model, so it pays for one product, not for all.
        self._product = lru_cache(CACHED_SCORES)(
            lambda weights, rows=self.rows: rows @ np.frombuffer(weights, np.float32)
        )

    def row(self, object_id: int) -> int:
        at = int(np.searchsorted(self.ids, object_id))
        if at == len(self.ids) or self.ids[at] != object_id:
            raise UserError(f"Object {object_id} is not among those that can be searched.")
        return at

    def prior(self, attribute: Attribute, relative: bool) -> CrowdPrior:
        """The attribute's ranker or classifier, whichever is wanted, else the one that it has."""
        if (attribute.pk, relative) not in self._priors:
            stored = self.recogniser.meanings.filter(attribute=attribute)
            meaning = stored.order_by("-relative" if relative else "relative").first()
            if meaning is None:
                raise UserError(
                    f"There is no model of “{attribute}”: it needs objects with and without it. "
                    "Label more, then train again."
                )
            self._priors[attribute.pk, relative] = meanings.restore(meaning, self.ids)
        return self._priors[attribute.pk, relative]

    def judgements(self, user: Any, attribute: Attribute) -> Judgements:
        own = PersonalLabel.objects.filter(user=user, attribute=attribute).order_by("-id")
        values = own.values_list("first", "second", "sign", "weight")
        table = [
            (first, second or ALONE, sign, weight)
            for given in (True, False)
            for first, second, sign, weight in values.filter(inferred_from__isnull=given)[
                :RECENT_LABELS
            ]
        ]
        labels = Judgements.of(*np.reshape(table, (-1, 4)).T)
        first, has_first = features.locate(self.ids, labels.first)
        second, has_second = features.locate(self.ids, labels.second)
        second = np.where(labels.is_pair, second, ALONE)
        known = has_first & (has_second | ~labels.is_pair)
        return Judgements.of(first, second, labels.sign, labels.weight)[known]

    def scores(self, attribute: Attribute, relative: bool, user: Any = None) -> NDArray:
        """Every object's score as `user` means the attribute, or as the crowd does. Read only."""
        prior = self.prior(attribute, relative)
        weights = prior.mean
        if user is not None:
            weights = personalise(prior, self.rows, self.judgements(user, attribute))
        return self._product(weights.astype(np.float32).tobytes())


def of(campaign: Campaign) -> Index:
    recogniser = training.current(campaign)
    with _loading:
        return _load(recogniser, recogniser.created)


def searchable(campaign: Campaign) -> Any:
    """The attributes that have a model."""
    modelled = campaign.attributes.filter(retired=False, meanings__isnull=False)
    return modelled.distinct().order_by("name")


@lru_cache(maxsize=2)
def _load(recogniser: Recogniser, created: object) -> Index:
    """`created` tells apart recognisers that had the same id in turn."""
    return Index(recogniser)
