"""Asking for background work.

A *job* runs once, and a *duty* again and again for each started campaign. Both are plain functions
that take the campaign first. A killed process means a second run, so both must be safe to repeat.
"""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.jobs.models import UNFINISHED, Job

Work = TypeVar("Work", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Any]
    long: bool
    every: float | None = None


@dataclass
class Report:
    share: float = 0
    note: str = ""


registry: dict[str, Entry] = {}
current_report: ContextVar[Report] = ContextVar("current_report")


def name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def job(*, long: bool) -> Callable[[Work], Work]:
    """Register `function(campaign, **arguments)`. What it returns is stored as JSON.

    A `UserError` fails the job with that message; any other error is tried again later.
    """

    def register(function: Work) -> Work:
        registry[name_of(function)] = Entry(function, long)
        return function

    return register


def duty(*, every: float, long: bool = False) -> Callable[[Work], Work]:
    """Register `function(campaign)` to run `every` so many seconds, or after those it returns."""

    def register(function: Work) -> Work:
        registry[name_of(function)] = Entry(function, long, every)
        return function

    return register


def enqueue(
    function: Callable[..., Any],
    campaign: Campaign,
    *,
    key: str = "",
    title: str = "",
    delay: float = 0,
    **arguments: Any,
) -> Job:
    """Ask for a job, unless an unfinished one has the same function and `key`.

    The job is a row, so it commits or rolls back with the caller's transaction.
    """
    name = name_of(function)
    while True:
        if waiting := unfinished(function, campaign).filter(key=key).first():
            return waiting
        try:
            with transaction.atomic():
                return Job.objects.create(
                    campaign=campaign,
                    name=name,
                    key=key,
                    title=title[:300],
                    arguments=arguments,
                    long=registry[name].long,
                    due=timezone.now() + timedelta(seconds=delay),
                )
        except IntegrityError:
            if not Campaign.objects.filter(pk=campaign.pk).exists():
                raise


def enqueue_each(
    function: Callable[..., Any], campaign: Campaign, argument: str, values: Iterable[int]
) -> None:
    """Ask for a job for each value of one argument, unless an unfinished one has that value."""
    name = name_of(function)
    same = {"campaign": campaign, "name": name, "long": registry[name].long}
    jobs = [Job(key=str(value), arguments={argument: value}, **same) for value in values]
    Job.objects.bulk_create(jobs, ignore_conflicts=True)


def unfinished(function: Callable[..., Any], campaign: Campaign) -> Any:
    return Job.objects.filter(campaign=campaign, name=name_of(function), state__in=UNFINISHED)


def wake(campaign: Campaign, *duties: Callable[..., Any]) -> None:
    """Run these duties, or all of the campaign's, at the next tick."""
    rows = Job.objects.filter(campaign=campaign, recurring=True)
    if duties:
        rows = rows.filter(name__in=[name_of(function) for function in duties])
    rows.filter(state=Job.State.RUNNING).update(again=True)
    rows.filter(state=Job.State.WAITING).update(due=timezone.now())


def progress(share: float, note: str) -> None:
    """Say how far the running job has come. Pass this wherever a `Progress` is wanted."""
    if report := current_report.get(None):
        report.share, report.note = share, note
