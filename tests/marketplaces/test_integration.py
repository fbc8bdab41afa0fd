"""The requester's calls against the sandbox that the environment names, or else a fresh one."""

import os

import pytest

from cocoattr.marketplaces import endpoints
from cocoattr.marketplaces.adapters import paid as adapter_of
from cocoattr.marketplaces.adapters.base import Shown


def test_a_batch_is_posted_read_back_and_closed(launch, paid, settings):
    name = f"{paid.upper()}_ENDPOINT"
    setattr(settings, name, os.environ.get(f"COCOATTR_{name}") or "local")
    endpoint = endpoints.configured(paid)
    if not endpoint.local:
        pytest.skip("tests have no real keys and no public address")
    market = launch(paid)
    market.tick()
    batch, adapter = market.campaign.batches.get(), adapter_of(market.recruitment)
    listing = adapter.look(batch)
    assert (batch.endpoint, listing.shown, listing.places) == (endpoint.url, Shown.OPEN, 3)
    market.wind_up()
    batch.refresh_from_db()
    assert (adapter.look(batch).shown, batch.settled) == (Shown.ENDED, True)
