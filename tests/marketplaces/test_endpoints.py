"""These tests only read configuration: none sends anything."""

import runpy

import pytest

from cocoattr.base.errors import UserError
from cocoattr.marketplaces import endpoints
from cocoattr.marketplaces import settings as marketplace_settings
from cocoattr.marketplaces.clients.mturk import boto_client
from cocoattr.marketplaces.clients.prolific import api_token, http_client
from cocoattr.marketplaces.errors import Refused


def test_with_nothing_set_both_clients_point_at_this_machine(monkeypatch, settings):
    for name in ("SANDBOX", "MTURK", "PROLIFIC"):
        monkeypatch.delenv(f"COCOATTR_{name}_ENDPOINT", raising=False)
    defaults = runpy.run_path(marketplace_settings.__file__)
    for name in defaults["__all__"]:
        setattr(settings, name, defaults[name])
    turk = boto_client(endpoints.configured("mturk"))
    assert turk.meta.endpoint_url == "http://127.0.0.1:8765"
    assert turk.meta.config.retries["total_max_attempts"] == 1
    assert http_client(endpoints.configured("prolific")).base_url.host == "127.0.0.1"


def test_boto3_is_never_left_to_choose():
    with pytest.raises(ValueError, match="needs an endpoint"):
        boto_client(endpoints.Endpoint("mturk", ""))


@pytest.mark.parametrize(
    ("value", "real", "site"),
    [
        ("sandbox", False, "https://workersandbox.mturk.com"),
        ("Production", True, "https://www.mturk.com"),
        ("https://proxy.example.org/", True, "https://www.mturk.com"),
        ("http://127.0.0.1:9000", False, "http://localhost:9000"),
    ],
)
def test_only_known_sandboxes_count_as_pretend_money(settings, value, real, site):
    settings.MTURK_ENDPOINT = value
    endpoint = endpoints.configured("mturk")
    assert (endpoint.real_money, endpoint.worker_site) == (real, site)


@pytest.mark.parametrize(
    "value", ["prod", "sandbox", "http://example.org", "https://me:pw@example.org"]
)
def test_an_unclear_or_unsafe_endpoint_is_refused(settings, value):
    settings.PROLIFIC_ENDPOINT = value
    with pytest.raises(UserError, match="COCOATTR_PROLIFIC_ENDPOINT"):
        endpoints.configured("prolific")


@pytest.mark.parametrize("token", ["", "“secret”", "Token secret"])
def test_a_token_that_was_pasted_wrong_is_explained_and_not_shown(monkeypatch, token):
    monkeypatch.setenv("PROLIFIC_TOKEN", token)
    with pytest.raises(Refused, match="PROLIFIC_TOKEN") as refusal:
        api_token()
    assert "secret" not in str(refusal.value)
