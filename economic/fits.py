"""Fitting the planner, and knowing when to fit it again."""

from functools import lru_cache

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from cocoattr.algorithms import planners
from cocoattr.algorithms.learned.fitting import MOST_ECONOMIC, MOST_SEED
from cocoattr.algorithms.planning import Objects, Planner, luck
from cocoattr.algorithms.workers import Tally
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sheets
from cocoattr.crowd.models import Sheet, Worker
from economic.models import Fit, Plan
from economic.rules import Rules, digest

SEED_GROWTH = 1.05


def current(campaign: Campaign, rules: Rules) -> Fit | None:
    """The newest fit, if it suits the rules."""
    fit = campaign.fits.defer("arrays").order_by("id").last()
    return fit if fit and fit.requires == rules.for_fitting else None


def planner(fit: Fit) -> Planner:
    return _loaded(fit.pk, fit.created)


@lru_cache(maxsize=4)
def _loaded(pk: int, created: object) -> Planner:
    """`created` tells apart two fits with one id, as after a restore."""
    return planners.load(Fit.objects.values_list("arrays", flat=True).get(pk=pk))


def outdated(campaign: Campaign, fit: Fit) -> bool:
    """Whether the seed, the categories or the votes that count have changed enough to matter."""
    seed = campaign.sheets.filter(seed=True).count()
    return fit.knows != _knowledge(campaign) or seed > fit.seed * SEED_GROWTH


def outgrown(fit: Fit, plan: Plan, rules: Rules) -> bool:
    """Whether enough economic answers have arrived since to learn from."""
    objects = plan.covered or plan.objects_in_all
    return not plan.finished and planners.refit_due(rules.settings, objects, plan.slots, fit.slots)


def make(campaign: Campaign, rules: Rules, gold: Tally) -> None:
    """Fit and store a planner. The one before it is kept for jobs that are still using it."""
    knows, slots = _knowledge(campaign), Plan.of(campaign).slots
    in_seed = campaign.sheets.filter(seed=True)
    size, economic = in_seed.count(), None
    if rules.learned and slots:
        asked = campaign.sheets.filter(seed=False).exclude(votes=b"")
        economic = sample(campaign, asked, MOST_ECONOMIC, rules.columns)
    seed = sample(campaign, in_seed, MOST_SEED, rules.columns)
    if seed.attributes != rules.columns or (economic and economic.attributes != rules.columns):
        return  # The vocabulary has just grown.
    if economic and (earlier := current(campaign, rules)) and not outdated(campaign, earlier):
        fitted = planners.refit(planner(earlier), seed, economic, rules.settings, gold)
    else:
        fitted = planners.fit(seed, rules.settings, economic, gold)
    arrays = planners.dump(fitted)
    with transaction.atomic():
        older = list(campaign.fits.order_by("-id").values_list("id", flat=True)[1:])
        campaign.fits.filter(id__in=older).delete()
        campaign.fits.create(
            requires=rules.for_fitting, knows=knows, seed=size, slots=slots, arrays=arrays
        )


def sample(campaign: Campaign, among: QuerySet[Sheet], most: int, columns: int) -> Objects:
    """At most so many of these objects, at random."""
    ids = np.array(among.values_list("pk", flat=True), np.int64)
    ids = ids[np.argsort(luck(ids, 1, campaign.random_seed).ravel())[:most]]
    return sheets.load(campaign, ids, columns).as_objects(campaign)


def _knowledge(campaign: Campaign) -> str:
    discarded = campaign.workers.filter(standing=Worker.Standing.DISCARDED)
    return digest(
        list(campaign.categories.order_by("id").values_list("id", "supercategory", "retired")),
        list(discarded.values_list("id", flat=True)),
        _seeded_columns(campaign),
    )


def _seeded_columns(campaign: Campaign) -> list[int]:
    """The attributes in use on which the seed has a label. A new one's can come after a fit."""
    columns = list(campaign.attributes.filter(retired=False).values_list("column", flat=True))
    lacking = set(columns)
    labels = campaign.sheets.filter(seed=True).values_list("labels", flat=True)
    for row in map(bytes, labels.iterator(chunk_size=100)):
        lacking = {at for at in lacking if at >= len(row) or row[at] == sheets.NOTHING}
        if not lacking:
            break
    return [column for column in columns if column not in lacking]
