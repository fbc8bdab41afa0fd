"""The sidebar. A page lights up the entry whose address is the longest start of its own."""

from typing import Any

from django.urls import reverse

from cocoattr.catalog.models import Campaign

# Heading, then (URL name, title, Material Symbols icon).
SECTIONS = [
    (
        "",
        [
            ("overview", "Overview", "space_dashboard"),
            ("labels", "Labels", "photo_library"),
            ("attributes", "Attributes", "sell"),
            ("workers", "Workers", "groups"),
            ("reports", "Reports", "flag"),
            ("money", "Money", "payments"),
        ],
    ),
    (
        "Prepare",
        [
            ("imports", "Import", "upload"),
            ("words", "Words", "spellcheck"),
            ("gold", "Gold", "verified"),
            ("launch", "Launch", "rocket_launch"),
        ],
    ),
    (
        "Use",
        [
            ("exports", "Export", "download"),
            ("classifiers", "Classifiers", "model_training"),
            ("search", "Search", "search"),
        ],
    ),
    (
        "Manage",
        [
            ("settings", "Settings", "tune"),
            ("members", "Members", "badge"),
            ("log", "Log", "history"),
        ],
    ),
]


def sections(campaign: Campaign, path: str) -> list[tuple[str, list[dict[str, Any]]]]:
    found: list[tuple[str, list[dict[str, Any]]]] = []
    for heading, entries in SECTIONS:
        found.append((heading, links := []))
        for name, title, icon in entries:
            url = reverse(f"dashboard:{name}", args=[campaign.pk])
            links.append({"url": url, "title": title, "icon": icon})
    above = [link for _, links in found for link in links if path.startswith(link["url"])]
    if above:
        max(above, key=lambda link: len(link["url"]))["current"] = True
    return found
