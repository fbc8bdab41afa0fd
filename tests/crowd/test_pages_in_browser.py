import numpy as np
import pytest
from playwright.sync_api import expect

from cocoattr.catalog import vocabulary
from cocoattr.crowd import hits, tokens
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from tests.cast import Person, make_gold

HOSTILE = '<script>alert(1)</script>"'


@pytest.fixture
def person(site, make_campaign):
    campaign = make_campaign(objects=30, attributes=19, strategy="exhaustive")
    vocabulary.add_attributes(campaign, [vocabulary.Entry(HOSTILE, "action", HOSTILE)])
    lifecycle.start(campaign)
    settle(campaign)
    person = Person(campaign, "a")
    person.address = site + tokens.work_url(person.sitting)
    return person


def ready(page):
    expect(page.locator("#submit")).to_be_enabled(timeout=30_000)


def test_a_grid_is_done_by_keyboard_and_leads_to_the_next(page, person, accessible):
    page.goto(person.address)
    ready(page)
    accessible(page)
    expect(page.locator(".chip").first).to_contain_text(HOSTILE)
    for key in ["a", "c", "Enter", "b", "ArrowRight", "Space", "+"]:
        page.keyboard.press(key)
    expect(page.locator("#zoom img")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("1 page done")).to_be_visible()
    done = person.worker.assignments.get(state="counted")
    assert np.flatnonzero(done.answers).tolist() == [0, 2, 21, 22]
    expect(page.locator("[name=yes]:checked")).to_have_count(0)


@pytest.mark.parametrize("storage", ["allowed", "denied"])
def test_ticks_survive_a_reload(page, person, storage):
    if storage == "denied":
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1 }})")
    page.goto(person.address)
    ready(page)
    page.locator("[name=yes]").nth(45).check()
    if storage == "denied":
        page.wait_for_event("response", lambda response: response.url.endswith("/draft"))
    page.reload()
    expect(page.locator("[name=yes]:checked")).to_have_value("45")


def test_ticks_survive_a_failed_submit(page, person):
    page.goto(person.address)
    ready(page)
    page.keyboard.press("d")
    page.route("**/submit", lambda route: route.abort(), times=1)
    page.locator("#submit").click()
    expect(page.locator("#status")).to_contain_text("Not saved")
    page.locator("#submit").click()
    expect(page.get_by_text("1 page done")).to_be_visible()
    assert person.worker.assignments.get(state="counted").answers.sum() == 1


def test_a_page_cannot_be_submitted_until_each_image_has_loaded_or_is_reported(page, person):
    broken = person.take().slots["object"][0]
    page.route(f"**/{broken}-*/tile", lambda route: route.abort())
    page.goto(person.address)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_contain_text("1 image(s) did not load", timeout=30_000)
    expect(page.locator("#submit")).to_be_disabled()
    page.locator(".failed .enlarge").click()
    page.get_by_role("button", name="Report as broken").click()
    page.locator("#submit").click()
    expect(page.get_by_text("1 page done")).to_be_visible()
    assert person.worker.reports.get().object_id == broken


def test_the_next_pages_images_load_ahead(page, person):
    lifecycle.configure(person.worker.campaign, grid_objects=1)
    settle(person.worker.campaign)
    last = hits.waiting(person.worker.campaign).order_by("id")[1].slots["object"][-1]
    with page.expect_request(f"**/{last}-*/tile"):
        page.goto(person.address)


def test_the_quiz_explains_mistakes_on_a_tablet(page, person, accessible):
    lifecycle.configure(person.worker.campaign, quiz=True)
    make_gold(person.worker.campaign)
    settle(person.worker.campaign)
    page.set_viewport_size({"width": 768, "height": 1024})
    page.goto(person.address)
    ready(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    page.locator("#submit").click()
    expect(page.get_by_role("heading", name="Not quite")).to_be_visible()
    expect(page.get_by_text("and you did not tick it")).to_have_count(3)
    accessible(page)


def test_a_waiting_worker_gets_a_page_without_doing_anything(page, person, accessible):
    lifecycle.pause(person.worker.campaign)
    page.clock.install()
    page.goto(person.address)
    expect(page.get_by_role("heading")).to_have_text("The study is paused")
    lifecycle.start(person.worker.campaign)
    page.clock.run_for(11_000)
    ready(page)
    workers_notice = page.context.new_page()
    workers_notice.goto(person.address[:-3] + "/")
    expect(workers_notice.get_by_role("heading")).to_have_text("This link no longer works")
    accessible(workers_notice)


def test_a_held_key_or_a_second_click_does_not_submit_the_next_page_blank(page, person):
    page.goto(person.address)
    ready(page)
    page.keyboard.down("Control")
    page.keyboard.down("Enter")
    expect(page.get_by_text("1 page done")).to_be_visible()
    ready(page)
    page.evaluate("addEventListener('submit', () => (window.submitted = true))")
    page.keyboard.down("Enter")
    page.keyboard.up("Control")
    page.locator("#submit").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert not page.evaluate("window.submitted")
    assert person.worker.assignments.filter(state="counted").count() == 1
