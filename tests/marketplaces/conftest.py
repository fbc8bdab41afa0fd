import pytest

from cocoattr.simulation.sandbox.server import Sandbox, running


@pytest.fixture
def sandbox(settings):
    with running(Sandbox()) as served:
        settings.SANDBOX_ENDPOINT = served.url
        settings.MTURK_ENDPOINT = settings.PROLIFIC_ENDPOINT = "local"
        yield served
