from django.urls import reverse
from playwright.sync_api import expect

from cocoattr.jobs.settling import settle
from cocoattr.recognition.models import PersonalLabel


def at(swatches, name, *arguments):
    return reverse(f"dashboard:{name}", args=[swatches.campaign.pk, *arguments])


def test_an_owner_trains_from_the_page(swatches, people, client):
    client.force_login(people[0])
    assert "Search needs classifiers" in client.get(at(swatches, "search")).text
    form = {"do": "train", "feature_kind": "simple", "method": "head", "compare": "on"}
    assert "Waiting to train" in client.post(at(swatches, "classifiers"), form, follow=True).text
    settle(swatches.campaign)
    assert "Economic against exhaustive" in client.get(at(swatches, "classifiers")).text
    assert client.get(at(swatches, "classifiers_chart")).content.startswith(b"\x89PNG")


def test_a_viewer_describes_a_photo_but_cannot_train_or_spend(trained, people, client):
    client.force_login(people[1])
    for name, expected in [("0.png", "zebra"), ("val.json", "val.json is damaged")]:
        with (trained.folder / name).open("rb") as photo:
            reply = client.post(at(trained, "describe"), {"photo": photo, "box": "48 0 48 48"})
        assert expected in reply.text
    form = {"do": "compare", "attribute": trained.red.pk, "pairs": 5}
    assert client.post(at(trained, "classifiers"), form).status_code == 403


def test_nobody_opens_or_changes_anothers_search(trained, people, client):
    client.force_login(people[1])
    address = client.post(at(trained, "search"), {"do": "start", "having": trained.red.pk}).url
    assert "Ranked by prediction" in client.get(address).text
    client.force_login(people[0])
    assert "Ranked by prediction" not in client.get(address).text
    feedback = {"do": "narrow", "on": trained.red.pk, "more": trained.ids[0]}
    assert client.post(address, feedback).status_code == 404


def test_a_viewer_searches_narrows_teaches_and_is_forgotten(
    trained, people, client, site, page, accessible
):
    trained.campaign.attributes.filter(name="blue").update(name="<b>blue")
    client.force_login(people[1])
    cookie = {"name": "sessionid", "value": client.cookies["sessionid"].value, "url": site}
    page.context.add_cookies([cookie])
    page.goto(site + at(trained, "search"))
    page.get_by_role("group", name="With", exact=True).get_by_label("striped").check()
    page.get_by_role("button", name="Search").click()
    page.get_by_label("Narrow by").select_option(label="<b>blue")
    page.get_by_role("button", name="More <b>blue than this").first.click()
    expect(page.locator(".wish")).to_have_count(2)
    page.get_by_role("button", name="Less <b>blue than this").first.click()
    expect(page.locator(".wish")).to_have_count(3)
    page.get_by_role("link", name="Generic").click()
    expect(page.get_by_role("link", name="Generic")).to_have_attribute("aria-current", "true")
    accessible(page)

    page.get_by_role("link", name="See and teach").click()
    page.get_by_role("button", name="Yes").click()
    page.get_by_role("link", name="Compare two").click()
    page.get_by_role("button", name="Equal").click()
    expect(page.get_by_text("2 answered")).to_be_visible()
    expect(page.locator(".spectrum img")).to_have_count(16)
    accessible(page)
    assert PersonalLabel.objects.filter(inferred_from__isnull=False).exists()

    page.get_by_role("link", name="Back to search").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Forget them").click()
    expect(page.get_by_text("0 given, 0 inferred")).to_be_visible()
