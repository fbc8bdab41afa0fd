"""How large the seed gets: step by step, within its share of the budget, while more still pays.

A *step* from 0 to 1 scales the campaign's seed share and floor, so every size keeps the categories
in proportion, and each is a superset of the one before.
"""

import math
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import Count, Q

from cocoattr.algorithms import seed_growth
from cocoattr.algorithms.votes import UNASKED
from cocoattr.base import bulk
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, hours, sheets
from cocoattr.jobs import queue
from cocoattr.marketplaces import pay
from cocoattr.pipeline.forecast_costs import Prices
from economic import fits
from economic.models import Plan, Policy
from economic.rules import Rules, digest
from exhaustive import planning as exhaustive
from exhaustive import seed

# The pace is known only roughly, so the seed is resized only for a difference of this much.
SLACK = 1.1
SMALLEST_STEP = 1e-4
# A learning curve from fewer objects than this is noise.
FEWEST_TO_WEIGH = 200
# Objects that are asked a word which the imported seed, having no photos, cannot be asked.
FOR_NEW_WORDS = 200


@dataclass(frozen=True)
class Census:
    campaign: Campaign
    # Per category: objects that can be asked about, and seed objects that cannot.
    sizes: list[tuple[int, int]]
    seeded: int
    attributes: int

    @classmethod
    def of(cls, campaign: Campaign) -> "Census":
        askable = hits.askable(campaign).values_list("category")
        rows = list(askable.annotate(Count("id"), seed=Count("id", filter=Q(sheet__seed=True))))
        in_seed = campaign.instances.filter(sheet__seed=True).values_list("category")
        have = dict(in_seed.annotate(Count("id")))
        return cls(
            campaign,
            [(size, have.get(pk, 0) - seeded) for pk, size, seeded in rows],
            sum(row[2] for row in rows),
            campaign.attributes.filter(retired=False).count(),
        )

    @classmethod
    def roughly(cls, campaign: Campaign) -> "Census":
        """Totals only. Once a round has been planned, they come without counting every object."""
        outside = Plan.of(campaign).objects_in_all
        if not outside or "exhaustive" in (campaign.stage, campaign.strategy):
            return cls.of(campaign)
        seeded = campaign.sheets.filter(seed=True).count()
        if not campaign.simulated:
            seeded = max(seeded - campaign.instances.filter(image=None).count(), 0)
        attributes = campaign.attributes.filter(retired=False).count()
        return cls(campaign, [(outside + seeded, 0)], seeded, attributes)

    @property
    def objects(self) -> int:
        return sum(size for size, _ in self.sizes)

    def seed_at(self, step: float) -> int:
        share, floor = _scaled(self.campaign, step)
        wanted = (seed.quota(self.campaign, size, share, floor) - had for size, had in self.sizes)
        return sum(count for count in wanted if count > 0)

    def step_for(self, objects: float) -> float:
        """The largest step whose seed has at most this many objects, or else the smallest."""
        if self.seed_at(1) <= objects:
            return 1
        low, high = SMALLEST_STEP, 1.0
        while high > 1.002 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.seed_at(middle) <= objects else (low, middle)
        return low


def _scaled(campaign: Campaign, step: float) -> tuple[float, int]:
    return campaign.seed_share * step, round(campaign.seed_floor * step)


def budget_seconds(campaign: Campaign) -> float | None:
    """Seconds of work that the whole budget buys, spent or not. None without a budget."""
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        budgeted = hours.budgeted(campaign)
        return budgeted and budgeted * 3600
    return float(campaign.budget) / pay.cost_per_second(campaign) if campaign.budget else None


def largest_step(census: Census, policy: Policy) -> float:
    """The step at which the seed has used its share of the budget."""
    if (seconds := budget_seconds(census.campaign)) is None:
        return 1
    each = Prices.of(census.campaign).grids(1, max(census.attributes, 1)).seconds
    return census.step_for(policy.seed_budget_share * seconds / each)


def expected(census: Census, policy: Policy, plan: Plan) -> int:
    """Askable objects in the finished seed. While it may yet stop early, the most it can be."""
    if census.campaign.strategy == Campaign.Strategy.EXHAUSTIVE:
        return census.objects
    if is_imported(census.campaign, policy):
        return census.seeded
    final = plan.seed_step and plan.seed_final == _terms(census.campaign, policy)
    step = plan.seed_step if final and plan.seed_step else largest_step(census, policy)
    return max(census.seed_at(step), census.seeded)


def is_imported(campaign: Campaign, policy: Policy) -> bool:
    return policy.seed == Policy.Seed.IMPORTED and campaign.sheets.filter(seed=True).exists()


def advance(campaign: Campaign) -> bool:
    """Post the grids that the seed needs now. True once it is complete, and will grow no more."""
    policy, plan = Policy.of(campaign), Plan.of(campaign)
    if campaign.strategy == Campaign.Strategy.EXHAUSTIVE:
        return exhaustive.advance(campaign)
    if is_imported(campaign, policy):
        return True
    step, terms = plan.seed_step, _terms(campaign, policy)
    if step is None:
        census = Census.of(campaign)
        step = largest_step(census, policy)
        if _in_steps(campaign, policy):
            first = seed_growth.first_size(census.objects, len(census.sizes))
            step = min(step, census.step_for(max(first, FEWEST_TO_WEIGH)))
        _set_step(plan, step)
    elif campaign.stage == Campaign.Stage.EXHAUSTIVE and budget_seconds(campaign):
        step = _within_budget(campaign, policy, plan, step)
    if not exhaustive.advance(campaign, *_scaled(campaign, step)):
        return False
    if plan.seed_final == terms:
        return True
    if queue.unfinished(weigh, campaign).exists():
        return False
    census = Census.of(campaign)
    most = largest_step(census, policy)
    if census.seed_at(most) <= census.seeded * (1 if most == 1 else SLACK):
        return _finish(census, plan, terms)
    if _in_steps(campaign, policy):
        queue.enqueue(weigh, campaign)
        return False
    _set_step(plan, most)
    exhaustive.advance(campaign, *_scaled(campaign, most))
    return False


def _in_steps(campaign: Campaign, policy: Policy) -> bool:
    return policy.seed != Policy.Seed.WHOLE and campaign.strategy == Campaign.Strategy.LEARNED


def _terms(campaign: Campaign, policy: Policy) -> str:
    """When one of these changes, the seed's size is thought through again."""
    return digest(
        (
            str(campaign.strategy),
            float(campaign.seed_share),
            campaign.seed_floor,
            campaign.seed_cap,
        ),
        (float(campaign.budget or 0), float(campaign.budget_hours or 0)),
        (str(policy.seed), policy.seed_budget_share, sheets.width(campaign)),
    )


def _set_step(plan: Plan, step: float) -> None:
    Plan.objects.filter(pk=plan.pk).update(seed_step=step)


def _within_budget(campaign: Campaign, policy: Policy, plan: Plan, step: float) -> float:
    """If grids prove slower than was assumed, release seed objects that nobody has started on."""
    census = Census.of(campaign)
    most = largest_step(census, policy)
    if most >= step or census.seed_at(step) <= census.seed_at(most) * SLACK:
        return step
    untouched = campaign.sheets.filter(seed=True, votes=b"", imported=b"")
    ids = np.array(untouched.values_list("pk", flat=True), np.int64)
    with transaction.atomic():
        _set_step(plan, most)
        exhaustive.replan(campaign)
        started = hits.busy_objects(campaign)
        # The next look at the seed draws as many again as the smaller step asks for.
        for chunk in bulk.chunks(np.setdiff1d(ids, started)):
            with sheets.editing(campaign, chunk) as batch:
                batch.seed = np.isin(np.arange(len(batch)), batch.votes.object)
        campaign.log(
            f"Cut the seed to about {census.seed_at(most):,} objects, to keep it within "
            f"{policy.seed_budget_share:.0%} of the budget"
        )
    return most


def for_new_words(census: Census) -> int:
    """How many objects must join the seed for it to learn a word that it has not met."""
    enough = min(FOR_NEW_WORDS, math.ceil(census.campaign.seed_share * census.objects))
    return max(enough - census.seeded, 0)


def _finish(census: Census, plan: Plan, terms: str) -> bool:
    campaign = census.campaign
    if (more := for_new_words(census)) and _has_unknown_words(campaign):
        others = hits.askable(campaign).exclude(sheet__seed=True)
        ids = np.array(others.values_list("id", flat=True), np.int64)
        with sheets.editing(campaign, ids[seed.shuffled(campaign, ids)[:more]]) as batch:
            batch.seed[:], batch.verdicts[:] = True, UNASKED
        queue.wake(campaign)
        return False
    Plan.objects.filter(pk=plan.pk).update(seed_final=terms)
    return True


def _has_unknown_words(campaign: Campaign) -> bool:
    active = list(campaign.attributes.filter(retired=False).values_list("column", flat=True))
    labels = campaign.sheets.filter(seed=True).values_list("labels", flat=True)
    grid = sheets.unpack_grid(list(labels), sheets.width(campaign))
    return bool((grid[:, active] == UNASKED).all(axis=0).any())


@queue.job(long=True)
def weigh(campaign: Campaign) -> None:
    """Decide from the seed's learning curve whether it takes another step."""
    policy, plan, rules = Policy.of(campaign), Plan.of(campaign), Rules.of(campaign)
    if not _in_steps(campaign, policy) or hits.unfinished(campaign, "grid"):
        return
    census, prices, terms = Census.of(campaign), Prices.of(campaign), _terms(campaign, policy)
    known = fits.sample(campaign, campaign.sheets.filter(seed=True), fits.MOST_SEED, rules.columns)
    object_price = prices.grids(1, census.attributes).seconds / prices.slot.seconds
    remaining = census.objects - census.seeded
    size = seed_growth.next_size(known, rules.settings, remaining, object_price)
    step = plan.seed_step or SMALLEST_STEP
    if size:
        wanted = census.step_for(census.seeded + size - len(known))
        step = max(step, min(wanted, largest_step(census, policy)))
    _set_step(plan, step)
    if census.seed_at(step) > census.seeded:
        campaign.log(f"Growing the seed to {census.seed_at(step):,} objects")
    elif _finish(census, plan, terms):
        campaign.log(f"The seed ends at {len(known):,} objects: more would not pay for itself")
    if campaign.state == Campaign.State.RUNNING:
        exhaustive.advance(campaign, *_scaled(campaign, step))
    queue.wake(campaign)
