"""What an owner does through the pages."""

import csv
import io
import re
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from cocoattr.catalog.models import Campaign
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import lifecycle, snapshots
from cocoattr.simulation import market_crowd
from economic.models import Policy
from tests import cast
from tests.dashboard.world import AWKWARD, MARKUP, World, api_of, at, browser_of, researcher, told
from tests.marketplaces.market import Market


def as_shown(response):
    """What a browser would post for the settings page, untouched."""
    data = {}
    for field in (field for fields in response.context["sections"].values() for field in fields):
        value = "" if field.value() is None else field.value()
        data |= {field.html_name: value, field.html_initial_name: value}
    return data


def launch_form(client, campaign):
    """What a browser would post from the launch page."""
    page = client.get(at(campaign, "launch")).text
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page))


def test_saving_settings_changes_only_what_was_edited(draft):
    campaign, client = draft
    lifecycle.configure(campaign, marketplace="prolific")
    form = as_shown(client.get(at(campaign, "settings")))
    lifecycle.configure(campaign, budget=Decimal(50))
    edited = {"target_recall": 0.9, "shortfall": "fewer", "sitting_minutes": 5}
    assert client.post(at(campaign, "settings"), form | edited).status_code == 302
    campaign.refresh_from_db()
    assert (campaign.target_recall, campaign.budget) == (0.9, 50)
    assert (Policy.of(campaign).shortfall, Recruitment.of(campaign).sitting_minutes) == ("fewer", 5)

    bad = client.post(at(campaign, "settings"), form | {"name": "new", "seed_share": 7})
    assert "Nothing was saved" in bad.text
    assert not Campaign.objects.filter(name="new").exists()


def test_a_server_folder_must_be_shared_unless_a_superuser_names_it(db, tmp_path, settings):
    user = researcher("ola")
    campaign, client, api = lifecycle.create("mine", user), browser_of(user), api_of(user)
    private, shared = tmp_path / "private", tmp_path / "shared"
    file = cast.write_coco(private)
    cast.write_coco(shared / "photos")
    (shared / "way out").symlink_to(private)
    settings.SHARED_FOLDERS = [str(shared), str(settings.COCOATTR_HOME)]

    def upload(folder):
        form = {"do": "coco", "categories": "all", "min_size": 32, "images": str(folder)}
        form["file"] = SimpleUploadedFile("instances.json", file.read_bytes())
        return client.post(at(campaign, "imports"), form)

    refused = [private, shared / ".." / "private", shared / "way out", tmp_path / "absent"]
    for folder in [*refused, settings.COCOATTR_HOME]:
        assert "only a shared folder" in upload(folder).text
        reply = api.post(f"/api/campaigns/{campaign.pk}/imports/photos/", {"images": str(folder)})
        assert "only a shared folder" in reply.json()["detail"]
    assert not campaign.jobs.exclude(title="").exists()
    upload(shared / "photos")
    settle(campaign)
    assert campaign.images.filter(status="ok").count() == 2
    user.is_superuser = True
    user.save()
    assert upload(private).status_code == 302


def test_a_bad_upload_says_why(draft):
    campaign, client = draft
    form = {"do": "labels", "file": SimpleUploadedFile("seed.csv", b"nothing,useful\n1,2\n")}
    client.post(at(campaign, "imports"), form)
    settle(campaign)
    error = campaign.jobs.get(state="failed").error
    assert "seed.csv" in error and "failed" in client.get(at(campaign, "imports")).text


def test_awkward_names_are_escaped_on_every_page_and_survive_an_export(world, owner):
    for _, address in world.addresses("dashboard"):
        response = owner.get(address)
        if response.get("Content-Type", "").startswith("text/html"):
            assert MARKUP not in response.text and "<img src=x" not in response.text, address
    assert "&lt;script&gt;" in owner.get(at(world.campaign, "attributes")).text

    table = owner.get(at(world.campaign, "download", world.export.pk)).getvalue()
    books = [
        owner.get(at(world.campaign, name)).getvalue() for name in ("ledger_file", "payroll_file")
    ]
    for content in (table, *books):
        rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))
        assert len(rows) > 1 and not any(cell.startswith("=") for row in rows for cell in row)
    again = lifecycle.create("again", world.owner)
    owner.post(at(again, "imports"), {"do": "labels", "file": SimpleUploadedFile("a.csv", table)})
    settle(again)
    assert {attribute.name for attribute in again.attributes.all()} >= set(AWKWARD)


def test_every_page_of_a_simulated_campaign_says_so(db, tmp_path):
    world = World(tmp_path, simulated=True)
    client = browser_of(world.owner)
    replies = [client.get(address) for _, address in world.addresses("dashboard")]
    pages = [r.text for r in replies if r.status_code == 200 and "html" in r["Content-Type"]]
    ours = [text for text in pages if "Your account" not in text]
    assert len(ours) > 25 and all("Simulated" in text for text in ours)


def test_strange_input_is_a_message_and_never_a_crash(world, owner):
    names = "do ids start after attribute action search name object target_recall since pool turn"
    for route, address in world.addresses("dashboard"):
        for value in ("\0", "9" * 30) if "campaign_id" in route.arguments else ():
            strange = dict.fromkeys(names.split(), value)
            assert owner.get(address.partition("?")[0], strange).status_code < 500
            assert owner.post(address, strange).status_code < 500
    search = owner.post(
        at(world.campaign, "search"), {"do": "start", "having": "9" * 30}, follow=True
    )
    assert "valid choice" in told(search)


def test_a_change_of_vocabulary_is_priced_before_it_is_made(world, owner):
    address = at(world.campaign, "change") + "?action=add_attribute&name=wet&price=1"
    assert owner.get(address).context["quote"].answers == 19 * 3  # One object is reported.
    assert not world.campaign.attributes.filter(name="wet").exists()
    owner.post(address)
    assert world.campaign.attributes.filter(name="wet").exists()


def test_definitions_and_examples_reach_the_workers_page(draft, client):
    campaign, owner = draft
    lifecycle.configure(campaign, strategy="exhaustive")
    word, last = campaign.attributes.first(), campaign.instances.last()
    owner.post(
        at(campaign, "attribute", word.pk), {"name": "wet", "definition": "Covered in water"}
    )
    owner.post(at(campaign, "example", word.pk), {"do": "add", "object": last.pk})
    invited = owner.post(at(campaign, "workers"), {"name": "Ann"}, follow=True)
    owner.post(at(campaign, "launch"), launch_form(owner, campaign))
    settle(campaign)
    page = client.get(told(invited).split()[-1], follow=True).text
    assert "Covered in water" in page and "An example of wet" in page


@pytest.mark.parametrize("offer", [{"do": "decide"}, {"do": "fewer_votes", "votes_needed": 2}])
def test_a_team_that_lacks_a_person_is_offered_a_way_to_finish(draft, offer):
    campaign, client = draft
    lifecycle.start(campaign)
    lifecycle.configure(campaign, strategy="exhaustive")
    people = [cast.Person(campaign, name) for name in ("Ann", "Bob")]
    cast.work_until_idle(campaign, people)
    snapshots.refresh(campaign)
    assert "short of a person" in client.get(at(campaign, "overview")).text
    assert "Decide myself" in client.get(at(campaign, "workers")).text
    client.post(at(campaign, "make_do"), offer)
    campaign.refresh_from_db()
    cast.work_until_idle(campaign, people)
    assert campaign.stage == "done"


def test_reviewing_workers_and_their_reports(world, owner):
    campaign = world.campaign
    for choice, standing in [("discard", "discarded"), ("restore", "active"), ("trust", "trusted")]:
        owner.post(at(campaign, "worker", world.cy.pk), {"do": choice})
        assert campaign.workers.get(pk=world.cy.pk).standing == standing
    link = owner.get(at(campaign, "worker", world.ann.pk)).context["link"]
    owner.post(at(campaign, "worker", world.ann.pk), {"do": "revoke"})
    assert owner.get(link).status_code == 403
    crop = at(campaign, "crop", world.instance.pk, "tile")
    assert owner.get(crop).status_code == 200
    owner.post(at(campaign, "report", world.report.pk), {"do": "withdraw"})
    assert owner.get(crop).status_code == 404


def test_only_a_draft_can_be_deleted(draft, make_campaign):
    campaign, client = draft
    started = make_campaign(owner=campaign.memberships.get().user)
    lifecycle.start(started)
    for each in (campaign, started):
        client.post(at(each, "delete"))
    assert client.get(at(campaign, "overview")).status_code == 404
    assert [row.pk for row in client.get("/admin/").context["rows"].items] == [started.pk]
    namesake = lifecycle.create(campaign.name)
    settle(campaign)
    assert set(Campaign.objects.all()) == {started, namesake}


def test_a_draft_that_is_launched_while_it_is_being_deleted_is_kept(draft):
    campaign, client = draft
    client.post(at(campaign, "delete"))
    lifecycle.start(campaign)
    settle(campaign)
    assert client.get(at(campaign, "overview")).status_code == 200
    assert campaign.instances.exists()


def test_a_paid_campaign_from_launch_through_its_pilot_to_a_top_up(make_campaign, client):
    with market_crowd.rehearsal() as sandbox:
        market = Market(make_campaign, sandbox, client, "prolific", launched=False, pilot_places=1)
        campaign = market.campaign
        owner = browser_of(researcher("ola", campaign))
        assert "Play money" in owner.get(at(campaign, "launch")).text
        shown = launch_form(owner, campaign)
        misled = owner.post(at(campaign, "launch"), shown | {"real_money": "on"}, follow=True)
        assert "Review the launch" in told(misled) and market.recruitment.phase == "draft"
        owner.post(at(campaign, "launch"), shown)
        settle(campaign)
        market.tick()
        market.visitor("Ann").arrive().work().finish()
        campaign.workers.get().sittings.update(seconds=400)
        market.tick(3)
        assert "The pilot is over" in owner.get(at(campaign, "launch")).text
        snapshots.refresh(campaign)
        assert "less than your target wage" in owner.get(at(campaign, "money")).text
        owner.post(at(campaign, "top_up"))
        lifecycle.configure(campaign, hourly_wage=13)
        settle(campaign)
        assert "wage changed after" in owner.get(at(campaign, "money")).text
        assert not campaign.payments.filter(purpose="top_up").exists()
        owner.post(at(campaign, "top_up"))
        settle(campaign)
        amount = campaign.payments.get(purpose="top_up").cents / 100
        assert f"bonuses: {amount:.2f} " in owner.get(at(campaign, "money")).text.lower()
        owner.post(at(campaign, "control"), {"do": "resume_recruiting"})
        market.tick(2)
        assert market.on_offer and campaign.ledger.filter(purpose="top_up").exists()
        owner.post(at(campaign, "control"), {"do": "stop_recruiting"})
        market.tick(2)
        assert not market.on_offer


def test_a_refusal_needs_a_reason(world, owner):
    address = at(world.campaign, "decide", world.payment.pk)
    assert "reason" in told(owner.post(address, {"do": "refuse"}, follow=True))
    owner.post(address, {"do": "refuse", "reason": "No page was done."})
    assert world.campaign.payments.get().state == "refusing"


@pytest.mark.parametrize(
    "meanwhile", [{"budget": Decimal(5000)}, {"budget_hours": None}, {"currency": "GBP"}]
)
def test_a_launch_is_refused_if_the_budget_is_no_longer_the_one_shown(draft, meanwhile):
    campaign, client = draft
    lifecycle.configure(campaign, budget=Decimal(1200), budget_hours=Decimal(9))
    shown = launch_form(client, campaign)
    lifecycle.configure(campaign, **meanwhile)
    assert "has changed" in told(client.post(at(campaign, "launch"), shown, follow=True))
    assert not Campaign.objects.get().started
    client.post(at(campaign, "launch"), launch_form(client, campaign))
    assert Campaign.objects.get().started


def test_a_launch_page_left_open_does_not_undo_a_pause(draft):
    campaign, client = draft
    shown = launch_form(client, campaign)
    client.post(at(campaign, "launch"), shown)
    client.post(at(campaign, "control"), {"do": "pause"})
    client.post(at(campaign, "launch"), shown)
    assert Campaign.objects.get().state == "paused"
