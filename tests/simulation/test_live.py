"""A simulation gives the same figures in the database as in memory."""

import pytest

from cocoattr.algorithms.planning import Settings
from cocoattr.algorithms.simulator import simulate
from cocoattr.base.label_tables import LabelTable, read_label_table, write_label_table
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import counting
from cocoattr.simulation import live
from tests import needs
from tests.economic import world


def rows(table, part, columns=slice(None)):
    names = table.ids[part], table.categories[part], table.supercategories[part]
    return LabelTable(*names, table.attributes[columns], table.shares[part, columns])


@pytest.mark.django_db
def test_learned_costs_the_same_with_a_noisy_crowd():
    table, settings = world.table(900), Settings(page_size=25)
    memory = simulate(world.scenario(table, 300, "noisy", 10), settings)
    outcome = live.run(world.scenario(table, 300, "noisy", 10), settings, table)

    expected, found = (each.figures(table.shares[300:]) for each in (memory, outcome))
    assert found["slots_per_object"] == pytest.approx(expected["slots_per_object"], rel=0.15)
    assert found["recall"] == pytest.approx(expected["recall"], abs=0.04)
    assert found["answers_per_object"] <= found["slots_per_object"]
    campaign = Campaign.objects.get()
    assert campaign.simulated and counting.rebuild(campaign, repair=False) == 0


@pytest.mark.django_db
def test_a_seed_of_decided_labels_is_imported_as_such():
    table, settings = world.table(160), Settings("distance", questions=3)
    table.shares[100:] = (table.shares[100:] + 1) / 3
    memory = simulate(world.scenario(table, 100, "replay"), settings)
    outcome = live.run(world.scenario(table, 100, "replay"), settings, table)
    assert (outcome.labels == memory.labels).all()
    assert outcome.finished == memory.finished == "target"


@pytest.mark.parametrize("where", ["installation", "production"])
def test_distance_agrees_on_real_votes(request, tmp_path, where):
    """On SQLite, and on PostgreSQL with a Celery worker."""
    sun = read_label_table(needs.shared("data/labels/sun-test.csv"))
    sun.categories = sun.supercategories
    for name, part in [("seed", slice(0, None, 5)), ("test", slice(1, None, 20))]:
        write_label_table(tmp_path / f"{name}.csv", rows(sun, part, slice(30)))
    site = request.getfixturevalue(where)
    if where == "production":
        site.worker("--concurrency", 1)
    options = ["--strategy", "distance", "--crowd", "replay", "--questions", 4]
    command = ["simulate", tmp_path / "seed.csv", tmp_path / "test.csv", *options]

    memory = site.json(*command, "--out", tmp_path / "memory")
    in_database = site.json(*command, "--live", "--out", tmp_path / "live")

    for figure in ("answers_per_object", "slots_per_object", "rounds", "recall", "precision"):
        assert in_database[figure] == memory[figure]
    labels = [(tmp_path / folder / "labels.csv").read_text() for folder in ("memory", "live")]
    assert labels[0] == labels[1]
