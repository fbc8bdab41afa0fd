"""The OpenAPI schema is complete, and no request drawn from it makes the server fail."""

import os

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import call_command
from django.db import close_old_connections, transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from cocoattr.pipeline import accounts
from tests.dashboard.world import api_of, researcher

EXAMPLES = int(os.environ.get("COCOATTR_TEST_EXAMPLES", 4))
# The world's row for each kind of address that takes an `id`.
ROWS = {"categories": "category", "meanings": "attribute", "searches": "search"}


@pytest.fixture
def application():
    """As with Django's test client, requests share the test's connection."""
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def test_the_schema_is_valid_and_guesses_nothing(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")


def test_schemathesis_finds_no_server_error(world, application):
    headers = {"Authorization": f"Token {accounts.new_token(world.owner)}"}
    schema = schemathesis.openapi.from_wsgi("/api/schema/", application, headers=headers)
    ids, statuses = world.ids, []

    def fuzz(operation):
        part = operation.path.split("/")[4 % len(operation.path.split("/"))]
        real = {**ids, "id": ids.get(f"{ROWS.get(part, part[:-1])}_id")}
        valid = operation.as_strategy()
        invalid = operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)
        has_input = len(operation.body) or len(operation.query)

        @settings(max_examples=EXAMPLES if has_input else 1, phases=[Phase.generate])
        @given(st.one_of(valid, invalid) if has_input else valid)
        def send(case):
            # Random ids would find nothing but 404s.
            case.path_parameters = {name: real[name] for name in case.path_parameters or {}}
            with transaction.atomic():
                response = case.call(headers=headers)
                transaction.set_rollback(True)
            statuses.append(response.status_code)
            case.validate_response(
                response, checks=[not_a_server_error, response_schema_conformance]
            )

        send()

    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in operations:
        fuzz(operation)
    assert len(operations) > 90
    assert sum(status < 300 for status in statuses) > 80 and 400 in statuses


def test_a_forged_cursor_or_a_number_that_is_none_is_refused(world):
    client, prefix = api_of(world.owner), f"/api/campaigns/{world.campaign.pk}/"
    assert client.get(prefix + "events/?cursor=cD1hYmM=").status_code == 404
    assert client.patch(prefix, {"target_recall": "nan"}).status_code == 400
    assert client.post("/api/campaigns/", {"name": "x", "seed_share": "nan"}).status_code == 400


@pytest.mark.parametrize(
    ("body", "cause"),
    [("[" * 5000, "nested"), ('{"strategy": "\\ud800"}', "JSON"), (" " * 3_000_000, "2.5 MB")],
    ids=["deep", "half a character", "large"],
)
def test_an_unreadable_body_is_refused_with_its_cause(make_campaign, body, cause):
    campaign = make_campaign()
    client, address = api_of(researcher("ola", campaign)), f"/api/campaigns/{campaign.pk}/"
    reply = client.patch(address, body, content_type="application/json")
    assert reply.status_code == 400 and cause in reply.json()["detail"]
