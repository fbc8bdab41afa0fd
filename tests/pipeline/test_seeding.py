"""The seed grows in steps, and keeps to its share of the budget."""

from decimal import Decimal

import numpy as np
import pytest

from cocoattr.algorithms import seed_growth
from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.catalog import imports, vocabulary
from cocoattr.catalog.models import BOX_FIELDS, Object
from cocoattr.crowd import hits, label_import, sheets, submissions
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import forecast, lifecycle, outlook, seeding
from cocoattr.pipeline.forecast_costs import Prices
from cocoattr.simulation import team_crowd
from economic.models import Plan
from tests.cast import Person, ticks, truth, work_until_idle
from tests.economic.world import table

pytestmark = pytest.mark.django_db


def without_photos(objects, attributes, **settings):
    campaign = lifecycle.create("large", simulated=True, quiz=False, random_seed=1, **settings)
    source = imports.new_source(campaign, "made up").pk
    kinds = [campaign.categories.create(name=f"thing {i}").pk for i in range(29)]
    rows = ((campaign.pk, source, kinds[i % 29], str(i), 0, 0, 0, 0) for i in range(objects))
    bulk.insert(
        Object, ["campaign_id", "source_id", "category_id", "annotation_id", *BOX_FIELDS], rows
    )
    vocabulary.add_attributes(campaign, [vocabulary.Entry(f"word {i}") for i in range(attributes)])
    return campaign


def seed_size(campaign):
    return campaign.sheets.filter(seed=True).count()


def test_the_papers_size_on_15000_dollars_at_12_an_hour():
    campaign = without_photos(180_000, 200, marketplace="mturk", budget=Decimal(15_000))
    rows = {row.strategy: row for row in forecast.latest(campaign).rows}
    seed = forecast.latest(campaign).seed_objects
    # Ten grids for each of three votes, at two minutes, with MTurk's fee and 15% of overhead.
    seed_cost = seed * 360 * 12 / 3600 * 1.2 * 1.15
    assert 0.29 * 15_000 < seed_cost <= 0.3 * 15_000
    assert 15_000 < rows["learned"].cost < rows["distance"].cost < rows["exhaustive"].cost

    view = outlook.outlook(campaign)
    short = view.shortfall
    assert short.objects == 180_000 - seed and short.chosen == "thin"
    assert 50_000 < short.objects_at_target < 90_000
    assert 0.4 < short.recall_if_thin < 0.6
    assert view.cost_to_go <= 15_000 and "too small for the target" in view.notices[0]

    outlook.configure(campaign, shortfall="fewer", seed_budget_share=0.1)
    assert outlook.outlook(campaign).shortfall.chosen == "fewer"
    assert outlook.outlook(campaign).shortfall.objects_at_target > short.objects_at_target
    lifecycle.configure(campaign, budget=short.budget_needed)
    assert outlook.outlook(campaign).shortfall is None


def test_a_bad_choice_is_refused(make_campaign):
    with pytest.raises(UserError, match="shortfall"):
        outlook.configure(make_campaign(), shortfall="both")


def test_the_seed_doubles_until_that_no_longer_pays(monkeypatch):
    campaign = without_photos(2900, 4, seed_share=0.5, grid_objects=50, votes_needed=1)
    weighed = []

    def next_size(seed, settings, remaining, seed_object_slots):
        weighed.append(len(seed))
        return 2 * len(seed) if len(weighed) == 1 else None

    monkeypatch.setattr(seed_growth, "next_size", next_size)
    monkeypatch.setattr("economic.planning.advance", lambda campaign: False)
    lifecycle.start(campaign)
    work_until_idle(campaign, [Person(campaign, "a")])

    assert weighed == [261, 522]
    assert seed_size(campaign) == 522 and campaign.stage == "economic"
    assert campaign.events.filter(text__contains="would not pay").count() == 1


def test_the_real_learning_curve_stops_a_seed_that_has_nothing_left_to_teach(monkeypatch):
    campaign = without_photos(1160, 6, seed_share=0.6, grid_objects=50)
    monkeypatch.setattr(Prices, "of", lambda campaign: Prices.papers())
    monkeypatch.setattr("economic.planning.advance", lambda campaign: False)
    lifecycle.start(campaign)
    category = dict(campaign.instances.values_list("id", "category_id"))

    def by_category(slots):
        return (np.array([category[pk] for pk in slots["object"]]) + slots["attribute"]) % 3 == 0

    work_until_idle(campaign, [Person(campaign, name, by_category) for name in "abc"])
    assert campaign.stage == "economic" and seed_size(campaign) <= 200


def test_a_seed_that_proves_slow_is_cut_to_its_share():
    campaign = without_photos(2900, 20, strategy="distance", budget_hours=Decimal(10))
    lifecycle.start(campaign)
    settle(campaign)
    assert seed_size(campaign) == 290
    for member in team_crowd.hire(campaign, "abc"):
        person = Person(campaign, member.worker.name)
        for _ in range(4):
            page = person.take()
            submissions.submit(person.sitting.pk, page.pk, ticks(truth(page.slots)), seconds=360)
    settle(campaign)

    # Three hours now buy a hundred objects. The forty that were begun are kept.
    assert 87 <= seed_size(campaign) <= 125
    assert campaign.sheets.filter(seed=True).exclude(votes=b"").count() == 40
    assert hits.open_work(campaign).assignments <= 27


def test_a_word_that_an_imported_seed_lacks_is_asked_of_objects_with_photos(make_campaign):
    campaign = make_campaign(objects=60, attributes=5, strategy="distance", questions=1)
    imported = table(90, attributes=4)
    imported.ids = [f"old {row}" for row in imported.ids]
    imported.categories = ["cat", "dog", "bus"] * 30
    label_import.import_table(campaign, imported, "old.csv")
    lifecycle.start(campaign)
    work_until_idle(campaign, [Person(campaign, name) for name in "abc"])

    seed = sheets.load(campaign, campaign.sheets.filter(seed=True).values_list("pk", flat=True))
    assert (seed.labels[:, 4] >= 0).sum() == 6
    assert campaign.stage == "done"
    assert seeding.expected(seeding.Census.of(campaign), campaign.policy, Plan.of(campaign)) == 6
