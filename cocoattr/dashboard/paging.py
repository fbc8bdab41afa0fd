"""Long lists, a page at a time, for templates/dashboard/parts/pager.html."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import HttpRequest

from cocoattr.dashboard.pages import IdField, cleaned

PAGE = 50


class Place(forms.Form):
    start = IdField(required=False)


@dataclass(frozen=True)
class Rows:
    items: list[Any]
    # The `start` of the next page.
    next: int | None


def newest_first(request: HttpRequest, rows: Any) -> Rows:
    """By id, so that every page costs the same."""
    start = cleaned(Place(request.GET))["start"]
    items = list((rows.filter(id__lte=start) if start else rows).order_by("-id")[: PAGE + 1])
    return Rows(items[:PAGE], items[PAGE].pk if len(items) > PAGE else None)


def in_order(request: HttpRequest, rows: Any) -> Rows:
    """By position, for a list with an order of its own."""
    start = min(cleaned(Place(request.GET))["start"] or 0, 10**9)
    items = list(rows[start : start + PAGE + 1])
    return Rows(items[:PAGE], start + PAGE if len(items) > PAGE else None)
