from django.db import connection
from django.test.utils import CaptureQueriesContext

from cocoattr.catalog import vocabulary
from cocoattr.pipeline import snapshots
from tests.dashboard.world import World, browser_of, researcher


def queries(world):
    client, counts = browser_of(world.owner), []
    for route, address in world.addresses("dashboard", "api"):
        if route.name not in ("api:schema", "dashboard:sign_in"):
            client.get(address)  # The first visit may draw a crop, or make a row of defaults.
            with CaptureQueriesContext(connection) as made:
                response = client.get(address)
                b"".join(response.streaming_content if response.streaming else [])
            counts.append((route.name, response.status_code, len(made)))
    return counts


def test_no_page_or_endpoint_makes_more_queries_in_a_larger_campaign(db, tmp_path):
    small, large = World(tmp_path), World(tmp_path, size=4)
    for number in range(5):
        researcher(f"colleague{number}", large.campaign, "viewer")
        large.campaign.categories.create(name=f"category {number}")
        vocabulary.add_attributes(large.campaign, [vocabulary.Entry(f"more {number}")])
        large.campaign.log("Looked", large.viewer)
    small.campaign.memberships.create(user=large.owner)
    snapshots.refresh(large.campaign)
    few, many = queries(small), queries(large)
    assert sum(status == 200 for _, status, _ in few) > 60
    assert [pair for pair in zip(few, many, strict=True) if pair[0] != pair[1]] == []
