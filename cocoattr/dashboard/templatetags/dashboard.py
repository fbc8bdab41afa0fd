"""How the dashboard writes numbers and addresses. A missing figure is a dash, never a zero."""

from decimal import Decimal
from typing import Any

from django import template
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.html import format_html

from cocoattr.dashboard import navigation

register = template.Library()

DASH = "–"
SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}


@register.simple_tag(takes_context=True)
def at(context: Any, name: str, *arguments: Any) -> str:
    """The address of one of the current campaign's pages."""
    return reverse(f"dashboard:{name}", args=[context["campaign"].pk, *arguments])


@register.simple_tag(takes_context=True)
def sidebar_sections(context: Any) -> Any:
    return navigation.sections(context["campaign"], context["request"].path)


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<span class="icon" data-icon="{}" aria-hidden="true"></span>', name)


@register.simple_tag
def bar(share: float | None, tone: str = "") -> str:
    """A picture of a share that the text beside it states."""
    return format_html(
        '<span class="bar {}" aria-hidden="true"><span style="width:{}%"></span></span>',
        tone,
        f"{100 * min(max(float(share or 0), 0), 1):.1f}",
    )


@register.filter
def percent(share: float | None, digits: int = 0) -> str:
    return DASH if share is None or isinstance(share, str) else f"{share:.{digits}%}"


@register.filter
def number(value: float | None, digits: int = 0) -> str:
    return DASH if value is None or isinstance(value, str) else f"{value:,.{digits}f}"


@register.filter
def money(amount: Decimal | float | None, currency: str) -> str:
    if amount is None or isinstance(amount, str):
        return DASH
    figure = f"{amount:,.2f}"
    return f"{SIGNS[currency]}{figure}" if currency in SIGNS else f"{figure} {currency}"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None or isinstance(seconds, str):
        return DASH
    if seconds < 300:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


@register.filter
def of(mapping: Any, key: Any) -> Any:
    return mapping.get(key) if mapping else None


@register.filter
def negated(value: float) -> float:
    return -value


@register.filter
def outcome(result: dict[str, Any]) -> str:
    """The counts in a job's result, and whatever it skipped or ignored."""
    parts = []
    for name, value in result.items():
        title = name.replace("_", " ")
        if name == "bytes":
            parts.append(filesizeformat(value))
        elif name == "amount":
            parts.append(f"bonuses: {value} {result['currency']}")
        elif type(value) is int and (value or not parts):
            parts.append(f"{title}: {value:,}")
        elif name in ("skipped", "photos", "left_out") and isinstance(value, dict) and value:
            counts = (f"{n:,} {why.replace('_', ' ')}" for why, n in value.items())
            parts.append(f"{title}: {', '.join(counts)}")
        elif name == "ignored_columns" and value:
            parts.append(f"{title}: {', '.join(value)}")
    return " · ".join(parts)


@register.filter
def minutes(count: int) -> str:
    """A round length of time, to follow "every"."""
    size, unit = next(u for u in ((1440, "day"), (60, "hour"), (1, "minute")) if not count % u[0])
    return unit if count == size else f"{count // size} {unit}s"
