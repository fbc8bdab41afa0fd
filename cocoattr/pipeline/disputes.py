"""A worker's recent answers, the quiz aside, that gold or other people contradict."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cocoattr.algorithms.votes import UNASKED
from cocoattr.catalog.models import Image, Object
from cocoattr.crowd import sheets
from cocoattr.crowd.models import Assignment, Worker
from cocoattr.crowd.slots import SKIPPED, unpack

RECENT_PAGES = 20
MOST = 48


@dataclass(frozen=True)
class Dispute:
    object: int
    category: str
    has_photo: bool
    attribute: int
    name: str
    answer: bool
    against: Literal["gold", "others"]
    others_yes: int
    others_no: int


def of(worker: Worker) -> list[Dispute]:
    """The clearest first. They are read from the pages, so a discarded worker's are found too."""
    campaign = worker.campaign
    done = worker.assignments.filter(state=Assignment.State.COUNTED, passed=None).order_by("-id")
    recent = done.exclude(packed_answers=b"").values_list("packed_slots", "packed_answers")
    pages = list(recent[:RECENT_PAGES])
    slots = unpack(b"".join(page[0] for page in pages))
    answers = np.frombuffer(b"".join(page[1] for page in pages), np.int8)
    batch = sheets.load(campaign, slots["object"])
    cells = (batch.rows(slots["object"]), slots["attribute"])
    yes, no = batch.votes[batch.votes.worker != worker.pk].counts(*batch.labels.shape)
    yes, no = yes[cells], no[cells]
    gold = np.where(
        batch.corrections[cells] != UNASKED, batch.corrections[cells], slots["expected"]
    )
    against = np.where(answers == 1, no - yes, yes - no)
    weight = np.where(gold != UNASKED, 1000 * (gold != answers), against) * (answers != SKIPPED)
    places = np.argsort(-weight, kind="stable")[: min(MOST, (weight > 0).sum())].tolist()

    attributes = {attribute.column: attribute for attribute in campaign.attributes.all()}
    objects = Object.objects.filter(id__in=slots["object"][places].tolist())
    about = {row[0]: row for row in objects.values_list("id", "category__name", "image__status")}
    found = {}
    for place in places:
        pk, category, photo = about[slots["object"][place]]
        attribute = attributes[slots["attribute"][place]]
        found[pk, attribute.pk] = Dispute(
            object=pk,
            category=category,
            has_photo=photo == Image.Status.OK,
            attribute=attribute.pk,
            name=attribute.name,
            answer=bool(answers[place]),
            against="others" if gold[place] == UNASKED else "gold",
            others_yes=int(yes[place]),
            others_no=int(no[place]),
        )
    return list(found.values())
