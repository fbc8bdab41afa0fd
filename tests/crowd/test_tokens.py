import re
import time

import pytest

from cocoattr.crowd import tokens, workers
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from tests.cast import Person


@pytest.fixture
def person(make_campaign):
    campaign = make_campaign(objects=20, strategy="exhaustive")
    lifecycle.start(campaign)
    settle(campaign)
    return Person(campaign, "a")


def tiles(response):
    return re.findall(r'src="(/work/picture/[^"]+)"', response.text)


def test_a_page_can_be_framed_and_sets_no_cookie(client, person):
    response = client.get(tokens.work_url(person.sitting))
    assert response.status_code == 200
    assert not response.cookies and "X-Frame-Options" not in response


def test_images_are_cacheable_and_open_only_what_was_issued(client, person):
    tile = tiles(client.get(tokens.work_url(person.sitting)))[0]
    assert "max-age" in client.get(tile)["Cache-Control"]
    other = person.worker.campaign.instances.order_by("id").last().pk
    assert client.get(re.sub(r"/\d+-([0-9a-f]{24})", rf"/{other}-\1", tile)).status_code == 404


def test_a_changed_token_opens_nothing(client, person):
    neighbour = Person(person.worker.campaign, "b").sitting.pk
    address = tokens.work_url(person.sitting).replace(f"/{person.sitting.pk}-", f"/{neighbour}-")
    assert client.get(address).status_code == 403


@pytest.mark.parametrize("how", ["revoked", "expired"])
def test_pages_and_images_close_with_the_token(client, person, monkeypatch, how):
    address = tokens.work_url(person.sitting)
    tile = tiles(client.get(address))[0]
    if how == "revoked":
        workers.revoke(person.worker)
    else:
        later = time.time() + 5 * tokens.DAY
        monkeypatch.setattr(time, "time", lambda: later)
    assert (client.get(address).status_code, client.get(tile).status_code) == (403, 404)
    assert client.post(f"{address}{person.take().pk}/submit").status_code == 403


def test_requests_past_the_limit_are_refused(client, person, settings, monkeypatch):
    monkeypatch.setattr("cocoattr.crowd.rate._counts", {})
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    settings.WORKER_REQUESTS_PER_MINUTE = 2
    address = tokens.work_url(person.sitting)
    assert [client.get(address).status_code for _ in range(3)] == [200, 200, 429]
