"""Keeping a campaign's heavy figures ready, so that no page's time grows with the campaign."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, TypeVar

import msgspec
from django.db.models import Max, QuerySet
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.pipeline import activity, label_figures, prospects
from cocoattr.pipeline.models import Snapshot

Figures = TypeVar("Figures")

# Raise it when a stored dataclass changes. Older snapshots are then taken again.
VERSION = 2
# A part rests so many times as long as it took, which keeps it to a few percent of one core.
REST = 25
LEAST_REST = 2


@dataclass(frozen=True)
class Part(Generic[Figures]):
    name: str
    kind: type[Figures]
    take: Callable[[Campaign], Figures]
    as_of: Callable[[Campaign], object]

    def read(self, campaign: Campaign) -> Figures:
        """The last figures, or empty ones until the first are taken."""
        stored = self._stored(campaign).first()
        # A campaign has no duties until it starts, so until then it is looked at on demand.
        if not campaign.started and (stored is None or stored.rest_until < timezone.now()):
            queue.enqueue(take_once, campaign)
        return self._decode(stored.figures if stored else b"{}")

    def of_many(self, campaigns: Sequence[Campaign]) -> list[Figures]:
        rows = Snapshot.objects.filter(campaign__in=campaigns, part=self.name, version=VERSION)
        stored = dict(rows.values_list("campaign", "figures"))
        return [self._decode(stored.get(campaign.pk, b"{}")) for campaign in campaigns]

    def refresh(self, campaign: Campaign, *, at_once: bool) -> None:
        stored = self._stored(campaign)
        if not at_once and stored.filter(rest_until__gt=timezone.now()).exists():
            return
        started = time.monotonic()
        marks = {"decisions": _decisions(campaign), "as_of": repr(self.as_of(campaign))}
        row = Snapshot(campaign=campaign, part=self.name, version=VERSION, **marks)
        fields = ["rest_until"]
        if at_once or not stored.filter(**marks).exists():
            # Read after the marks, so that settings are never older than they say.
            row.figures = _encode(self.take(Campaign.objects.get(pk=campaign.pk)))
            fields += ["version", "figures", *marks]
        rest = max(LEAST_REST, REST * (time.monotonic() - started))
        row.rest_until = timezone.now() + timedelta(seconds=rest)
        Snapshot.objects.bulk_create(
            [row], update_conflicts=True, unique_fields=["campaign", "part"], update_fields=fields
        )

    def _stored(self, campaign: Campaign) -> QuerySet[Snapshot]:
        return campaign.snapshots.filter(part=self.name, version=VERSION)

    def _decode(self, figures: Any) -> Figures:
        return msgspec.json.decode(figures, type=self.kind)


class ProspectsPart(Part[prospects.Prospects]):
    def read_current(self, campaign: Campaign) -> prospects.Prospects:
        """Figures that follow the last decision: money is agreed to on the strength of these."""
        stored, decisions = self._stored(campaign).first(), _decisions(campaign)
        if stored is None:
            self.refresh(campaign, at_once=True)
        elif stored.decisions != decisions:
            now = prospects.take(Campaign.objects.get(pk=campaign.pk), self._decode(stored.figures))
            # With no `as_of`, the duty counts the objects again once it has rested.
            self._stored(campaign).update(figures=_encode(now), decisions=decisions, as_of="")
        return self.read(campaign)


def _encode(figures: object) -> bytes:
    return msgspec.json.encode(figures, enc_hook=lambda number: number.item())


def _decisions(campaign: Campaign) -> str:
    jobs = campaign.jobs.filter(recurring=False).aggregate(last=Max("finished"))
    return repr((campaign.events.values_list("id").first(), jobs["last"]))


ACTIVITY = Part("activity", activity.Activity, activity.take, activity.as_of)
PROSPECTS = ProspectsPart("prospects", prospects.Prospects, prospects.take, activity.as_of)
LABELS = Part("labels", label_figures.LabelFigures, label_figures.take, label_figures.as_of)


def refresh(campaign: Campaign, *, at_once: bool = True) -> None:
    for part in (ACTIVITY, PROSPECTS, LABELS):
        part.refresh(campaign, at_once=at_once)


@queue.duty(every=4, long=True)
def keep_current(campaign: Campaign) -> float | None:
    refresh(campaign, at_once=False)
    busy = campaign.state == Campaign.State.RUNNING and campaign.stage != Campaign.Stage.DONE
    return None if busy else 15


@queue.job(long=True)
def take_once(campaign: Campaign) -> None:
    refresh(campaign, at_once=False)
