import io
import json
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

from cocoattr.pipeline import accounts, lifecycle
from tests.dashboard.world import at, browser_of, researcher, told

pytestmark = pytest.mark.django_db


def path(link):
    return urlsplit(link).path


def signed_in(client):
    return client.get("/admin/").status_code == 200


def link_in(response):
    return next((m.message for m in response.context["messages"] if m.extra_tags == "link"), None)


def test_the_first_researcher_has_no_password_and_a_link_that_works_once():
    user = accounts.first_researcher()
    assert user == accounts.first_researcher() and not user.has_usable_password()
    link, first, second = path(accounts.sign_in_link(user)), Client(), Client()
    first.get(link)
    assert second.get(link).status_code == 403
    assert signed_in(first) and not signed_in(second)


def test_the_first_researcher_is_never_someone_who_took_the_name():
    squatter = researcher(accounts.FIRST_NAME)
    assert accounts.first_researcher() != squatter


def test_a_link_expires(monkeypatch):
    link = path(accounts.sign_in_link(accounts.first_researcher()))
    later = datetime.now() + timedelta(days=4)
    monkeypatch.setattr(accounts._LinkTokens, "_now", lambda _: later)
    assert Client().get(link).status_code == 403


def test_a_preview_does_not_spend_a_link_to_a_public_server(settings):
    settings.PUBLIC_URL = "http://lab.example"
    link, person = path(accounts.sign_in_link(accounts.first_researcher())), Client()
    assert Client().get(link).status_code == 200
    person.post(link)
    assert signed_in(person)


def test_a_link_lets_its_holder_set_a_password_and_otherwise_the_old_one_is_needed():
    user, client = researcher("ola"), Client()
    new = {"new_password1": "a new long phrase", "new_password2": "a new long phrase"}
    assert browser_of(user).post("/admin/account/", new).status_code == 200
    user.refresh_from_db()
    client.get(path(accounts.sign_in_link(user)))
    assert client.post("/admin/account/", new).status_code == 302
    later = Client()
    later.post("/admin/login/", {"username": "ola", "password": "a new long phrase"})
    assert signed_in(later)


def test_a_token_is_shown_once_and_can_be_deleted():
    client = browser_of(researcher("ola"))
    key = client.post("/admin/account/token/", follow=True).context["key"]
    assert key not in client.get("/admin/account/").text
    script = Client(HTTP_AUTHORIZATION=f"Token {key}")
    assert script.get("/api/campaigns/").status_code == 200
    client.post("/admin/account/token/", {"do": "delete"})
    assert script.get("/api/campaigns/").status_code == 401


def test_the_signin_command_prints_a_link(monkeypatch):
    monkeypatch.setattr("cocoattr.base.home.prepare", lambda: None)
    researcher("ola")
    call_command("signin", "ola", "--json", stdout=(printed := io.StringIO()))
    client = Client()
    client.get(path(json.loads(printed.getvalue())["link"]))
    assert signed_in(client)


def test_an_owner_adds_a_new_colleague_who_signs_in_as_a_viewer(draft):
    campaign, client = draft
    wanted = {"name": "vic", "role": "viewer", "new_account": "on"}
    link = link_in(client.post(at(campaign, "members"), wanted, follow=True))
    assert "You are a viewer" in Client().get(path(link), follow=True).text


def test_adding_someone_never_opens_their_account(draft, make_campaign):
    campaign, client = draft
    victim = accounts.create("vera")
    make_campaign().memberships.create(user=victim, role="owner")
    again = client.post(
        at(campaign, "members"), {"name": "Vera", "role": "viewer", "new_account": 1}
    )
    assert "already an account" in again.text
    added = client.post(at(campaign, "members"), {"name": "vera", "role": "viewer"}, follow=True)
    member = campaign.memberships.get(user=victim)
    asked = client.post(at(campaign, "member", member.pk), {"do": "link"}, follow=True)
    assert link_in(added) is link_in(asked) is None
    assert "administrator" in told(asked)


def test_the_last_owner_stays(draft):
    campaign, client = draft
    member = campaign.memberships.get()
    for choice in ("remove", "viewer"):
        response = client.post(at(campaign, "member", member.pk), {"do": choice}, follow=True)
        assert "needs an owner" in told(response)


def test_a_superuser_can_close_an_account():
    admin, user = browser_of(accounts.first_researcher()), researcher("ola")
    theirs = browser_of(user)
    assert admin.get("/admin/auth/user/").status_code == 200
    admin.post(f"/admin/auth/user/{user.pk}/change/", {"username": "ola"})
    assert not User.objects.get(pk=user.pk).is_active and not signed_in(theirs)


@pytest.mark.parametrize("key", ["token", "password"])
def test_an_owner_gets_no_link_to_an_account_that_has_a_key_of_its_own(draft, key):
    campaign, client = draft
    vera = researcher("vera") if key == "password" else accounts.create("vera")
    if key == "token":
        accounts.new_token(vera)
    client.post(at(campaign, "members"), {"name": "vera", "role": "viewer"})
    member = campaign.memberships.get(user=vera)
    asked = client.post(at(campaign, "member", member.pk), {"do": "link"}, follow=True)
    assert link_in(asked) is None and "administrator" in told(asked)


@pytest.mark.parametrize("same_owner", [False, True])
def test_an_unused_link_never_comes_to_open_someone_elses_campaign(
    draft, make_campaign, same_owner
):
    campaign, client = draft
    wanted = {"name": "vera", "role": "owner"}
    kept = link_in(client.post(at(campaign, "members"), wanted | {"new_account": 1}, follow=True))
    owner = User.objects.get(username="ola") if same_owner else researcher("other")
    second = make_campaign(owner=owner)
    browser_of(owner).post(at(second, "members"), wanted)
    (holder := Client()).get(path(kept))
    assert second.memberships.count() == 2
    assert (holder.get(at(second, "overview")).status_code == 200) == same_owner


@pytest.mark.parametrize("choice", ["remove", "viewer"])
def test_a_former_owner_can_no_longer_decide_labels(draft, choice):
    campaign, client = draft
    leaver = researcher("lea", campaign)
    link = path(lifecycle.decide_myself(campaign, leaver))
    assert Client().get(link).status_code == 302
    client.post(at(campaign, "member", leaver.memberships.get().pk), {"do": choice})
    assert Client().get(link).status_code == 403


def test_closing_the_only_superuser_does_not_lock_the_installation():
    User.objects.filter(pk=accounts.first_researcher().pk).update(is_active=False)
    (client := Client()).get(path(accounts.sign_in_link(accounts.first_researcher())))
    assert signed_in(client)
