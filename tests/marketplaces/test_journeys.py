"""A worker's whole way, in Chromium with third-party cookies blocked."""

import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cocoattr.marketplaces import endpoints
from tests import cast


@pytest.fixture
def strict_page(browser_type, browser_type_launch_args, tmp_path):
    profile = tmp_path / "profile"
    (profile / "Default").mkdir(parents=True)
    blocked = {"profile": {"cookie_controls_mode": 1, "block_third_party_cookies": True}}
    (profile / "Default" / "Preferences").write_text(json.dumps(blocked))
    context = browser_type.launch_persistent_context(
        profile, **browser_type_launch_args, viewport={"width": 1366, "height": 768}
    )
    expect.set_options(timeout=30_000)
    yield context.pages[0]
    context.close()


@pytest.fixture
def start(site, launch, settings, strict_page):
    def open_the_sandbox(marketplace):
        # The sandbox's worker site is on localhost, so this makes ours another site.
        settings.PUBLIC_URL = site.replace("localhost", "127.0.0.1")
        market = launch(marketplace, quiz=True, grid_objects=2)
        market.tick()
        strict_page.goto(endpoints.configured(marketplace).worker_site)
        return market

    return open_the_sandbox


def look(page, name):
    if folder := os.environ.get("COCOATTR_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{name}.png")


def answer_page(view, campaign):
    submit = view.locator("#submit")
    expect(submit).to_be_enabled()
    form = view.locator("#page")
    address = form.get_attribute("action")
    assignment = campaign.assignments.get(pk=address.split("/")[-2])
    for position in cast.ticks(cast.truth(assignment.slots))["yes"]:
        view.locator(f"label:has(input[name=yes][value='{position}'])").click()
    submit.click()
    expect(view.locator(f"#page[action='{address}']")).to_have_count(0)


def quiz_and_work(view, campaign):
    view.get_by_role("button", name="I agree").click()
    answer_page(view, campaign)
    view.get_by_role("link", name="Start working").click()
    for _ in range(2):
        answer_page(view, campaign)
    expect(view.get_by_role("heading", name="One last step")).to_be_visible()


def test_mturk_from_preview_to_approval_inside_the_frame(start, strict_page):
    market, page = start("mturk"), strict_page
    look(page, "sandbox")
    page.get_by_role("link", name="Preview").click()
    view = page.frame_locator("iframe")
    expect(view.get_by_text("This is a preview")).to_be_visible()
    look(page, "preview")
    set_cookie = "document.cookie = 'a=b; SameSite=None; Secure'; document.cookie"
    assert page.frames[1].evaluate(set_cookie) == ""
    assert not market.campaign.workers.exists()
    page.get_by_role("button", name="Accept").click()
    quiz_and_work(view, market.campaign)
    look(page, "mturk-hand-back")
    assert not market.counted
    view.get_by_role("button", name="Submit to MTurk").click()
    expect(view.get_by_text("Your HIT was submitted")).to_be_visible()
    market.wind_up()
    assert market.counted == 2
    page.get_by_role("link", name="Find more work").click()
    expect(page.get_by_role("row", name="MTurk reward 0.80 USD")).to_be_visible()


def test_prolific_from_arrival_to_completion_code(start, strict_page):
    market, page = start("prolific"), strict_page
    page.get_by_role("button", name="Take part").click()
    expect(page.get_by_role("heading", name="Your consent")).to_be_visible()
    look(page, "consent")
    page.get_by_role("link", name="I do not agree").click()
    expect(page.get_by_text("Your submission is returned")).to_be_visible()
    assert not market.campaign.workers.exists()
    page.get_by_role("link", name="Find more work").click()
    page.get_by_role("button", name="Take part").click()
    quiz_and_work(page, market.campaign)
    page.reload()
    look(page, "prolific-hand-back")
    page.get_by_role("link", name="Go back to Prolific").click()
    expect(page.get_by_text("Your submission is awaiting review")).to_be_visible()
    code = market.listed[0].fields["completion_codes"][0]["code"]
    assert page.url.endswith(f"/submissions/complete?cc={code}")
    market.wind_up()
    assert (market.counted, [charge.amount for charge in market.wallet.charges]) == (2, [80, 40])
