"""The dataset card: where an export's labels came from, and how far to trust them."""

import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from django.db.models import Count
from django.utils import timezone

from cocoattr.catalog import coco_files
from cocoattr.catalog.models import Campaign
from cocoattr.crowd.models import Worker
from cocoattr.marketplaces import budget, earnings
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline.exports.contents import Contents
from economic import estimates
from economic.models import KIND


def text(contents: Contents, title: str, unasked: str) -> str:
    """Markdown, for contents that have just been written out."""
    campaign = contents.campaign
    yes, no = int(contents.yes.sum()), int(contents.no.sum())
    questions = contents.objects * len(contents.attributes)
    finished = campaign.stage == Campaign.Stage.DONE
    parts = [
        f"# {_plain(campaign.name)}",
        "**Simulated campaign. Its crowd was a program, not people, and nobody was paid.**"
        if campaign.simulated
        else "",
        f"{title}, exported on {timezone.localdate()} by cocoattr {version('cocoattr')}. "
        + ("" if finished else "The campaign had not finished, so these labels may change."),
        _table(
            ["Objects", "Attributes", "Yes", "No", "Unasked", "Votes"],
            [
                [
                    contents.objects,
                    len(contents.attributes),
                    yes,
                    no,
                    questions - yes - no,
                    contents.votes,
                ]
            ],
        ),
        f"This format leaves out the {contents.left_out:,} objects that have no image."
        if contents.left_out
        else "",
        "## What unasked means",
        f"Unasked is not no. Here it appears as {unasked}. Questions that were not worth their "
        "price were never asked, and some of them are true. Mask them in a loss, or count them as "
        "no knowing that the recall below then applies. A question with too few votes to decide "
        "has a share and votes, but no label.",
        "## Method",
        _method(contents),
        "## Quality",
        _quality(contents),
        "## Cost and wages",
        _cost(campaign),
        "## Sources and licences",
        "Photos are not included, and stay under their own licences. Credit the sources below.",
        _sources(contents),
        "## Attributes",
        _table(
            ["Attribute", "Type", "Yes", "No", "Definition"],
            (
                [attribute.name, attribute.type, int(yes), int(no), attribute.definition]
                for attribute, yes, no in zip(
                    contents.attributes, contents.yes, contents.no, strict=True
                )
            ),
        ),
    ]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _method(contents: Contents) -> str:
    lines = [
        f"Seed: {contents.seed:,} objects, labelled exhaustively or imported.",
        *_crowd(contents.campaign),
        f"Set by a researcher: {contents.corrections:,} labels. "
        f"Imported without votes: {contents.imported:,}.",
    ]
    return "\n".join(f"- {line}" for line in lines)


def _crowd(campaign: Campaign) -> Iterator[str]:
    """What workers did, as opposed to what the settings would have had them do."""
    workers = campaign.workers.filter(pages__gt=0)
    if not workers.exists():
        yield "No crowd has worked in this campaign."
        return
    yield f"On a grid, {campaign.votes_needed} workers answer a question and the majority decides."
    if campaign.assignments.filter(kind=KIND).exists():
        fixed = campaign.questions and campaign.strategy != Campaign.Strategy.LEARNED
        aim = (
            f"{campaign.questions} questions an object"
            if fixed
            else f"a recall of {campaign.target_recall:.0%}"
        )
        yield (
            f"Other objects: only the questions chosen by the `{campaign.strategy}` strategy, "
            f"aiming at {aim}. A yes label always rests on a yes vote."
        )
    yield (
        f"Workers: {workers.count():,} ({campaign.get_marketplace_display()}), "
        f"{'after' if campaign.quiz else 'without'} a quiz. The votes of "
        f"{workers.filter(standing=Worker.Standing.DISCARDED).count():,} were set aside."
    )


def _quality(contents: Contents) -> str:
    agreement = "not known, since no question has two votes"
    if contents.pairs:
        agreement = (
            f"{contents.agreeing_pairs / contents.pairs:.1%} of the {contents.pairs:,} pairs of "
            "votes on one question are the same"
        )
    recall = "Recall was not estimated: that is done only once a planner has chosen questions."
    if estimate := estimates.report(contents.campaign):
        recall = f"{estimate.sentence} Estimated precision is {estimate.precision:.1%}."
    return f"- Agreement: {agreement}.\n- {recall}"


def _cost(campaign: Campaign) -> str:
    position, pay = budget.position(campaign), earnings.report(campaign)
    if not pay.rows and not position.spent:
        return "No work was bought in this campaign."
    currency = _plain(pay.currency)
    to_workers = sum(row.paid + row.owed for row in pay.rows)
    lines = [f"Work: {sum(row.hours for row in pay.rows):,.1f} hours."]
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        lines.append(
            f"Done by a team, whose time comes to {position.spent:,} {currency} at the "
            f"campaign's wage of {pay.target:,} an hour. cocoattr made no payments."
        )
    else:
        median = "not known" if pay.median_hourly is None else f"{pay.median_hourly:,}"
        lines += [
            f"Spent: {position.spent:,} {currency}, fees included.",
            f"Paid or owed to workers: {to_workers:,} {currency}.",
            f"Median hourly earnings: {median}, against a target of {pay.target:,}.",
        ]
        if not Recruitment.of(campaign).real_money:
            lines.append("The marketplace was a sandbox, so none of this money was real.")
    return "\n".join(f"- {line}" for line in lines)


def _sources(contents: Contents) -> str:
    images = contents.campaign.images.values_list("source_id", "licence").annotate(Count("id"))
    rows = [
        [contents.sources[pk].name, contents.sources[pk].split, count, licence or "not stated"]
        for pk, licence, count in images.order_by("source_id", "licence")
        if pk in contents.sources
    ]
    with_photos = {row[0] for row in rows}
    rows += [
        [source.name, source.split, 0, "not stated"]
        for source in contents.sources.values()
        if source.name not in with_photos
    ]
    credits = [
        f"- {_plain(source.name)}: {_plain(credit)}"
        for source in contents.sources.values()
        if (credit := coco_files.credit(source.coco))
    ]
    return "\n\n".join([_table(["Source", "Split", "Photos", "Licence"], rows), "\n".join(credits)])


def _table(header: list[str], rows: Iterable[list]) -> str:
    lines = [header, ["---"] * len(header)]
    lines += [[_plain(c) if isinstance(c, str) else f"{c:,}" for c in row] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _plain(text: str) -> str:
    """Users' text, unable to act as Markdown or HTML."""
    text = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|~]|\b_|_\b)", r"\\\1", text)
