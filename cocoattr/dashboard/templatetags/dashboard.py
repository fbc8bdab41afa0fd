"""How the dashboard writes numbers and addresses. A missing figure is a dash, never a zero."""

from decimal import Decimal
from typing import Any

from django import template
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
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
