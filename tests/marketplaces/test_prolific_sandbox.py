"""The sandbox's Prolific, through our client, with all traffic held to the OpenAPI document."""

import pytest

from cocoattr.marketplaces.clients.prolific import ProlificClient
from cocoattr.marketplaces.endpoints import Endpoint
from cocoattr.marketplaces.errors import Busy, Missing, Refused, Unanswered
from cocoattr.simulation.sandbox.faults import Fault
from cocoattr.simulation.sandbox.prolific_state import WORKSPACE
from tests.marketplaces import openapi

STUDY = {
    "name": "Label",
    "description": "Label photos",
    "external_study_url": "https://example.org/?s={{%SESSION_ID%}}",
    "prolific_id_option": "url_parameters",
    "reward": 200,
    "total_available_places": 2,
    "estimated_completion_time": 10,
    "completion_codes": [
        {"code": "DONE", "code_type": "COMPLETED", "actions": [{"action": "MANUALLY_REVIEW"}]}
    ],
}


@pytest.fixture
def api(sandbox):
    seen = openapi.watch(sandbox)
    yield ProlificClient(Endpoint("prolific", sandbox.url))
    assert seen
    assert not any(seen.values()), seen


def publish(api, **changes):
    study = api.write("POST", "studies/", STUDY | changes)["id"]
    api.write("POST", f"studies/{study}/transition/", {"action": "PUBLISH"})
    return study


def finished(sandbox, study, participant="p1"):
    sandbox.prolific.start(study, participant)
    return sandbox.prolific.complete(participant, "DONE").id


def test_the_document_check_catches_wrong_traffic(sandbox):
    seen = openapi.watch(sandbox)
    api = ProlificClient(Endpoint("prolific", sandbox.url))
    api.write("POST", "studies/", STUDY | {"prolific_id_option": "query", "colour": "red"})
    assert len(seen["POST studies/"]) == 3  # two in the request, one echoed in the reply


def test_publishing_locks_the_whole_cost_and_approval_charges_once(api, sandbox):
    assert api.read("users/me/")["id"]
    study = publish(api)
    assert api.read(f"workspaces/{WORKSPACE}/balance/")["available_balance"] == 1_000_000 - 534
    submission = finished(sandbox, study)
    for _ in range(2):
        api.write("POST", f"submissions/{submission}/transition/", {"action": "APPROVE"})
    cost = api.read(f"studies/{study}/cost/")["rewards"]
    assert (cost["rewards"]["amount"], cost["fees"]["amount"]) == (200, 67)


@pytest.mark.parametrize(
    "change", [{"reward": 100}, {"maximum_allowed_time": 28}, {"total_available_places": 10_000}]
)
def test_low_pay_short_limits_and_lack_of_funds_are_refused(api, change):
    with pytest.raises(Refused):
        publish(api, **change)


def test_places_only_grow_and_growing_restarts_a_stopped_study(api):
    path = f"studies/{publish(api)}/"
    api.write("POST", f"{path}transition/", {"action": "STOP"})
    for change in ({"total_available_places": 1}, {"reward": 300}):
        with pytest.raises(Refused):
            api.write("PATCH", path, change)
    assert api.write("PATCH", path, {"total_available_places": 3})["status"] == "ACTIVE"


def test_active_work_cannot_be_approved_and_a_timeout_reopens_its_place(api, sandbox):
    study = publish(api, total_available_places=1)
    submission = sandbox.prolific.start(study, "p1").id
    with pytest.raises(Refused):
        api.write("POST", f"submissions/{submission}/transition/", {"action": "APPROVE"})
    sandbox.clock.advance(3600)
    assert api.read(f"submissions/{submission}/")["status"] == "TIMED-OUT"
    assert finished(sandbox, study, "p2")


@pytest.mark.parametrize("people", [0, 119, 200])
def test_every_page_of_submissions_is_read(api, sandbox, people):
    study = publish(api, total_available_places=200)
    made = [finished(sandbox, study, f"p{number}") for number in range(people)]
    assert [row["id"] for row in api.submissions(study)] == made
    with pytest.raises(Missing):
        api.read("submissions/", study=study, page=3, page_size=100)


def test_a_bonus_is_in_whole_units_and_pays_again_when_repeated(api, sandbox):
    study = publish(api)
    submission = finished(sandbox, study)
    order = {"study_id": study, "csv_bonuses": f"{submission},30"}
    bonus = api.write("POST", "submissions/bonus-payments/", order)
    assert (bonus["amount"], bonus["total_amount"]) == (3000, 4000)
    for _ in range(2):
        api.write("POST", f"bulk-bonus-payments/{bonus['id']}/pay/")
    assert api.read(f"submissions/{submission}/")["bonus_payments"] == [3000, 3000]


def test_group_changes_reach_a_published_study(api, sandbox):
    group = api.write("POST", "participant-groups/", {"name": "x", "workspace_id": WORKSPACE})["id"]
    rule = {"filter_id": "participant_group_blocklist", "selected_values": [group]}
    study = sandbox.prolific.studies[publish(api, filters=[rule])]
    for method, let_in in (("POST", False), ("DELETE", True)):
        api.write(method, f"participant-groups/{group}/participants/", {"participant_ids": ["p1"]})
        assert sandbox.prolific.open_to("p1", study) == let_in


def test_the_client_repeats_reads_but_never_writes(api, sandbox):
    sandbox.faults.plan("POST studies/", Fault.THROTTLE, Fault.ERROR, Fault.LOST_REPLY)
    for error in (Busy, Unanswered, Unanswered):
        with pytest.raises(error):
            api.write("POST", "studies/", STUDY)
    sandbox.faults.plan("GET studies/", Fault.LOST_REPLY, Fault.THROTTLE)
    assert len(list(api.rows("studies/"))) == 1
