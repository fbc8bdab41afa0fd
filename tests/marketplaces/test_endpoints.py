"""These tests only read configuration: none sends anything."""

import runpy

import pytest

from cocoattr.base.errors import UserError
from cocoattr.marketplaces import endpoints
from cocoattr.marketplaces import settings as marketplace_settings
from cocoattr.marketplaces.clients.mturk import boto_client
from cocoattr.marketplaces.clients.prolific import http_client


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


@pytest.mark.parametrize("value", ["prod", "sandbox", "http://example.org"])
def test_an_unclear_or_unencrypted_endpoint_is_refused(settings, value):
    settings.PROLIFIC_ENDPOINT = value
    with pytest.raises(UserError, match="COCOATTR_PROLIFIC_ENDPOINT"):
        endpoints.configured("prolific")
