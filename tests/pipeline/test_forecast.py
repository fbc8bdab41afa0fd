"""Forecasts by arithmetic and from a seed, and what they say about a budget."""

import io
import json
from decimal import Decimal

import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from cocoattr.base.errors import UserError
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import forecast, lifecycle, outlook
from tests.economic.world import World


def command(*arguments):
    call_command("forecast", *map(str, arguments), "--json", stdout=(out := io.StringIO()))
    return json.loads(out.getvalue())


def costs(result):
    return {row["strategy"]: round(float(row["cost"])) for row in result["rows"]}


def test_the_papers_six_costs_come_out():
    costs = list(command("--paper")["paper"].values())
    assert costs == [60_480, 7_240, 102_600, 26_712, 2_469, 8_817]


@pytest.mark.parametrize(
    ("objects", "strategy", "cost"),
    [
        (20_112, "exhaustive", 7_240),
        (285_000, "exhaustive", 102_600),
        (265_000, "distance", 26_712),
        (24_492, "distance", 2_469),
        (24_492, "exhaustive", 8_817),
    ],
)
def test_the_ordinary_forecast_gives_them_too(objects, strategy, cost):
    sizes = ["--objects", objects, "--attributes", 196, "--seed-objects", 0]
    assert costs(command(*sizes, "--paper-prices"))[strategy] == cost


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give --campaign"),
        (["--objects", -5, "--attributes", 9], "--objects must be between"),
        (["--objects", 5, "--attributes", 9, "--seed-objects", 6], "--seed-objects"),
        (["--objects", 5, "--attributes", 9, "--wage", "nan"], "--wage"),
        (["--objects", 5, "--attributes", 9, "--plot", "plot.doc"], ".png, .svg or .pdf"),
        (["--campaign", "x", "--votes", 1], "Leave out --votes"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(CommandError, match=message):
        command(*arguments)


def test_a_small_vocabulary_is_advised_to_ask_everything(make_campaign):
    campaign = make_campaign(objects=90, attributes=8, strategy="distance")
    assert "Exhaustive only" in forecast.latest(campaign).advice
    assert "Exhaustive only" in outlook.outlook(campaign).notices[0]
    lifecycle.configure(campaign, strategy="exhaustive")
    assert forecast.latest(campaign).seed_objects == 30
    assert outlook.outlook(campaign).notices == []
    assert not command("--objects", 9000, "--attributes", 200)["advice"]


def test_without_a_seed_a_campaign_gets_arithmetic(make_campaign):
    campaign = make_campaign()
    assert command("--campaign", campaign.name)["basis"] == "arithmetic"
    with pytest.raises(UserError, match="100 fully labelled objects"):
        forecast.start(campaign)


@pytest.mark.django_db
def test_a_forecast_from_the_seed_foretells_the_campaign(tmp_path):
    world = World.start(200, 400, strategy="learned")
    lifecycle.pause(world.campaign)
    result = command("--campaign", world.campaign.name, "--plot", tmp_path / "plot.png")
    exhaustive, distance, learned = result["rows"]
    assert result["basis"] == "seed" and result["seed_objects"] == 200
    assert learned["answers"] < distance["answers"] < exhaustive["answers"]
    assert abs(learned["recall"] - 0.8) < 0.12 and len(learned["curve"]) > 2
    assert Image.open(tmp_path / "plot.png").width > 600

    lifecycle.configure(world.campaign, hourly_wage=Decimal(24))
    assert forecast.latest(world.campaign).rows[2].cost == pytest.approx(
        2 * Decimal(learned["cost"]), abs=Decimal("0.02")
    )
    lifecycle.start(world.campaign)
    foretold = learned["answers"]  # The seed was imported, so none of these are for it.
    assert 0.6 < foretold / (world.run().pages.count() * 20) < 1.6


@pytest.mark.django_db
def test_the_launch_page_can_have_it_made_in_the_background():
    world = World.start(100, 40)
    lifecycle.pause(world.campaign)
    job = forecast.start(world.campaign)
    settle(world.campaign)
    job.refresh_from_db()
    assert job.state == "done" and forecast.latest(world.campaign).basis == "seed"
