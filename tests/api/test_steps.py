"""The steps of a campaign that the script in the docs leaves out."""

import time

from django.core.cache import cache
from rest_framework.throttling import UserRateThrottle

from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from discovery import candidates
from tests import cast
from tests.dashboard.world import api_of, researcher


def test_from_discovery_through_gold_to_the_seed(make_campaign, calls):
    campaign = make_campaign(attributes=0, quiz=True)
    api = calls(campaign, researcher("ola", campaign))
    steps = {step["kind"]: step["done"] for step in api("get", "overview/")["checklist"]}
    assert steps["photos"] and not steps["vocabulary"] and not steps["people"]
    assert api("get", "launch/")["real_money"] is False
    assert api("post", "launch/", {})["stage"] == "discovery"

    found = ["wet", "soaked", "shiny", "asleep", "thing"]
    candidates.suggest(campaign, campaign.categories.first().pk, found)
    ids = {word["word"]: word["id"] for word in api("get", "words/?state=pending")["results"]}
    assert "Accept at least one" in api("post", "finish-discovery/", status=400)["detail"]
    api("post", "words/merge/", {"ids": [ids["wet"], ids["soaked"]], "into": "wet"})
    api("post", "words/accept/", {"ids": [ids["shiny"], ids["asleep"]], "type": "state"})
    api("post", "words/reject/", {"ids": [ids["thing"]]})
    assert len(api("get", "attributes/?type=state")["results"]) == 2
    assert api("post", "finish-discovery/")["stage"] == "exhaustive"
    assert "gold" in [need["kind"] for need in api("get", "overview/")["needs"]]

    grid = api("get", "gold/proposal/")
    answers = [[True, False, False]] * 9 + [[None, False, False]]
    api("post", "gold/", {**grid, "answers": answers[1:]}, status=400)
    made = api("post", "gold/", {**grid, "answers": answers})
    assert (made["pool"], made["yes"], made["unsure"]) == ("quiz", 9, 1)
    assert "gold" not in [need["kind"] for need in api("get", "overview/")["needs"]]
    campaign.refresh_from_db()
    settle(campaign)
    assert cast.Person(campaign, "Ann").take().kind == "quiz"
    assert api("post", "pause/")["state"] == "paused"
    assert api("post", "resume/")["state"] == "running"
    assert api("post", "recruitment/stop/")["phase"] == "stopped"
    api("delete", f"gold/{made['grid']}/")
    assert api("get", "gold/") == []


def test_ids_in_a_body_cannot_reach_another_campaign(make_campaign, calls):
    mine, other = make_campaign(), make_campaign()
    api = calls(mine, researcher("ola", mine))
    word, thing = mine.attributes.first().pk, mine.instances.first().pk
    their_word, their_thing = other.attributes.first().pk, other.instances.first().pk
    for objects, attributes in [([their_thing], [word]), ([thing], [their_word])]:
        grid = {"pool": "hidden", "objects": objects, "attributes": attributes}
        api("post", "gold/", {**grid, "answers": [[True]]}, status=400)
    api("put", f"attributes/{word}/examples/", {"objects": [their_thing]}, status=400)
    api("post", f"objects/{thing}/corrections/", {"attribute": their_word, "answer": 1}, status=404)
    api("post", "changes/", {"action": "retire_attribute", "ids": [their_word]}, status=400)
    api("get", f"objects/?category={other.categories.first().pk}", status=404)


def test_a_correction_becomes_gold_and_is_logged(world, calls):
    api, word = calls(world.campaign, world.owner), world.words[1]
    found = api("get", f"objects/?attribute={word.pk}&most_confidence=0.9")["results"][0]
    assert [vote["answer"] for vote in found["labels"][0]["votes"]] == [True, True, False]
    address = f"objects/{found['id']}/corrections/"
    label = api("post", address, {"attribute": word.pk, "answer": False})
    assert (label["label"], label["corrected"]) == ("no", True)
    event = api("get", "events/")["results"][0]
    assert event["user"] == world.owner.username and "to no" in event["text"]
    assert api("post", address, {"attribute": word.pk, "answer": None})["label"] == "yes"


def test_lists_are_paged_and_filtered(world, calls):
    api = calls(world.campaign, world.viewer)
    page, seen = api("get", "workers/?limit=3"), []
    while seen.extend(page["results"]) or page["next"]:
        page = api.client.get(page["next"]).json()
    assert [each["id"] for each in seen] == [worker.pk for worker in world.campaign.workers.all()]
    (flagged,) = api("get", "workers/?flagged=true")["results"]
    assert (flagged["id"], flagged["figures"]["gold_accuracy"]) == (world.cy.pk, 0)
    assert api("get", f"workers/{world.cy.pk}/disputes/")[0]["against"] == "gold"


def test_settings_keep_the_rules_of_the_lifecycle(make_campaign, calls):
    campaign = make_campaign()
    api = calls(campaign, researcher("ola", campaign))
    assert api("patch", "", {"budget": "50.00", "state": "running"})["state"] == "draft"
    assert api("get", "money/budget/")["available"] == "50.00"
    assert api("patch", "policy/", {"shortfall": "fewer"})["shortfall"] == "fewer"
    assert api("patch", "recruitment/", {"open_places": 5, "phase": "open"})["phase"] == "draft"
    lifecycle.start(campaign)
    assert "cannot change" in api("patch", "", {"marketplace": "mturk"}, status=400)["detail"]
    api("delete", "", status=400)


def test_a_caller_past_the_rate_limit_is_told_when_to_return(db):
    greedy, other = researcher("greedy"), researcher("other")
    key = UserRateThrottle.cache_format % {"scope": "user", "ident": greedy.pk}
    cache.set(key, [time.time()] * 2999)
    replies = [api_of(user).get("/api/campaigns/") for user in (greedy, greedy, other)]
    cache.delete(key)
    assert [reply.status_code for reply in replies] == [200, 429, 200]
    assert 0 < int(replies[1]["Retry-After"]) <= 60


def test_a_launch_is_refused_if_the_budget_is_no_longer_the_one_reviewed(make_campaign, calls):
    campaign = make_campaign(budget=50)
    api = calls(campaign, researcher("ola", campaign))
    review = api("get", "launch/")
    api("patch", "", {"budget": "5000"})
    assert "now 5000.00" in api("post", "launch/", review, status=400)["detail"]
    assert api("get", "")["state"] == "draft"
    assert api("post", "launch/", api("get", "launch/"))["state"] == "running"


def test_a_misspelt_setting_is_refused_and_what_was_read_can_be_sent_back(make_campaign, calls):
    campaign = make_campaign()
    api = calls(campaign, researcher("ola", campaign))
    for path in ("", "policy/", "recruitment/"):
        assert "budget_hour" in api("patch", path, {"budget_hour": 2}, status=400)
        logged = campaign.events.count()
        api("patch", path, api("get", path))
        assert campaign.events.count() == logged
    assert api.client.post("/api/campaigns/", {"name": "x", "budget_hour": 2}).status_code == 400


def test_adding_an_attribute_never_retires_another(make_campaign, calls):
    campaign = make_campaign()
    api = calls(campaign, researcher("ola", campaign))
    change = {"action": "add_attribute", "name": "wet", "ids": [campaign.attributes.first().pk]}
    api("post", "changes/", change, status=400)
    assert not campaign.attributes.filter(retired=True).exists()
