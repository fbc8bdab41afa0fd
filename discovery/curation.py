"""The researcher's decisions about candidates, many at a time. `ids` are candidates' ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet, Sum

from cocoattr.base.errors import UserError
from cocoattr.base.tables import fold, quoted
from cocoattr.catalog import vocabulary
from cocoattr.catalog.imports import hold
from cocoattr.catalog.models import Attribute, Campaign
from cocoattr.catalog.vocabulary import Entry
from discovery.models import Candidate

State = Candidate.State
_MOST_USED_FIRST = ("-suggested", "-mined", "word")


def pending_count(campaign: Campaign) -> int:
    """How many groups have a word that waits for a decision."""
    return campaign.candidates.filter(state=State.PENDING).values("group").distinct().count()


def groups(campaign: Campaign, state: str = State.PENDING, search: str = "") -> QuerySet[Any]:
    """Rows of `group`, `words`, `times_suggested` and `times_mined`, the most used first.

    An empty `state` means any. Pass a page of the rows to `with_candidates`.
    """
    found = _in_state(campaign, state)
    if search := search.replace("\0", "").strip().lower():
        found = found.filter(group__in=found.filter(word__contains=search).values("group"))
    return (
        found.values("group")
        .annotate(words=Count("id"), times_suggested=Sum("suggested"), times_mined=Sum("mined"))
        .order_by("-times_suggested", "-times_mined", "group")
    )


def with_candidates(
    campaign: Campaign, rows: Iterable[Any], state: str = State.PENDING
) -> list[dict[str, Any]]:
    """The rows, each with its `candidates`, the most used first, in one query."""
    page = {row["group"]: {**row, "candidates": []} for row in rows}
    found = _in_state(campaign, state).filter(group__in=list(page)).select_related("attribute")
    for candidate in found.order_by(*_MOST_USED_FIRST):
        page[candidate.group]["candidates"].append(candidate)
    return list(page.values())


@transaction.atomic
def accept(
    campaign: Campaign, ids: Sequence[int], type: str = "", user: Any = None
) -> list[Attribute]:
    """Make one attribute of each group among these, named by its most used word.

    Words whose group has an attribute already join that one.
    """
    chosen = [c for c in _chosen(campaign, ids) if c.attribute_id is None]
    by_group = defaultdict(list)
    for candidate in chosen:
        by_group[candidate.group].append(candidate)
    settled = campaign.candidates.filter(group__in=list(by_group), attribute__retired=False)
    names = dict(settled.values_list("group", "attribute__name"))
    named = [(names.get(group, words[0].word), words) for group, words in by_group.items()]
    attributes = _attach(campaign, named, type)
    _log(campaign, "Accepted", chosen, user)
    return attributes


@transaction.atomic
def merge(
    campaign: Campaign, ids: Sequence[int], into: str = "", type: str = "", user: Any = None
) -> Attribute:
    """Make all of these one attribute: `into`, new or not, or else the most used word."""
    chosen = _chosen(campaign, ids)
    name = into.strip() or chosen[0].word
    moving = [c for c in chosen if not c.attribute or fold(c.attribute.name) != fold(name)]
    followers = _release(campaign, moving)
    (attribute,) = _attach(campaign, [(name, moving + followers)], type)
    _log(campaign, f"Merged into “{attribute.name}”:", chosen, user)
    return attribute


@transaction.atomic
def reject(campaign: Campaign, ids: Sequence[int], user: Any = None) -> int:
    """Rejected words are no longer shown to workers as hints."""
    return _undecide(campaign, ids, State.REJECTED, "Rejected", user)


@transaction.atomic
def reopen(campaign: Campaign, ids: Sequence[int], user: Any = None) -> int:
    """Take back a decision."""
    return _undecide(campaign, ids, State.PENDING, "Reopened", user)


@transaction.atomic
def set_type(campaign: Campaign, ids: Sequence[int], type: str, user: Any = None) -> int:
    """Give these words a type, and any attributes that they have become."""
    chosen, type = _chosen(campaign, ids), vocabulary.checked(Entry("word", type)).type
    Candidate.objects.filter(pk__in=[c.pk for c in chosen]).update(type=type)
    campaign.attributes.filter(pk__in={c.attribute_id or 0 for c in chosen}).update(type=type)
    _log(campaign, f"Gave the type “{type}” to", chosen, user)
    return len(chosen)


def _in_state(campaign: Campaign, state: str) -> QuerySet[Candidate]:
    return campaign.candidates.filter(Q(state=state) if state else Q())


def _chosen(campaign: Campaign, ids: Sequence[int]) -> list[Candidate]:
    """Locked, and the most used first."""
    if not 0 < len(ids) <= 10_000:
        raise UserError("Choose at least one word, and at most 10,000.")
    hold(campaign)
    wanted = {int(pk) for pk in ids}
    found = campaign.candidates.filter(pk__in=[pk for pk in wanted if 0 < pk < 2**63])
    if len(found.select_for_update(no_key=True).order_by("id").only("id")) < len(wanted):
        raise UserError("Some of those words are not candidates of this campaign. Reload the list.")
    return list(found.select_related("attribute").order_by(*_MOST_USED_FIRST))


def _attach(
    campaign: Campaign, named: list[tuple[str, list[Candidate]]], type: str
) -> list[Attribute]:
    active = dict(campaign.attributes.filter(retired=False).values_list("name", "type"))
    types = {fold(name): kind for name, kind in active.items()}
    entries = [
        Entry(name, type or types.get(fold(name)) or next((w.type for w in words if w.type), ""))
        for name, words in named
    ]
    attributes = vocabulary.add_attributes(campaign, entries)
    for attribute, (_, words) in zip(attributes, named, strict=True):
        for candidate in words:
            made_it = candidate is words[0] and attribute.name not in active
            candidate.state = State.ACCEPTED if made_it else State.MERGED
            candidate.attribute, candidate.type = attribute, attribute.type
    changed = [candidate for _, words in named for candidate in words]
    Candidate.objects.bulk_update(changed, ["state", "attribute", "type"], batch_size=200)
    return attributes


def _release(campaign: Campaign, leaving: list[Candidate]) -> list[Candidate]:
    """Retire the attributes that these made, and return the other words merged into those."""
    made = [c.attribute for c in leaving if c.state == State.ACCEPTED and c.attribute]
    campaign.refresh_from_db(fields=["stage"])
    if made and campaign.stage != Campaign.Stage.DISCOVERY:
        raise UserError(
            f"{quoted(made[0].name)} is being labelled already. Rename or retire it among the "
            "campaign's attributes instead."
        )
    campaign.attributes.filter(pk__in=[attribute.pk for attribute in made]).update(retired=True)
    others = campaign.candidates.filter(attribute__in=made)
    return list(others.exclude(pk__in=[candidate.pk for candidate in leaving]))


def _undecide(campaign: Campaign, ids: Sequence[int], state: str, verb: str, user: Any) -> int:
    chosen = _chosen(campaign, ids)
    for words, new in ((_release(campaign, chosen), State.PENDING), (chosen, state)):
        Candidate.objects.filter(pk__in=[c.pk for c in words]).update(state=new, attribute=None)
    _log(campaign, verb, chosen, user)
    return len(chosen)


def _log(campaign: Campaign, verb: str, words: list[Candidate], user: Any) -> None:
    if words:
        more = f" and {len(words) - 10} more" if len(words) > 10 else ""
        campaign.log(f"{verb} {', '.join(c.word for c in words[:10])}{more}.", user)
