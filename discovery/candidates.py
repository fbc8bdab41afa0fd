"""Recording the words that corpora and workers bring, and offering them as hints."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import F, Sum

from cocoattr.base import bulk
from cocoattr.catalog.imports import hold
from cocoattr.catalog.models import Campaign
from discovery.models import Candidate, Mention
from discovery.variants import group_of

HINTS = 12
HINT_POOL = 60


def _locked(campaign: Campaign, types: Mapping[str, str]) -> dict[str, Candidate]:
    """The candidates for these words, made if new. Always locked in order, to avoid deadlock."""
    Candidate.objects.bulk_create(
        [
            Candidate(campaign=campaign, word=word, group=group_of(word), type=types[word])
            for word in sorted(types)
        ],
        ignore_conflicts=True,
        batch_size=500,
    )
    found = campaign.candidates.filter(word__in=list(types)).order_by("id")
    return {candidate.word: candidate for candidate in found.select_for_update(no_key=True)}


@transaction.atomic
def suggest(campaign: Campaign, category_id: int, words: Sequence[str]) -> None:
    """Count the words that a worker typed on one HIT."""
    found = _locked(campaign, dict.fromkeys(words, "")).values()
    campaign.candidates.filter(pk__in=[c.pk for c in found]).update(suggested=F("suggested") + 1)
    Mention.objects.bulk_create(Mention(candidate=c, category_id=category_id) for c in found)


@transaction.atomic
def store_mined(
    campaign: Campaign, corpus: str, counts: Mapping[tuple[int, str], int], types: Mapping[str, str]
) -> int:
    """Replace a corpus's counts by (category id, word). Returns how many words are new."""
    hold(campaign)
    before = campaign.candidates.count()
    found = _locked(campaign, types)
    earlier = Mention.objects.filter(candidate__campaign=campaign, corpus=corpus)
    touched = {*earlier.values_list("candidate_id", flat=True), *(c.pk for c in found.values())}
    earlier.delete()
    Mention.objects.bulk_create(
        (
            Mention(candidate=found[word], category_id=category, corpus=corpus, count=count)
            for (category, word), count in counts.items()
        ),
        batch_size=500,
    )
    mined = Mention.objects.filter(candidate__campaign=campaign).exclude(corpus="")
    totals = Counter(dict(mined.values_list("candidate_id").annotate(Sum("count")).order_by()))
    bulk.update(Candidate, ["mined"], [(pk, totals[pk]) for pk in sorted(touched)])
    return campaign.candidates.count() - before


def hints(campaign: Campaign, category_id: int, seed: int) -> list[str]:
    """A random sample of the words found so far: the category's own, else any."""
    usable = campaign.candidates.exclude(state=Candidate.State.REJECTED)
    own = usable.filter(mentions__category=category_id).annotate(times=Sum("mentions__count"))
    # Half of the pool is what workers typed, which a large corpus would otherwise drown.
    rows: list[Candidate] = [
        *own.filter(suggested__gt=0).order_by("-suggested", "-id")[: HINT_POOL // 2],
        *own.order_by("-times", "id")[: HINT_POOL // 2],
    ]
    if len(rows) < 2 * HINTS:
        rows += usable.order_by("-suggested", "-mined", "id")[:HINTS]
    pool = sorted({row.group: row.word for row in reversed(rows)}.values())
    return random.Random(seed).sample(pool, min(HINTS, len(pool)))
