"""The pages in Chromium."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import accounts, label_browser, lifecycle, snapshots
from cocoattr.recognition import training
from tests import cast
from tests.dashboard.world import MARKUP, World, at, browser_of


@pytest.fixture
def world(site, transactional_db, tmp_path, page):
    """The page is signed in as the campaign's owner."""
    world = World(tmp_path, size=2)
    page.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)
    page.goto(accounts.sign_in_link(world.owner))
    return world


def test_every_page_is_accessible_self_contained_and_keeps_names_as_text(
    world, site, page, accessible, tmp_path
):
    problems, hosts = [], set()
    page.on("pageerror", lambda error: problems.append((page.url, str(error))))
    page.on("console", lambda m: m.type == "error" and problems.append((page.url, m.text)))
    page.on("request", lambda request: hosts.add(urlsplit(request.url).netloc))
    training.train(world.campaign, feature_kind="simple")
    # The draft shows the checklist, the launch form and the marketplace's own parts.
    draft = cast.make_campaign(tmp_path, owner=world.owner, marketplace="prolific")
    snapshots.refresh(draft)
    client = browser_of(world.owner)
    addresses = [
        *(address for _, address in world.addresses("dashboard")),
        *(at(draft, name) for name in ("overview", "launch", "settings", "money")),
    ]
    visited = 0
    for address in addresses:
        reply = client.get(address)
        if reply.status_code == 200 and "html" in reply["Content-Type"]:
            page.goto(site + address)
            expect(page.locator("h1")).to_be_visible()
            try:
                accessible(page)
            except AssertionError as error:
                problems.append((address, str(error)))
            assert page.evaluate("window.ran") is None, address
            assert page.evaluate("document.documentElement.scrollWidth") <= 1366, address
            visited += 1
    assert not problems, "\n".join(map(str, problems))
    assert visited >= 35

    page.emulate_media(color_scheme="dark")
    for name in ("overview", "attributes"):
        page.goto(site + at(world.campaign, name))
        accessible(page)
    expect(page.get_by_role("table").get_by_role("link", name=MARKUP)).to_be_visible()
    page.goto(f"{site}/api/docs/")
    expect(page.get_by_text("/api/campaigns/{campaign_id}/overview/")).to_be_visible()
    assert not problems and hosts - {""} == {urlsplit(site).netloc}

    page.context.clear_cookies()
    for address in ("/admin/login/", "/signin/1/spent/"):
        page.goto(site + address)
        accessible(page)


def test_the_overview_refreshes_itself_and_labels_load_and_correct_in_place(
    world, site, page, monkeypatch
):
    campaign, word = world.campaign, world.words[1]
    expect(page.locator("#state")).to_have_text("Finished")
    lifecycle.pause(Campaign.objects.get(pk=campaign.pk))
    expect(page.locator("#state")).to_have_text("Paused")

    monkeypatch.setattr(label_browser, "WINDOW", 12)
    page.get_by_role("link", name="Labels").click()
    page.get_by_label("Attribute", exact=True).select_option(label=word.name)
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#more")).to_have_text("That is all.")
    yeses = label_browser.describe(campaign, campaign.instances.values("id"), [word])
    expect(page.locator(".crop")).to_have_count(sum(it.labels[0].label == "yes" for it in yeses))
    last = page.locator(".crop").last
    last.get_by_role("button", name="No, not").click()
    expect(last).to_contain_text("No · gold")
    assert campaign.gold.filter(attribute=word, answer=False, author=world.owner).exists()
    last.get_by_role("button", name="Undo").click()
    expect(last).to_contain_text("Yes · 67%")
