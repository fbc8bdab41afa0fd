import pytest

from tests.dashboard.world import World, browser_of, researcher


@pytest.fixture
def world(db, tmp_path):
    return World(tmp_path)


@pytest.fixture
def owner(world):
    return browser_of(world.owner)


@pytest.fixture
def draft(make_campaign):
    """A campaign that has not started, and its owner's browser."""
    campaign = make_campaign()
    return campaign, browser_of(researcher("ola", campaign))
