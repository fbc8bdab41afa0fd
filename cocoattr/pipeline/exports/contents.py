"""What every export reads: a campaign's objects with their sheets, a batch at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count

from cocoattr.algorithms.votes import NO, YES, Array
from cocoattr.base.progress import Progress
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sheets

BATCH = 1000


class Row(NamedTuple):
    id: int
    annotation_id: str
    category: int
    source: int
    image: int | None
    # The values of the further fields that were asked for.
    more: Any


class Contents:
    """Also keeps the totals of what it has handed out, so the card describes the very file."""

    def __init__(self, campaign: Campaign, progress: Progress) -> None:
        self.campaign, self._progress = campaign, progress
        self.attributes = list(campaign.attributes.filter(retired=False))
        self.columns = np.array([attribute.column for attribute in self.attributes], np.intp)
        # Objects that arrive during the export are left to the next one.
        last = campaign.instances.order_by("-id").values_list("id", flat=True).first()
        self.last_id = last or 0
        self.instances = campaign.instances.filter(id__lte=self.last_id)
        self.categories = campaign.categories.in_bulk()
        self.sources = campaign.sources.in_bulk()
        self.objects = self.seed = self.votes = self.corrections = self.imported = 0
        self.pairs = self.agreeing_pairs = 0
        self.yes = np.zeros(len(self.columns), np.int64)
        self.no = np.zeros(len(self.columns), np.int64)

    @cached_property
    def ids_clash(self) -> bool:
        """Whether two sources use one annotation id, so that a table needs its source column."""
        repeats = self.instances.values("annotation_id").annotate(n=Count("id")).filter(n__gt=1)
        return len(self.sources) > 1 and repeats.exists()

    @property
    def left_out(self) -> int:
        return self.instances.count() - self.objects

    def batches(self, *more: str, **which: Any) -> Iterator[tuple[list[Row], sheets.Batch]]:
        """Objects in order of import, and their sheets in the same order."""
        found = self.instances.filter(**which).order_by("id")
        total, last = found.count(), 0
        fields = ("id", "annotation_id", "category_id", "source_id", "image_id", *more)
        width = sheets.width(self.campaign)
        while page := list(found.filter(id__gt=last).values_list(*fields)[:BATCH]):
            self._progress(self.objects / max(total, 1), "Writing")
            last = page[-1][0]
            batch = sheets.load(self.campaign, [row[0] for row in page], width)
            self._add_up(batch)
            yield [Row._make((*row[:5], row[5:])) for row in page], batch

    def labels(self, batch: sheets.Batch) -> Array:
        return batch.labels[:, self.columns]

    def shares(self, batch: sheets.Batch) -> Array:
        return batch.shares()[:, self.columns]

    def _add_up(self, batch: sheets.Batch) -> None:
        labels = self.labels(batch)
        yes, no = (counts[:, self.columns].astype(np.int32) for counts in batch.counts())
        votes = yes + no
        self.objects += len(batch)
        self.seed += int(batch.seed.sum())
        self.yes += (labels == YES).sum(axis=0)
        self.no += (labels == NO).sum(axis=0)
        self.votes += int(votes.sum())
        pairs = int((votes * (votes - 1)).sum()) // 2
        self.pairs += pairs
        self.agreeing_pairs += pairs - int((yes * no).sum())
        self.corrections += int((batch.corrections[:, self.columns] >= 0).sum())
        self.imported += int((batch.imported[:, self.columns] != sheets.NOTHING).sum())
