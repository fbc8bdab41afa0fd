"""A user's search: its wishes, the labels they imply, and its results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Q
from numpy.typing import NDArray

from cocoattr.algorithms.adaptation import search as ranking
from cocoattr.algorithms.adaptation.judgements import ALONE
from cocoattr.algorithms.adaptation.search import Statement
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Attribute, Campaign, Image, Object
from cocoattr.crowd import hits
from cocoattr.recognition import index
from cocoattr.recognition.models import PersonalLabel, Search, Wish

MAX_WISHES = 30
RESULTS, SPECTRUM = 24, 8


def start(
    campaign: Campaign, user: Any, having: Sequence[Attribute], lacking: Sequence[Attribute] = ()
) -> Search:
    if both := set(having) & set(lacking):
        raise UserError(f"An object cannot both have and lack “{both.pop()}”. Choose one.")
    signs = dict.fromkeys(having, 1) | dict.fromkeys(lacking, -1)
    if not 1 <= len(signs) <= MAX_WISHES:
        raise UserError(f"Choose from 1 to {MAX_WISHES} attributes to search by.")
    objects = index.of(campaign)
    for attribute in signs:
        objects.prior(attribute, relative=False)
    with transaction.atomic():
        search = Search.objects.create(campaign=campaign, user=user)
        Wish.objects.bulk_create(
            Wish(search=search, attribute=attribute, sign=sign) for attribute, sign in signs.items()
        )
    return search


def narrow(search: Search, attribute: Attribute, sign: int, than: int) -> None:
    """Add "more (+1) or less (-1) of `attribute` than object `than`", in place of its opposite."""
    objects = index.of(search.campaign)
    objects.row(than)
    objects.prior(attribute, relative=True)
    with transaction.atomic():
        _lock(search)
        search.wishes.filter(attribute=attribute, than=than).delete()
        if search.wishes.count() >= MAX_WISHES:
            raise UserError(f"A search holds {MAX_WISHES} statements. Remove one, or start anew.")
        search.wishes.create(attribute=attribute, sign=sign, than_id=than)
    _infer(search, objects)


def retract(search: Search, wish_id: int) -> None:
    """Take back a wish, and what was inferred from it."""
    objects = index.of(search.campaign)
    search.wishes.filter(pk=wish_id).delete()
    _infer(search, objects)


def results(search: Search, *, personal: bool = True, count: int = RESULTS) -> list[Object]:
    """The best matches, best first."""
    objects = index.of(search.campaign)
    attributes, statements = _statements(search, objects)
    if not statements:
        return []
    user = search.user if personal else None
    models = [(s.attribute, s.than != ALONE) for s in statements]
    scores = {(pk, more): objects.scores(attributes[pk], more, user) for pk, more in set(models)}
    relevance = ranking.relevance([scores[model] for model in models], statements)
    # Some of the best may have been withdrawn or reported since the index was loaded.
    wanted = count
    while True:
        best = ranking.best(relevance, wanted := 2 * wanted)
        shown = showable(search.campaign, objects.ids[best[np.isfinite(relevance[best])]])
        if len(shown) >= count or wanted >= min(len(relevance), 5000):
            return shown[:count]


def spectrum(attribute: Attribute, user: Any = None) -> list[Object]:
    """Objects at even steps of score from least to most, as `user` or the crowd sees it."""
    objects = index.of(attribute.campaign)
    scores = objects.scores(attribute, True, user)
    steps = np.linspace(scores.min(), scores.max(), SPECTRUM)
    chosen: list[Object] = []
    for step in steps:
        nearest = objects.ids[ranking.best(-np.abs(scores - step), 2 * SPECTRUM)]
        chosen += [one for one in showable(attribute.campaign, nearest) if one not in chosen][:1]
    return sorted(chosen, key=lambda one: scores[objects.row(one.pk)])


def showable(campaign: Campaign, ids: NDArray) -> list[Object]:
    """Those of the objects that may be shown now, in the same order.

    With imported features, an object that never had a photo is found too, and shown by its id.
    """
    wanted = Object.objects.filter(id__in=ids.tolist(), category__retired=False)
    pictureless = Q(image=None) | Q(image__status=Image.Status.WAITING)
    shown = wanted.filter(pictureless | Q(id__in=hits.askable_among(campaign, ids.tolist())))
    found = shown.select_related("category", "image").defer("image__coco").in_bulk()
    return [found[pk] for pk in ids.tolist() if pk in found]


def _statements(
    search: Search, objects: index.Index
) -> tuple[dict[int, Attribute], list[Statement]]:
    """The wishes that still have a model and a reference, with attributes known by their ids."""
    wishes = search.wishes.filter(attribute__in=index.searchable(search.campaign))
    attributes, statements = {}, []
    for wish in wishes.select_related("attribute"):
        try:
            than = ALONE if wish.than_id is None else objects.row(wish.than_id)
        except UserError:
            continue
        attributes[wish.attribute_id] = wish.attribute
        statements.append(Statement(wish.attribute_id, wish.sign, than))
    return attributes, statements


def _infer(search: Search, objects: index.Index) -> None:
    """Replace the search's implicit labels.

    Clashes are judged by the generic models, so the labels depend on the wishes alone.
    """
    attributes, statements = _statements(search, objects)
    compared = {s.attribute for s in statements if s.than != ALONE}
    generic = {pk: objects.scores(attributes[pk], relative=True) for pk in compared}
    inferred = ranking.by_transitivity(statements), ranking.by_contradiction(generic, statements)
    with transaction.atomic():
        _lock(search)
        if _statements(search, objects)[1] != statements:
            return  # whoever changed them meanwhile infers from the newer ones
        search.labels.all().delete()
        PersonalLabel.objects.bulk_create(
            PersonalLabel(
                user_id=search.user_id,
                attribute_id=attribute,
                first_id=int(objects.ids[pairs.first[i]]),
                second_id=int(objects.ids[pairs.second[i]]),
                sign=int(pairs.sign[i]),
                weight=float(pairs.weight[i]),
                inferred_from=search,
            )
            for source in inferred
            for attribute, pairs in source.items()
            for i in range(len(pairs))
        )


def _lock(search: Search) -> None:
    if not Search.objects.select_for_update().filter(pk=search.pk).first():
        raise UserError("This search has been forgotten. Start a new one.")
