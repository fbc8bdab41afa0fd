import pytest

from cocoattr.simulation.sandbox.server import Sandbox, running
from tests.marketplaces.market import Market


@pytest.fixture
def sandbox(settings):
    with running(Sandbox()) as served:
        settings.SANDBOX_ENDPOINT = served.url
        settings.MTURK_ENDPOINT = settings.PROLIFIC_ENDPOINT = "local"
        yield served


@pytest.fixture
def launch(make_campaign, sandbox, settings, client):
    """Launch a campaign on a marketplace. Claims lapse at once, so that no test waits for one."""
    settings.CALL_LEASE_SECONDS = 0
    return lambda marketplace, **options: Market(
        make_campaign, sandbox, client, marketplace, **options
    )


@pytest.fixture(params=["mturk", "prolific"])
def paid(request):
    return request.param
