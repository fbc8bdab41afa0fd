"""Finding labels by category, attribute and confidence, with the votes behind them."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from django.db.models import BinaryField, F, Func, Q, QuerySet, Value
from django.db.models.functions import Coalesce

from cocoattr.algorithms.votes import ANONYMOUS, UNASKED, YES
from cocoattr.catalog.models import Attribute, Campaign, Image, Object
from cocoattr.crowd import sheets
from cocoattr.crowd.slots import Why

# One search looks at no more objects than this, so a rare word costs what a common one does.
WINDOW = 10_000
# Nor does it unpack more sheets than this to compare their votes with a range of confidence.
MOST_UNPACKED = 200
LABELS = {"yes": "Yes", "no": "No", "either": "Yes or no", "none": "Unasked or undecided"}
_BYTES = {"yes": [b"\1"], "no": [b"\0"], "none": [b"", b"\xff"], "either": [b"\0", b"\1"]}


@dataclass(frozen=True)
class Vote:
    worker: int | None  # None for an imported vote.
    answer: bool


@dataclass(frozen=True)
class Label:
    attribute: int
    name: str
    label: Literal["yes", "no", "undecided", "unasked"]
    # That the label is right: the planner's probability, or else the share of votes for it.
    confidence: float | None
    corrected: bool
    why: str
    votes: list[Vote]


@dataclass(frozen=True)
class LabelledObject:
    id: int
    annotation_id: str
    category: str
    has_photo: bool
    seed: bool
    labels: list[Label]


@dataclass(frozen=True)
class Matches:
    results: list[LabelledObject]
    # Pass it as `after` to go on. A page may be short, or empty, before the last.
    after: int | None


def search(
    campaign: Campaign,
    *,
    attribute: Attribute | None = None,
    category: Any = None,
    label: str = "yes",
    least_confidence: float = 0,
    most_confidence: float = 1,
    after: int = 0,
    limit: int = 24,
) -> Matches:
    """Objects in order of id, each with its label for `attribute`, or else with its yes labels."""
    among = {"category": category} if category else {"campaign": campaign}
    objects = Object.objects.filter(id__gt=after, **among).order_by("id")
    edge = objects.values_list("id", flat=True)[WINDOW - 1 : WINDOW].first()
    if edge:
        objects = objects.filter(id__lte=edge)
    ranged = attribute is not None and (least_confidence, most_confidence) != (0, 1)
    if attribute:
        objects = objects.alias(label=_byte("labels", attribute)).filter(label__in=_BYTES[label])
        if ranged:
            objects = _maybe_between(objects, attribute, least_confidence, most_confidence)
    most = max(limit, MOST_UNPACKED) if ranged else limit
    rows = _rows(objects[: most + 1])
    results = _describe(campaign, rows[:most], [attribute] if attribute else None)
    if ranged:
        results = [
            each
            for each in results
            if (confidence := each.labels[0].confidence) is not None
            and least_confidence <= confidence <= most_confidence
        ]
    if len(results) > limit:
        return Matches(results[:limit], results[limit - 1].id)
    return Matches(results, rows[most - 1][0] if len(rows) > most else edge)


def describe(campaign: Campaign, object_ids: list[int], attributes: Any = None) -> list[Any]:
    """These objects with their labels for these attributes, or for all of them."""
    attributes = attributes or campaign.attributes.filter(retired=False)
    rows = _rows(Object.objects.filter(id__in=object_ids, campaign=campaign).order_by("id"))
    return _describe(campaign, rows, list(attributes))


def _byte(field: str, attribute: Attribute) -> Any:
    byte = Func(
        F(f"sheet__{field}"), attribute.column + 1, 1, function="SUBSTR", output_field=BinaryField()
    )
    return Coalesce(byte, Value(b"", BinaryField()))


def _maybe_between(objects: Any, attribute: Attribute, least: float, most: float) -> Any:
    """Leave out the labels whose stored probability is outside the range."""

    def within(low: float, high: float) -> Q:
        ends = (int(low * sheets.FULL), int(np.ceil(high * sheets.FULL)))
        return Q(chance__range=[bytes([end]) for end in ends])

    return objects.alias(
        chance=_byte("probabilities", attribute), corrected=_byte("corrections", attribute)
    ).filter(
        Q(chance__in=_BYTES["none"])
        | Q(corrected__in=_BYTES["either"])
        | Q(label=b"\1") & within(least, most)
        | Q(label=b"\0") & within(1 - most, 1 - least)
    )


def _rows(objects: QuerySet[Object]) -> list[Any]:
    return list(objects.values_list("id", "annotation_id", "category__name", "image__status"))


def _describe(
    campaign: Campaign, rows: list[Any], attributes: list[Attribute] | None
) -> list[LabelledObject]:
    only_yes = attributes is None
    attributes = list(campaign.attributes.filter(retired=False)) if only_yes else attributes or []
    columns = np.array([attribute.column for attribute in attributes], np.intp)
    batch = sheets.load(campaign, [row[0] for row in rows])
    shown = np.zeros(batch.labels.shape, bool)
    shown[:, columns] = batch.labels[:, columns] == YES if only_yes else True
    votes: dict[tuple[int, int], list[Vote]] = {}
    wanted = batch.votes[shown[batch.votes.object, batch.votes.attribute]]
    for row, column, worker, answer in zip(*(c.tolist() for c in wanted.columns), strict=True):
        vote = Vote(None if worker == ANONYMOUS else worker, bool(answer))
        votes.setdefault((row, column), []).append(vote)
    found = []
    for row, (pk, annotation_id, category, photo) in enumerate(rows):
        asked = [attributes[place] for place in np.flatnonzero(shown[row, columns])]
        labels = [_label(batch, row, each, votes.get((row, each.column), [])) for each in asked]
        has_photo, seed = photo == Image.Status.OK, bool(batch.seed[row])
        found.append(LabelledObject(pk, annotation_id, category, has_photo, seed, labels))
    return found


def _label(batch: sheets.Batch, row: int, attribute: Attribute, votes: list[Vote]) -> Label:
    cell = (row, attribute.column)
    label, corrected = batch.labels[cell], bool(batch.corrections[cell] != UNASKED)
    imported = batch.imported[cell] != sheets.NOTHING
    why = Why(batch.why[cell])
    reason = "Imported" if why == Why.NEVER and (imported or votes) else why.label
    if label == UNASKED:
        state: Any = "undecided" if votes else "unasked"
        return Label(attribute.pk, attribute.name, state, None, False, reason, votes)
    if corrected:
        chance = float(label)
    elif batch.probabilities[cell] != sheets.NOTHING:
        chance = batch.probabilities[cell] / sheets.FULL
    elif imported:
        chance = batch.imported[cell] / sheets.FULL
    else:
        chance = sum(vote.answer for vote in votes) / max(len(votes), 1)
    confidence = round(float(chance if label == YES else 1 - chance), 3)
    state = "yes" if label == YES else "no"
    return Label(attribute.pk, attribute.name, state, confidence, corrected, reason, votes)
