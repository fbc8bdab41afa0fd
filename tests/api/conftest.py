import pytest

from tests.dashboard.world import World, api_of


@pytest.fixture
def world(db, tmp_path):
    return World(tmp_path)


class Calls:
    """Calls under one campaign, which must give the expected status."""

    def __init__(self, campaign, user):
        self.client, self.prefix = api_of(user), f"/api/campaigns/{campaign.pk}/"

    def __call__(self, method, path, body=None, status=None):
        reply = getattr(self.client, method)(self.prefix + path, body)
        assert reply.status_code in ([status] if status else range(200, 300)), reply.text
        return reply.json() if reply.content else None


@pytest.fixture
def calls():
    return Calls
