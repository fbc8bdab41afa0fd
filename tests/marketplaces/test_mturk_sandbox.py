"""The sandbox as an unmodified boto3 client sees it."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from xml.sax.saxutils import escape

import boto3
import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError, ConnectionClosedError

from cocoattr.simulation.sandbox import mturk_api
from cocoattr.simulation.sandbox.faults import Fault
from cocoattr.simulation.sandbox.mturk_shapes import service_model, violations
from cocoattr.simulation.sandbox.mturk_state import SCHEMAS, RequestError
from tests.needs import ROOT

DAY = 86_400


def plain_client(url, **options):
    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    return boto3.client("mturk", region_name="us-east-1", endpoint_url=url, **keys, **options)


@pytest.fixture
def turk(sandbox):
    return plain_client(sandbox.url, config=Config(retries={"total_max_attempts": 1}))


def question(url="https://example.org/task?a=1&b=2"):
    return (
        f'<ExternalQuestion xmlns="{SCHEMAS}/2006-07-14/ExternalQuestion.xsd"><ExternalURL>'
        f"{escape(url)}</ExternalURL><FrameHeight>0</FrameHeight></ExternalQuestion>"
    )


def post_hit(turk, **changes):
    params = {
        "Title": "Label",
        "Description": "Label photos",
        "Reward": "0.50",
        "AssignmentDurationInSeconds": 600,
        "LifetimeInSeconds": 3600,
        "Question": question(),
    }
    return turk.create_hit(**params | changes)["HIT"]["HITId"]


def submitted(sandbox, hit, worker="A1"):
    assignment = sandbox.mturk.accept(hit, worker)
    return sandbox.mturk.submit({"assignmentId": assignment.id, "x": "<é>"}, worker).id


def refusal(call, *args, **params):
    with pytest.raises(ClientError) as caught:
        call(*args, **params)
    return caught.value.response


def test_every_operation_is_in_the_service_model():
    assert set(mturk_api.OPERATIONS) <= set(service_model().operation_names)


def test_the_model_check_catches_a_wrong_reply():
    shape = service_model().operation_model("GetHIT").output_shape
    reply = {"HIT": {"HITId": "lower", "HITStatus": "Open", "MaxAssignments": "3", "Extra": 1}}
    assert len(list(violations(reply, shape, "GetHIT"))) == 4


@pytest.mark.parametrize(
    "change",
    [
        {"Reward": "0.305"},
        {"UniqueRequestToken": "x" * 70},
        {"Title": "x" * 129},
        {"LifetimeInSeconds": 29},
        {"Question": question("http://example.org/")},
        {"Question": question().replace("&amp;", "&")},
    ],
)
def test_what_botocore_lets_through_is_refused(turk, sandbox, change):
    assert refusal(post_hit, turk, **change)["ResponseMetadata"]["HTTPStatusCode"] == 400
    assert not sandbox.mturk.hits


def test_a_repeated_token_names_the_first_hit_until_a_day_has_passed(turk, sandbox):
    first = post_hit(turk, UniqueRequestToken="once")
    error = refusal(post_hit, turk, UniqueRequestToken="once")
    assert error["Error"]["Code"] == "RequestError"
    assert error["TurkErrorCode"] == "AWS.MechanicalTurk.HitAlreadyExists"
    assert first in error["Error"]["Message"]
    sandbox.clock.advance(DAY + 1)
    assert post_hit(turk, UniqueRequestToken="once") != first


def test_lists_come_in_tens_and_end_with_an_empty_page(turk):
    hits = [post_hit(turk) for _ in range(20)]
    pages = list(turk.get_paginator("list_hits").paginate())
    assert [page["NumResults"] for page in pages] == [10, 10, 0]
    assert [hit["HITId"] for page in pages for hit in page["HITs"]] == hits


@pytest.mark.parametrize(
    ("reward", "places", "left"),
    [("0.50", 9, "9999.40"), ("0.50", 10, "9999.30"), ("0.01", 1, "9999.98")],
)
def test_approval_charges_the_reward_and_the_fee(turk, sandbox, reward, places, left):
    hit = post_hit(turk, Reward=reward, MaxAssignments=places)
    assignment = submitted(sandbox, hit)
    turk.approve_assignment(AssignmentId=assignment)
    again = refusal(turk.approve_assignment, AssignmentId=assignment)
    assert again["TurkErrorCode"].endswith("InvalidAssignmentState")
    turk.update_expiration_for_hit(HITId=hit, ExpireAt=datetime(2015, 1, 1, tzinfo=UTC))
    assert turk.get_account_balance()["AvailableBalance"] == left


def test_a_hit_needs_funds_and_cannot_grow_to_ten(turk):
    error = refusal(post_hit, turk, Reward="9000.00")
    assert error["TurkErrorCode"].endswith("InsufficientFunds")
    hit = post_hit(turk, MaxAssignments=8)
    more = {"HITId": hit, "NumberOfAdditionalAssignments": 1}
    turk.create_additional_assignments_for_hit(**more)
    error = refusal(turk.create_additional_assignments_for_hit, **more)
    assert error["TurkErrorCode"].endswith("InvalidMaximumAssignmentsIncrease")


def test_an_assignment_shows_only_once_submitted_and_outlives_expiry(turk, sandbox):
    hit = post_hit(turk, MaxAssignments=2)
    taken = sandbox.mturk.accept(hit, "A1").id
    assert "does not exist" in refusal(turk.get_assignment, AssignmentId=taken)["Error"]["Message"]
    expire = {"HITId": hit, "ExpireAt": datetime(2015, 1, 1, tzinfo=UTC)}
    turk.update_expiration_for_hit(**expire)
    repeat = refusal(turk.update_expiration_for_hit, **expire)
    assert "already been processed" in repeat["Error"]["Message"]
    with pytest.raises(RequestError):
        sandbox.mturk.accept(hit, "A2")
    sandbox.mturk.submit({"assignmentId": taken, "hitId": hit, "note": "<é>"}, "A1")
    answer = turk.get_assignment(AssignmentId=taken)["Assignment"]["Answer"]
    assert "<FreeText>&lt;&#233;&gt;</FreeText>" in answer
    assert "hitId" not in answer


def test_an_abandoned_assignment_passes_its_id_on(turk, sandbox):
    hit = post_hit(turk)
    first = sandbox.mturk.accept(hit, "A1").id
    sandbox.clock.advance(601)
    assert turk.get_hit(HITId=hit)["HIT"]["NumberOfAssignmentsAvailable"] == 1
    assert submitted(sandbox, hit, "A2") == first


def test_undecided_work_approves_itself_and_rejections_can_be_reversed(turk, sandbox):
    hit = post_hit(turk, MaxAssignments=2, AutoApprovalDelayInSeconds=60)
    left, rejected = submitted(sandbox, hit), submitted(sandbox, hit, "A2")
    turk.reject_assignment(AssignmentId=rejected, RequesterFeedback="No answers.")
    refusal(turk.delete_hit, HITId=hit)
    sandbox.clock.advance(61)
    assert turk.get_assignment(AssignmentId=left)["Assignment"]["AssignmentStatus"] == "Approved"
    turk.approve_assignment(AssignmentId=rejected, OverrideRejection=True)
    assert sandbox.mturk.wallet.spent == 120
    turk.delete_hit(HITId=hit)
    assert "'Disposed'" in refusal(turk.delete_hit, HITId=hit)["Error"]["Message"]


def test_only_a_token_keeps_a_bonus_from_being_paid_twice(turk, sandbox):
    assignment = submitted(sandbox, post_hit(turk))
    bonus = {"WorkerId": "A1", "AssignmentId": assignment, "BonusAmount": "1.00", "Reason": "x"}
    turk.send_bonus(**bonus, UniqueRequestToken="once")
    refusal(turk.send_bonus, **bonus, UniqueRequestToken="once")
    refusal(turk.send_bonus, **bonus | {"WorkerId": "A2"})
    turk.send_bonus(**bonus)
    assert turk.list_bonus_payments(AssignmentId=assignment)["NumResults"] == 2
    assert sandbox.mturk.wallet.spent == 240


def test_a_qualification_keeps_a_worker_out_until_revoked(turk, sandbox):
    kind = {"Name": "Out", "Description": "x", "QualificationTypeStatus": "Active"}
    out = turk.create_qualification_type(**kind)["QualificationType"]["QualificationTypeId"]
    assert "already created" in refusal(turk.create_qualification_type, **kind)["Error"]["Message"]
    need = {"QualificationTypeId": out, "Comparator": "DoesNotExist"}
    hit = sandbox.mturk.hits[post_hit(turk, QualificationRequirements=[need])]
    held = {"QualificationTypeId": out, "WorkerId": "A1"}
    turk.associate_qualification_with_worker(**held)
    assert sandbox.mturk.emails == ["A1"]
    assert not sandbox.mturk.open_to("A1", hit)
    turk.disassociate_qualification_from_worker(**held)
    assert turk.get_qualification_score(**held)["Qualification"]["Status"] == "Revoked"
    assert sandbox.mturk.open_to("A1", hit)


def test_only_a_lost_reply_takes_effect(turk, sandbox):
    sandbox.faults.plan("CreateHIT", Fault.THROTTLE, Fault.ERROR, Fault.LOST_REPLY)
    assert refusal(post_hit, turk)["Error"]["Code"] == "ThrottlingException"
    assert refusal(post_hit, turk)["Error"]["Code"] == "ServiceFault"
    assert not sandbox.mturk.hits
    with pytest.raises(ConnectionClosedError):
        post_hit(turk)
    assert len(sandbox.mturk.hits) == 1


def test_the_command_serves_both_apis_and_the_worker_site():
    command = [sys.executable, "manage.py", "sandbox", "--port", "0", "--balance", "7", "--json"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["endpoint"]
            assert url.startswith("http://127.0.0.1:")
            turk = plain_client(url)
            assert turk.get_account_balance()["AvailableBalance"] == "7.00"
            post_hit(turk, Title="<b>Dogs</b>")
            assert "&lt;b&gt;Dogs" in httpx.get(url, trust_env=False).text
            assert httpx.get(f"{url}/api/v1/users/me/", trust_env=False).status_code == 401
        finally:
            process.kill()
