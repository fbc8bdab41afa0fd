"""A researcher and three colleagues, in Chromium alone, against `cocoattr serve`."""

import re

from playwright.sync_api import expect
from pycocotools.coco import COCO

from tests import needs
from tests.services import wait_for

WORDS = ["standing", "sitting", "smiling", "young", "wet", "blurry"]
# Everyone sees the same: a word fits an object in one case of three.
TICK = """words => {
    for (const box of document.querySelectorAll("[name=yes]")) {
        const object = box.closest(".row, .tile").querySelector("[data-object]").dataset.object;
        const word = box.closest(".chip")?.lastChild ?? document.querySelector("h1 strong");
        if ((Number(object) + words.indexOf(word.textContent)) % 3 == 0) box.click();
    }
}"""


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def visit(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()


def send(page):
    with page.expect_navigation():
        page.locator("#submit").click()


def do_a_page(page, link):
    """Open the link, do the page that it gives, and say which kind it was."""
    page.goto(link)
    kind = None
    if page.locator("[name=left]").count():
        kind = "discovery"
        page.locator("[name=left]").fill(", ".join(WORDS[:3]))
        page.locator("[name=right]").fill(", ".join(WORDS[3:]) + ", thing")
    elif page.locator("[name=yes]").count():
        kind = "economic" if page.locator(".tile").count() else "grid"
        kind = "quiz" if page.title() == "Quiz" else kind
        page.evaluate(TICK, WORDS)
    if kind:
        send(page)
    if kind == "quiz":
        expect(page.locator("h1")).to_have_text("You passed")
    page.goto("about:blank")
    return kind


def test_real_photos_go_through_every_stage_to_an_export(installation, page, new_context, tmp_path):
    coco = needs.shared("data/coco")
    server = installation.serve()
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(wait_for(lambda: re.search(r"http\S+/signin/\S+", server.log.read_text()), "link")[0])

    page.get_by_label("Name").fill("People")
    click(page, "Create campaign")
    expect(page.get_by_text("Before you launch")).to_be_visible()
    visit(page, "Import")
    form = page.locator("#import-coco")
    form.get_by_label("File").set_input_files(coco / "annotations" / "instances_val2017.json")
    form.get_by_label("Photo folder").fill(str(coco / "val2017"))
    form.get_by_label("Categories").fill("person")
    form.get_by_label("Smallest object").fill("120")
    click(page, "Import objects")
    expect(page.locator("#imported")).to_contain_text("photos ok")
    visit(page, "Settings")
    page.get_by_label("Discovery pages").fill("3")
    click(page, "Save settings")
    visit(page, "Workers")
    team = []
    for name in ("Ann", "Bob", "Cy"):
        page.get_by_label("Name of the person").fill(name)
        click(page, "Invite")
        expect(page.get_by_text(f"Send {name} this link")).to_be_visible()
        team.append((new_context().new_page(), page.get_by_label("Link").input_value()))
        team[-1][0].set_default_timeout(120_000)
    visit(page, "Launch")
    click(page, "Confirm and launch")

    done = []

    def work_until(text):
        def turn():
            kinds = [do_a_page(*member) for member in team]
            done.extend(filter(None, kinds))
            if not any(kinds):
                page.wait_for_timeout(2000)
                return page.get_by_text(text, exact=text == "Finished").count()

        wait_for(turn, text, seconds=500)

    work_until("No discovery page is left")
    visit(page, "Words")
    page.get_by_role("checkbox", name="thing").check()
    click(page, "Reject")
    expect(page.get_by_text("Rejected 1 word")).to_be_visible()
    page.get_by_role("checkbox", name="All").check()
    page.get_by_label("Type", exact=True).fill("state")
    click(page, "Accept")
    click(page, "Finish discovery with 6 attributes")
    visit(page, "Gold")
    page.get_by_role("link", name="Make a quiz grid").click()
    expect(page.locator("#submit")).to_be_enabled()
    page.evaluate(TICK, WORDS)
    send(page)
    visit(page, "Overview")
    work_until("Finished")
    assert set(done) == {"discovery", "quiz", "grid", "economic"} and done.count("quiz") == 3

    visit(page, "Export")
    click(page, "Export COCO")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(tmp_path / "people.json")
    exported, source = (
        COCO(tmp_path / "people.json"),
        COCO(coco / "annotations/instances_val2017.json"),
    )
    assert len(exported.anns) > 30
    for pk, annotation in exported.anns.items():
        assert annotation["segmentation"] == source.anns[pk]["segmentation"]
        fits = {WORDS.index(word) % 3 for word, yes in annotation["attributes"].items() if yes}
        assert len(fits) <= 1
    found = sum(sum(map(bool, each["attributes"].values())) for each in exported.anns.values())
    assert found >= 0.65 * 2 * len(exported.anns)
    assert "Traceback" not in server.log.read_text()
