"""The statistics and the label browser, against plain counts."""

from itertools import permutations

import numpy as np
import pytest

from cocoattr.algorithms.votes import Votes
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import gold, label_import, sheets, workers
from cocoattr.jobs.models import Pulse
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import (
    attribute_figures,
    changes,
    disputes,
    forecast,
    label_browser,
    lifecycle,
    overview,
    prospects,
    snapshots,
    worker_figures,
)
from economic.models import Plan
from tests.dashboard.world import at


@pytest.fixture
def voted(make_campaign):
    """90 objects, 3 voters. Words 0 to 2 are clear, 3 is a coin toss, and 4 is partly unasked."""
    campaign, rng = make_campaign(objects=90, attributes=5), np.random.default_rng(0)
    truth = rng.random((90, 5, 1)) < 0.4
    answers = truth ^ (rng.random((90, 5, 3)) < np.array([0.05, 0.05, 0.05, 0.5, 0.1])[:, None])
    voters = np.array([workers.join(campaign, "team", name).pk for name in "abc"])
    ids = np.array(campaign.instances.order_by("id").values_list("id", flat=True))
    with sheets.editing(campaign, ids[:-1]) as batch:
        rows, columns, turns = np.indices(answers[:-1].shape)
        votes = Votes.of(rows, columns, voters[turns], answers[:-1])
        batch.add(votes[(votes.attribute < 4) | (votes.object < 60)])
        batch.seed[:] = True
        batch.probabilities[:30, 4] = rng.integers(0, 251, 30)
    snapshots.refresh(campaign)
    return campaign, answers[:-1]


def test_frequency_agreement_and_cooccurrence_are_the_plain_counts(voted):
    campaign, answers = voted
    labels, figures = answers.sum(axis=2) >= 2, attribute_figures.of(campaign)
    words = list(campaign.attributes.all())
    for column, word in enumerate(words[:4]):
        it, votes = figures[word.pk], answers[:, column]
        pairs = np.concatenate([votes[:, pair] for pair in permutations(range(3), 2)])
        chance = votes.mean() ** 2 + (1 - votes.mean()) ** 2
        assert it.frequency == pytest.approx(labels[:, column].mean())
        assert it.agreement == pytest.approx(pairs[pairs[:, 0], 1].mean())
        assert it.kappa == pytest.approx(
            ((pairs[:, 0] == pairs[:, 1]).mean() - chance) / (1 - chance)
        )
    assert [word.column for word in words if figures[word.pk].read_differently] == [3]
    assert figures[words[4].pk].yes + figures[words[4].pk].no == 60
    partner = next(p for p in figures[words[0].pk].partners if p.attribute == words[1].pk)
    matrix = attribute_figures.cooccurrence(campaign)
    shown = matrix.objects[matrix.names.index("word 0")][matrix.names.index("word 1")]
    assert partner.objects == shown == (labels[:, 0] & labels[:, 1]).sum()


@pytest.mark.parametrize("label", label_browser.LABELS)
def test_paging_through_the_browser_finds_each_match_once(voted, label, monkeypatch):
    campaign, _ = voted
    monkeypatch.setattr(label_browser, "WINDOW", 17)
    monkeypatch.setattr(label_browser, "MOST_UNPACKED", 6)
    word, cat = campaign.attributes.get(column=4), campaign.categories.first()
    gold.correct(campaign.instances.order_by("id")[3], word, True)
    everything = label_browser.describe(campaign, campaign.instances.values("id"), [word])
    states = {"either": ("yes", "no"), "none": ("unasked", "undecided")}.get(label, [label])
    for category, least, most in [(None, 0, 1), (cat, 0, 1), (None, 0, 0.7), (None, 0.6, 1)]:
        expected = [
            each.id
            for each in everything
            if each.labels[0].label in states
            and (not category or each.category == category.name)
            and ((least, most) == (0, 1) or least <= (each.labels[0].confidence or 0) <= most)
            and ((least, most) == (0, 1) or each.labels[0].confidence is not None)
        ]
        wanted = {"least_confidence": least, "most_confidence": most, "category": category}
        found, after = [], 0
        while after is not None:
            page = label_browser.search(
                campaign, attribute=word, label=label, after=after, limit=4, **wanted
            )
            found, after = found + [each.id for each in page.results], page.after
        assert found == expected
        assert expected or label == "none"


def test_a_careless_worker_stands_out_and_their_disputes_outlast_a_discard(world):
    figures = worker_figures.of(world.campaign, [world.ann, world.cy])
    ann, cy = figures[world.ann.pk], figures[world.cy.pk]
    assert (ann.gold_accuracy, ann.gold_recall, ann.gold_answers) == (1, 1, 60)
    assert (cy.gold_accuracy, cy.agreement) == (0, 0)
    assert disputes.of(world.ann) == []
    before = disputes.of(world.cy)
    assert len(before) == disputes.MOST and before[0].against == "gold"
    workers.discard(world.cy)
    world.campaign.batches.update(settled=True)
    settle(world.campaign)
    assert disputes.of(world.cy) == before


def test_the_overview_lists_what_needs_the_researcher(world, owner):
    now = overview.of(world.campaign)
    assert {need.kind for need in now.needs} >= {"payments", "flags", "reports"}
    assert (now.objects, now.votes, now.yes_labels + now.no_labels) == (20, 360, 120)
    assert [stage.status for stage in now.stages] == ["skipped", "done", "skipped"]
    assert sum(period.pages for period in now.history) == 6
    world.campaign.jobs.filter(recurring=True).update(due="2020-01-01T00:00Z")
    Pulse.objects.update(time="2020-01-01T00:00Z")
    assert "Background work has stopped" in owner.get(at(world.campaign, "overview")).text


def test_the_duty_keeps_figures_current_and_survives_an_older_format(world):
    campaign = world.campaign
    campaign.snapshots.update(version=0, figures=b"[]")
    assert overview.of(campaign).votes == 0
    snapshots.keep_current(campaign)
    assert overview.of(campaign).votes == 360
    assert campaign.jobs.filter(name__endswith="keep_current", recurring=True).exists()


def test_the_forecast_follows_a_change_of_wage_at_once(draft):
    campaign, _ = draft
    before = overview.of(campaign).projected_cost
    lifecycle.configure(campaign, hourly_wage=24)
    assert float(overview.of(campaign).projected_cost) == pytest.approx(2 * float(before), abs=0.02)
    assert before > 0


def test_a_budget_that_cuts_the_work_short_is_not_shown_as_a_saving(make_campaign):
    campaign = make_campaign(objects=300, attributes=60)
    whole = overview.of(campaign)
    lifecycle.configure(campaign, budget=round(whole.projected_cost * 2 / 3))
    short = overview.of(campaign)
    assert short.projected_cost < whole.projected_cost
    assert short.costs[1].saving == pytest.approx(whole.costs[1].saving, abs=0.05)
    assert "budget_choice" in [need.kind for need in short.needs]


def test_an_imported_seed_is_free_in_every_forecast_and_so_no_saving(make_campaign, tmp_path):
    campaign = make_campaign(objects=300, attributes=30)
    lines = [",".join(["id", "category", *(word.name for word in campaign.attributes.all())])]
    for annotation_id, name in campaign.instances.values_list("annotation_id", "category__name"):
        lines.append(",".join([annotation_id, name, *"100" * 10]))
    (tmp_path / "seed.csv").write_text("\n".join(lines[:151]))
    label_import.import_labels(campaign, tmp_path / "seed.csv")
    before = overview.of(campaign).costs
    lifecycle.start(campaign)
    assert overview.of(campaign).costs == before != []


def test_a_running_campaign_s_forecast_follows_decisions_without_counting_again(
    make_campaign, monkeypatch
):
    campaign = make_campaign(objects=300, attributes=30)
    lifecycle.start(campaign)
    Campaign.objects.update(stage="economic")
    Plan.objects.update_or_create(campaign=campaign, defaults={"slots": 900, "objects_in_all": 200})
    campaign.refresh_from_db()
    before = snapshots.PROSPECTS.read_current(campaign)
    with monkeypatch.context() as patch:
        patch.delattr(forecast.Counts, "of")
        lifecycle.configure(campaign, hourly_wage=24)
        quick = snapshots.PROSPECTS.read_current(campaign)
    assert quick == prospects.take(campaign) != before
    retire = changes.Change("retire_category", [campaign.categories.first().pk])
    changes.apply(campaign, retire)
    assert snapshots.PROSPECTS.read_current(campaign).counts == forecast.Counts.of(campaign)
    assert forecast.Counts.of(campaign) != before.counts
