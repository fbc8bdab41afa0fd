"""Every address in the URL conf, tried by people who should not get in."""

from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.test import Client

from cocoattr.marketplaces import team
from cocoattr.pipeline import accounts
from tests.dashboard.world import World, browser_of, routes

METHODS = ("get", "post", "put", "patch", "delete")
OPEN_TO_ALL = {"healthz", "admin:login", "admin:logout", "api:root"}
# About the visitor's own account, or their own campaigns.
PERSONAL = {
    *("dashboard:home", "dashboard:account", "dashboard:token"),
    *("api:docs", "api:schema", "api:campaigns-list"),
    *("admin:index", "admin:search", "admin:jsi18n"),
    *("admin:password_change", "admin:password_change_done"),
}
OWNERS_ONLY = {
    *("dashboard:make_gold", "dashboard:change"),
    *("api:campaign-launch", "api:gold-proposal", "api:worker-link"),
}
# They change only the visitor's own searches.
VIEWERS_MAY_POST = ("dashboard:search", "dashboard:meaning", "dashboard:describe")
VIEWERS_MAY_POST += ("api:search-", "api:meaning-", "api:description-")
BY_LINK = ("crowd", "marketplaces")


def stored():
    kept = ("catalog", "crowd", "marketplaces", "discovery", "exhaustive", "economic", "jobs")
    tables = [model for model in apps.get_models() if model._meta.app_label in kept]
    return {model: list(model.objects.order_by("pk").values_list()) for model in tables}


def with_token(user):
    client = browser_of(user)
    client.defaults["HTTP_AUTHORIZATION"] = f"Token {accounts.new_token(user)}"
    return client


def as_worker(world):
    """Someone who has opened their link, and offers its token wherever one might fit."""
    client, link = Client(), urlsplit(team.link(world.ann)).path
    token = client.get(link).url.split("/")[-2]
    assert client.get(f"/work/{token}/").status_code == 200
    client.defaults["HTTP_AUTHORIZATION"] = f"Token {token}"
    client.cookies["sessionid"] = token
    return client


def turned_away(response):
    to_login = response.status_code == 302 and response.url.startswith("/admin/login/")
    return to_login or response.status_code in (401, 403, 404, 405)


def test_no_address_escapes_these_tests():
    spaces = {route.name.rpartition(":")[0] for route in routes()}
    assert spaces == {"", "admin", "api", "dashboard", *BY_LINK}
    outside = [route.pattern for route in routes() if ":" not in route.name]
    assert outside == ["/healthz", "/"]
    unnamed = [route.pattern for route in routes() if route.name in ("api:", "dashboard:")]
    assert not unnamed


def test_strangers_are_turned_away_everywhere(world, tmp_path):
    rival = World(tmp_path)
    visitors = {"anonymous": Client(), "worker": as_worker(world), "rival": with_token(rival.owner)}
    before, let_in, tried = stored(), [], 0
    for route, address in world.addresses("admin", "api", "dashboard", *BY_LINK):
        for who, client in visitors.items():
            if route.name in OPEN_TO_ALL or (who == "rival" and route.name in PERSONAL):
                continue
            for method in METHODS if route.name.startswith("api") else METHODS[:2]:
                tried += 1
                if not turned_away(response := getattr(client, method)(address)):
                    let_in.append((who, method, address, response.status_code))
    assert not let_in
    assert tried > 1000

    # Nor does their own campaign's address open the rows of another.
    for route, address in world.addresses("api", "dashboard", campaign_id=rival.campaign.pk):
        if "campaign_id" in route.arguments and set(route.arguments) - {"campaign_id", "grid"}:
            for method in METHODS:
                if not turned_away(response := getattr(visitors["rival"], method)(address)):
                    let_in.append((method, address, response.status_code))
    assert not let_in
    assert stored() == before
    for address in ("/admin/", "/api/campaigns/"):
        listing = visitors["rival"].get(address).text
        assert f" {rival.campaign.pk}" in listing
        assert f"/script&gt; {world.campaign.pk}<" not in listing
        assert f'/script> {world.campaign.pk}"' not in listing


def test_a_viewer_reads_what_an_owner_does_and_changes_nothing(world):
    owner, viewer = with_token(world.owner), with_token(world.viewer)
    addresses = [
        (route, address)
        for route, address in world.addresses("admin", "api", "dashboard", *BY_LINK)
        if route.name not in OPEN_TO_ALL | PERSONAL and not route.name.startswith("api:search-")
    ]
    opened = 0
    for route, address in addresses:
        if "campaign_id" not in route.arguments:
            assert turned_away(viewer.get(address)), address
            continue
        status, seen = owner.get(address).status_code, viewer.get(address)
        assert seen.status_code == (403 if route.name in OWNERS_ONLY else status), address
        opened += seen.status_code == 200
        assert seen.streaming or b"/join/team/" not in seen.content, address
    assert opened > 50

    before = stored()
    for route, address in addresses:
        for method in () if route.name.startswith(VIEWERS_MAY_POST) else METHODS[1:]:
            response = getattr(viewer, method)(address)
            allowed = [403] if "campaign_id" in route.arguments else [403, 404, 405]
            assert response.status_code in allowed, (method, address)
    assert stored() == before


@pytest.mark.parametrize("address", ["/admin/", "/api/campaigns/"])
def test_a_viewer_cannot_make_a_campaign_to_spend_from(draft, address):
    campaign, client = draft
    campaign.memberships.update(role="viewer")
    wanted = {"name": "mine", "marketplace": "prolific"}
    as_json = {"content_type": "application/json"} if "api" in address else {}
    assert client.post(address, wanted, **as_json).status_code == 403
    campaign.memberships.update(role="owner")
    assert client.post(address, wanted, **as_json).status_code in (201, 302)


def test_a_post_from_another_site_is_refused(draft):
    campaign, client = draft
    client.handler.enforce_csrf_checks = True
    assert client.post(f"/admin/campaigns/{campaign.pk}/launch/").status_code == 403
    assert client.post(f"/api/campaigns/{campaign.pk}/launch/").status_code == 403
