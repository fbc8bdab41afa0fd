import pytest
from rest_framework.test import APIClient

from cocoattr.jobs.settling import settle


@pytest.fixture
def api(swatches):
    def call(user, path, body=None, **options):
        client = APIClient()
        client.force_authenticate(user)
        send = client.get if body is None else client.post
        return send(f"/api/campaigns/{swatches.campaign.pk}/{path}", body, **options)

    return call


def test_an_owner_trains_and_a_viewer_reads_the_report(api, swatches, people):
    owner, viewer, outsider = people
    assert api(viewer, "classifiers/", {"features": "simple"}).status_code == 403
    assert api(owner, "classifiers/", {"features": "simple"}).status_code == 202
    settle(swatches.campaign)
    assert api(viewer, "classifiers/current/").json()["report"]["mean_ap"] > 0.85
    assert api(outsider, "classifiers/current/").status_code == 404


def test_only_an_owner_spends_on_comparisons(api, swatches, people):
    wanted = {"attribute": swatches.red.pk, "pairs": 20}
    assert api(people[1], "comparisons/", wanted).status_code == 403
    assert api(people[0], "comparisons/", wanted).json() == {"pairs": 20, "assignments": 6}
    assert api(people[1], "comparisons/status/").json()["waiting"] == 6
    api(people[0], "comparisons/withdraw/", {})
    assert api(people[1], "comparisons/status/").json()["waiting"] == 0


def test_a_viewers_search_and_labels_are_theirs_alone(api, trained, people):
    owner, viewer, outsider = people
    red = trained.red.pk
    assert api(outsider, "searches/", {"having": [red]}).status_code == 404
    search = api(viewer, "searches/", {"having": [red]}).json()
    path, first = f"searches/{search['id']}/", search["results"][0]["id"]
    narrowed = api(viewer, f"{path}narrow/", {"attribute": red, "sign": -1, "than": first}).json()
    assert first not in [found["id"] for found in narrowed["results"]]
    assert api(viewer, f"{path}retract/", {"wish": narrowed["wishes"][1]["id"]}).json() == search
    assert len(api(viewer, f"{path}?model=generic&count=3").json()["results"]) == 3
    assert api(owner, path).status_code == 404

    (asked,) = api(viewer, f"meanings/{red}/").json()["next_object"]
    assert (
        api(viewer, f"meanings/{red}/teach/", {"first": asked["id"], "sign": 1}).status_code == 204
    )
    api(owner, "meanings/forget/", {})
    assert [api(user, f"meanings/{red}/").json()["given"] for user in (owner, viewer)] == [0, 1]
    api(viewer, "meanings/forget/", {})
    assert api(viewer, path).status_code == 404


def test_an_uploaded_photo_is_described(api, trained, people):
    with (trained.folder / "0.png").open("rb") as photo:
        sent = {"photo": photo, "box": "48,0,48,48"}
        reply = api(people[1], "descriptions/", sent, format="multipart").json()
    assert reply["category"] == "zebra"
    assert "striped" in reply["description"]
