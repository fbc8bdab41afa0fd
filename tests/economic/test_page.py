"""The economic page in a browser."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cocoattr.catalog import vocabulary
from cocoattr.crowd import tokens
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from tests.cast import Person
from tests.economic.world import World


def test_a_page_is_worked_by_keyboard(make_campaign, site, page, accessible, tmp_path):
    campaign = make_campaign(objects=180, attributes=2, strategy="distance", questions=1)
    for attribute in campaign.attributes.all():
        vocabulary.edit_attribute(attribute, definition="Round, <b>not</b> square.")
        attribute.examples.set(campaign.instances.filter(annotation_id__in=["1", "2", "3"]))
    lifecycle.start(campaign)
    people = [Person(campaign, name) for name in "abc"]
    settle(campaign)
    for person in people:
        person.work()
    settle(campaign)

    page.goto(site + tokens.work_url(people[0].sitting))
    page.wait_for_selector("#submit:enabled")
    assert "Round, <b>not</b> square." in page.inner_text(".instructions")
    assert page.locator(".examples img").count() >= 1
    for key in ("1", "0", "Enter", "3"):
        page.keyboard.press(key)
    page.screenshot(path=tmp_path / "tiles.png")
    accessible(page)
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")

    done = campaign.assignments.get(kind="economic", state="counted")
    assert done.answers.nonzero()[0].tolist() == [0, 9, 12]


@pytest.mark.django_db
def test_a_page_takes_as_many_queries_in_a_large_campaign_as_in_a_small_one(client):
    def queries(objects):
        world = World.start(objects=objects, questions=1)
        settle(world.campaign)
        address = tokens.work_url(world.team[0])
        with CaptureQueriesContext(connection) as captured:
            assert client.get(address).status_code == 200
            assert client.post(f"{address}{world.pages.get().pk}/submit").status_code == 200
        return len(captured)

    queries(100)  # Whatever is cached on first use.
    assert queries(3000) <= queries(100) < 40
