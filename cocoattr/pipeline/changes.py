"""Changing attributes and categories in mid-campaign, with the price shown first.

A vote is an answer to the word as it was then, and is never edited. So an attribute whose meaning
changes is retired with its labels, and a new column is asked in its place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db import transaction

from cocoattr.base.errors import UserError
from cocoattr.base.tables import fold, quoted, tidy
from cocoattr.catalog import categories, imports, vocabulary
from cocoattr.catalog.models import Attribute, Campaign, Category, Object
from cocoattr.jobs import queue
from cocoattr.pipeline import outlook, seeding, stages
from cocoattr.pipeline.forecast_costs import Prices, Work
from economic.models import Policy
from exhaustive import planning as exhaustive

ACTIONS = {
    "add_attribute": "Add an attribute",
    "redefine_attribute": "Redefine an attribute",
    "merge_attributes": "Merge attributes",
    "retire_attribute": "Retire an attribute",
    "restore_attribute": "Restore an attribute",
    "merge_categories": "Merge categories",
    "redefine_category": "Rename or regroup a category",
    "retire_category": "Retire a category",
    "restore_category": "Restore a category",
}


@dataclass(frozen=True)
class Change:
    action: str
    ids: Sequence[int] = ()  # Of attributes or of categories. A merge keeps the first one's name.
    name: str = ""
    type: str = ""
    definition: str = ""
    supercategory: str = ""
    # False: the meaning is the same, so the (first) attribute's labels stay, and nothing is asked.
    ask_again: bool = True


@dataclass(frozen=True)
class Quote:
    summary: str
    answers: int
    hours: float
    cost: Decimal
    currency: str


@dataclass(frozen=True)
class _Effect:
    """A change that has been checked: what it means, what it will have asked, and how to do it."""

    summary: str
    work: Work
    perform: Callable[[], object]


def quote(campaign: Campaign, change: Change) -> Quote:
    """What the change would do and about what it would cost. Nothing is changed."""
    effect = _effect(campaign, change)
    return _quote(campaign, effect.summary, effect.work)


@transaction.atomic
def apply(campaign: Campaign, change: Change, user: Any = None) -> Quote:
    """Make the change. A finished campaign reopens by itself if there is more to ask."""
    imports.hold(campaign)
    effect = _effect(campaign, change)
    effect.perform()
    exhaustive.replan(campaign)
    stages.replan_pages(campaign)
    campaign.log(effect.summary, user)
    queue.wake(campaign)
    return _quote(campaign, effect.summary, effect.work)


def quote_objects(campaign: Campaign, count: int) -> Quote:
    """The price of importing this many more objects, of new categories or of old ones."""
    return _quote(campaign, f"Label {count:,} more objects.", _for_objects(campaign, count))


def quote_target(campaign: Campaign, recall: float) -> Quote:
    """What reaching this recall would add. Everything bought so far counts towards it."""
    if not 0.3 <= recall <= 0.99:
        raise UserError("A target recall is between 0.3 and 0.99.")
    prices = Prices.of(campaign)
    now, then = (outlook.needs(campaign, prices, target).slots for target in (None, recall))
    summary = f"Go on to a recall of {recall:.0%}, asking only what is missing."
    return _quote(campaign, summary, prices.slot * max(then - now, 0))


def _quote(campaign: Campaign, summary: str, work: Work) -> Quote:
    return Quote(summary, round(work.answers), work.hours, work.amount, campaign.currency)


def _effect(campaign: Campaign, change: Change) -> _Effect:
    if change.action not in ACTIONS:
        raise UserError(f"{quoted(change.action)} is no change. Use {', '.join(ACTIONS)}.")
    verb, _, subject = change.action.partition("_")
    about_words = subject.startswith("attribute")
    known: Any = campaign.attributes if about_words else campaign.categories
    ids, noun = list(dict.fromkeys(change.ids)), "attribute" if about_words else "category"
    found = known.in_bulk(ids)
    if len(found) < len(ids):
        raise UserError(f"The campaign has no such {noun}. Reload the page and choose again.")
    chosen = [found[pk] for pk in ids]
    if verb == "add" and chosen:
        raise UserError("A new attribute takes no ids. To replace one, redefine it.")
    if verb == "merge" and len(chosen) < 2:
        raise UserError("Choose at least two to merge.")
    if verb == "redefine" and len(chosen) != 1:
        raise UserError(f"Choose one {noun} to redefine.")
    if verb in ("retire", "restore") and not chosen:
        raise UserError(f"Choose an {noun}." if about_words else f"Choose a {noun}.")
    for each in chosen:
        if each.retired != (verb == "restore"):
            raise UserError(f"{quoted(each.name)} is {'' if each.retired else 'not '}retired.")
    if verb == "retire" and not known.filter(retired=False).exclude(pk__in=ids).exists():
        raise UserError(f"A campaign needs at least one {noun}. Pause it instead.")
    return (_attributes if about_words else _categories)(campaign, verb, chosen, change)


def _names(chosen: Sequence[Attribute | Category]) -> str:
    return ", ".join(quoted(each.name) for each in chosen)


def _attributes(campaign: Campaign, verb: str, chosen: list[Attribute], change: Change) -> _Effect:
    rows = campaign.attributes.filter(pk__in=[attribute.pk for attribute in chosen])
    if verb == "retire":
        summary = f"Retire {_names(chosen)}: no longer asked or exported. The votes are kept."
        return _Effect(summary, Work(), lambda: rows.update(retired=True))
    if verb == "restore":
        summary = f"Restore {_names(chosen)} with the earlier votes, for at most this price."
        work = _for_attribute(campaign) * len(chosen)
        return _Effect(summary, work, lambda: rows.update(retired=False))

    first = chosen[0] if chosen else Attribute(name="")
    entry = vocabulary.checked(
        vocabulary.Entry(
            change.name or first.name,
            change.type or first.type,
            change.definition or first.definition,
        )
    )
    for other in campaign.attributes.exclude(pk__in=rows):
        if fold(other.name) == fold(entry.name):
            way = "Restore it" if other.retired else "Merge with it"
            raise UserError(f"The campaign has {quoted(other.name)}. {way}, or use another name.")
    if verb == "redefine" and entry == (first.name, first.type, first.definition):
        raise UserError("Nothing would change. Give a new name, type or definition.")

    if chosen and not change.ask_again:

        def reword() -> None:
            _set_aside(campaign, chosen[1:], entry.name)
            vocabulary.edit_attribute(first, **entry._asdict())

        rest = f" Retire {_names(chosen[1:])}, whose labels are not used." if chosen[1:] else ""
        summary = f"Keep the labels of {quoted(first.name)} for {quoted(entry.name)}.{rest}"
        return _Effect(summary, Work(), reword)

    def ask_anew() -> None:
        _set_aside(campaign, chosen, entry.name)
        vocabulary.add_attributes(campaign, [entry])

    retired = f"Retire {_names(chosen)} and the labels so far. " if chosen else ""
    summary = f"{retired}Ask {quoted(entry.name)} of the seed, and then wherever it is likely."
    return _Effect(summary, _for_attribute(campaign), ask_anew)


def _set_aside(campaign: Campaign, attributes: list[Attribute], successor: str) -> None:
    """Retire them. One whose name lives on is numbered, as in "wet (version 1)"."""
    taken = set(map(fold, campaign.attributes.values_list("name", flat=True)))
    for attribute in attributes:
        if fold(attribute.name) == fold(successor):
            names = (f"{attribute.name[:80]} (version {n})" for n in range(1, len(taken) + 2))
            attribute.name = next(name for name in names if fold(name) not in taken)
        attribute.retired = True
        attribute.save(update_fields=["name", "retired"])


def _categories(campaign: Campaign, verb: str, chosen: list[Category], change: Change) -> _Effect:
    rows = campaign.categories.filter(pk__in=[category.pk for category in chosen])
    first = chosen[0]
    if verb == "retire":
        summary = f"Retire {_names(chosen)}: nothing more is asked about them. Labels are kept."
        return _Effect(summary, Work(), lambda: rows.update(retired=True))
    if verb == "restore":
        summary = f"Restore {_names(chosen)} with their labels, for at most this price."
        objects = Object.objects.filter(category__in=chosen).exclude(image=None)
        work = _for_objects(campaign, objects.count())
        return _Effect(summary, work, lambda: rows.update(retired=False))

    name = tidy(change.name) or first.name
    group = tidy(change.supercategory) or first.supercategory
    if not all(text.isprintable() and len(text) <= categories.MAX_NAME for text in (name, group)):
        raise UserError(f"A name is at most {categories.MAX_NAME} printable characters.")
    others = campaign.categories.exclude(pk=first.pk).values_list("name", flat=True)
    if fold(name) in map(fold, others):
        raise UserError(f"The campaign has a category {quoted(name)}. Merge into it instead.")

    def regroup() -> None:
        # Emptied categories stay, retired, so importing their file again adds nothing twice.
        merged = rows.exclude(pk=first.pk)
        campaign.instances.filter(category__in=merged).update(category=first)
        merged.update(retired=True)
        rows.filter(pk=first.pk).update(name=name, supercategory=group)

    within = f" in {quoted(group)}" if group else ""
    summary = f"Make {_names(chosen)} the category {quoted(name)}{within}. All labels stay."
    return _Effect(summary, Work(), regroup)


def _for_attribute(campaign: Campaign) -> Work:
    """One more column: asked of all the seed, and of other objects as often as the average one."""
    if seeding.is_imported(campaign, Policy.of(campaign)):
        raise UserError(
            "This campaign uses its imported seed as it is, so it could not learn a new attribute. "
            "Let the seed grow first, in the campaign's settings."
        )
    prices, census = Prices.of(campaign), seeding.Census.roughly(campaign)
    needs = outlook.needs(campaign, prices)
    work = prices.grids(census.objects - needs.objects, 1)
    if campaign.stage in (Campaign.Stage.ECONOMIC, Campaign.Stage.DONE) or not work.answers:
        work += prices.grids(seeding.for_new_words(census), census.attributes + 1)
    return work + prices.slot * (needs.objects * needs.slots_each / max(census.attributes, 1))


def _for_objects(campaign: Campaign, count: int) -> Work:
    prices, census = Prices.of(campaign), seeding.Census.roughly(campaign)
    needs = outlook.needs(campaign, prices)
    in_seed = count * (
        1 - needs.objects / census.objects if census.objects else campaign.seed_share
    )
    rest = (count - in_seed) * needs.slots_each
    return prices.grids(in_seed, census.attributes) + prices.slot * rest
