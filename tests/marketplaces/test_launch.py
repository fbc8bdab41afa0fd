"""What stands between a researcher and real money. A sandbox on loopback plays the real thing."""

import ssl
import subprocess
import threading
from decimal import Decimal
from wsgiref.simple_server import make_server

import pytest
from django.core.handlers.wsgi import WSGIHandler

from cocoattr.base.errors import UserError
from cocoattr.marketplaces import launching
from cocoattr.marketplaces.clients.prolific import ProlificClient
from cocoattr.marketplaces.endpoints import Endpoint
from cocoattr.marketplaces.errors import Refused
from cocoattr.pipeline import lifecycle
from cocoattr.simulation.sandbox import prolific_api
from cocoattr.simulation.sandbox.prolific_state import ApiError
from tests import needs, services


@pytest.fixture
def real_money(monkeypatch):
    monkeypatch.setattr(Endpoint, "real_money", True)


@pytest.fixture
def https(tmp_path, monkeypatch, settings, transactional_db):
    """Serve a WSGI application as the public address, with a certificate that we trust."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    command = [needs.program("openssl"), *request.split(), *options]
    subprocess.run(command, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with make_server("127.0.0.1", 0, None) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        settings.PUBLIC_URL = f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server.set_app
        server.shutdown()


def login_wall(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    return [b"Please sign in"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": None}, "Set a budget"),
        ({"budget": Decimal("0.50")}, "One visit can cost"),
        ({"hourly_wage": Decimal(7)}, "at least 8 USD"),
    ],
)
def test_a_launch_that_cannot_work_is_refused(launch, options, cause):
    market = launch("prolific", launched=False, **options)
    with pytest.raises(UserError, match=cause):
        lifecycle.launch(market.campaign)
    market.campaign.refresh_from_db()
    assert (market.campaign.state, market.recruitment.phase) == ("draft", "draft")


def test_the_review_names_an_empty_account_a_missing_quiz_and_an_absent_sandbox(
    launch, paid, settings
):
    market = launch(paid, launched=False)
    lifecycle.configure(market.campaign, quiz=True)
    market.wallet.balance = 100
    quiz, funds = lifecycle.review_launch(market.campaign).problems
    assert "gold grid" in quiz
    assert "Add funds" in funds
    settings.SANDBOX_ENDPOINT = f"http://127.0.0.1:{services.free_port()}"
    assert "cocoattr sandbox" in launching.review(market.campaign).problems[0]


def test_the_pilot_takes_a_tenth_of_the_budget_at_most(launch, paid):
    review = launching.review(launch(paid, launched=False, budget=Decimal(40)).campaign)
    assert Decimal(3) < review.pilot_cost <= 4


def test_real_money_needs_its_own_confirmation_and_https(launch, paid, real_money, sandbox):
    campaign = launch(paid, launched=False).campaign
    with pytest.raises(UserError, match="with real money"):
        lifecycle.launch(campaign)
    with pytest.raises(UserError, match="HTTPS"):
        lifecycle.launch(campaign, real_money=True)
    assert not sandbox.calls


def test_a_simulated_campaign_never_spends_real_money(launch, real_money):
    campaign = launch("mturk", launched=False, simulated=True).campaign
    assert "simulated" in launching.review(campaign).problems[0]


def test_the_public_address_must_serve_a_crop(https, launch, real_money, client):
    market = launch("mturk", launched=False)
    https(login_wall)
    with pytest.raises(UserError, match="did not serve a test image"):
        lifecycle.launch(market.campaign, real_money=True)
    https(WSGIHandler())
    lifecycle.launch(market.campaign, real_money=True)
    assert market.recruitment.phase == "pilot"
    assert client.get("/join/probe/1/").status_code == 404


def test_keys_are_kept_from_a_local_sandbox(launch, paid, sandbox, monkeypatch):
    for name in ("PROLIFIC_TOKEN", "AWS_ACCESS_KEY_ID"):
        monkeypatch.setenv(name, "SECRET123")
    sent = []
    sandbox.observers.append(lambda name, request, reply: sent.append(str(request.headers)))
    launch(paid).visit("ada")
    assert sent
    assert "SECRET123" not in "".join(sent)


def test_a_token_echoed_in_an_error_is_not_passed_on(sandbox, monkeypatch):
    def echo(prolific, call):
        raise ApiError(401, "Token SECRET123 is not valid.")

    monkeypatch.setitem(prolific_api.ROUTES, "GET users/me/", (echo, 200))
    monkeypatch.setattr(Endpoint, "local", False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PROLIFIC_TOKEN", "SECRET123")
    with pytest.raises(Refused, match="Token … is not valid"):
        ProlificClient(Endpoint("prolific", sandbox.url)).read("users/me/")
