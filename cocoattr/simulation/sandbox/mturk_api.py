"""MTurk's requester API on the wire: JSON 1.1, with the operation named in X-Amz-Target."""

import hashlib
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit
from xml.etree import ElementTree

from django.http import HttpRequest, HttpResponse, JsonResponse

from .faults import Fault
from .mturk_shapes import service_model, violations
from .mturk_state import (
    SCHEMAS,
    SYSTEM_QUALIFICATIONS,
    Assignment,
    Hit,
    MTurk,
    RequestError,
    fee_on,
    new_id,
)
from .wallet import Charge

Json = dict[str, Any]
Operation = Callable[[MTurk, Json], Json]

TARGET_PREFIX = "MTurkRequesterServiceV20170117."
QUESTION = f"{{{SCHEMAS}/2006-07-14/ExternalQuestion.xsd}}"
DAY = 86_400
# Limits that the documentation states and the service model does not: of length for text.
LIMITS = {
    "Title": (1, 128),
    "Description": (1, 2000),
    "Keywords": (0, 1000),
    "Question": (1, 65_535),
    "RequesterAnnotation": (0, 255),
    "LifetimeInSeconds": (30, 365 * DAY),
    "AssignmentDurationInSeconds": (30, 365 * DAY),
    "AutoApprovalDelayInSeconds": (0, 30 * DAY),
    "MaxAssignments": (1, 10**9),
    "NumberOfAdditionalAssignments": (1, 10**9),
    "QualificationRequirements": (0, 10),
}
OPERATIONS: dict[str, Operation] = {}


def operation_name(request: HttpRequest) -> str:
    return request.headers["X-Amz-Target"].removeprefix(TARGET_PREFIX)


def answer(turk: MTurk, request: HttpRequest) -> HttpResponse:
    name = operation_name(request)
    if not request.headers.get("Authorization", "").startswith("AWS4-HMAC-SHA256 "):
        return _error(400, "MissingAuthenticationTokenException", "Missing Authentication Token")
    if name not in OPERATIONS:
        return _error(400, "UnknownOperationException", f"The sandbox does not play {name}.")
    try:
        params = json.loads(request.body)
    except ValueError:
        return _error(400, "SerializationException", "The body is not JSON.")
    model = service_model().operation_model(name)
    if problems := list(violations(params, model.input_shape, name)):
        return _error(400, "ValidationException", "; ".join(problems))
    try:
        _check_limits(params)
        reply = OPERATIONS[name](turk, params)
    except RequestError as error:
        return _error(400, "RequestError", str(error), TurkErrorCode=error.code)
    if problems := list(violations(reply, model.output_shape, name)):
        raise AssertionError(f"The sandbox's reply breaks the service model: {problems}")
    return JsonResponse(reply, content_type="application/x-amz-json-1.1")


def failure(fault: Fault) -> HttpResponse:
    if fault == Fault.THROTTLE:
        return _error(400, "ThrottlingException", "Rate exceeded")
    code = "AWS.MechanicalTurk.ServiceUnavailable"
    return _error(500, "ServiceFault", "The service is unavailable.", TurkErrorCode=code)


def _error(status: int, kind: str, message: str, **more: str) -> HttpResponse:
    body = {"__type": kind, "Message": message, **more}
    return JsonResponse(body, status=status, content_type="application/x-amz-json-1.1")


def _check_limits(params: Json) -> None:
    for name in LIMITS.keys() & params.keys():
        low, high = LIMITS[name]
        size = params[name] if isinstance(params[name], int) else len(params[name])
        if not low <= size <= high:
            raise RequestError("InvalidParameterValue", f"{name} must be within {low} and {high}.")


def operation(name: str) -> Callable[[Operation], Operation]:
    return lambda function: OPERATIONS.setdefault(name, function)


def _cents(amount: str) -> int:
    return int(Decimal(amount) * 100)


def _dollars(cents: int) -> str:
    return f"{Decimal(cents) / 100:.2f}"


def _page(params: Json, key: str, rows: list[Any], show: Callable[[Any], Json] = dict) -> Json:
    """Even the last page with rows has a NextToken; only the empty page after it has none."""
    token = params.get("NextToken", "p0")
    if not token[1:].isdecimal():
        raise RequestError("InvalidParameterValue", "The NextToken is not valid.")
    start = int(token[1:])
    chosen = [show(row) for row in rows[start : start + params.get("MaxResults", 10)]]
    more = {"NextToken": f"p{start + len(chosen)}"} if chosen else {}
    return {"NumResults": len(chosen), key: chosen, **more}


def _recall(turk: MTurk, scope: str, token: str | None) -> str | None:
    """What this token made, if it was used in the last 24 hours."""
    used, made = turk.tokens.get((scope, token or ""), (0, None))
    return made if turk.clock() - used < DAY else None


def _remember(turk: MTurk, scope: str, token: str | None, made: str) -> None:
    if token:
        turk.tokens[scope, token] = (turk.clock(), made)


def _refuse_repeat(turk: MTurk, scope: str, token: str | None) -> None:
    if _recall(turk, scope, token):
        message = f'The idempotency token "{token}" has already been processed.'
        raise RequestError("DuplicateCall", message)


def _hit(turk: MTurk, hit_id: str) -> Hit:
    if hit_id not in turk.hits:
        raise RequestError("HITDoesNotExist", f"Hit {hit_id} does not exist.")
    return turk.hits[hit_id]


def _assignment(turk: MTurk, assignment_id: str) -> Assignment:
    assignment = turk.assignments.get(assignment_id)
    if not assignment or assignment.status == "Accepted":
        raise RequestError("AssignmentDoesNotExist", f"Assignment {assignment_id} does not exist.")
    return assignment


def _require_status(assignment: Assignment, *statuses: str) -> None:
    if assignment.status not in statuses:
        message = f"This operation can be called with a status of: {', '.join(statuses)}"
        raise RequestError("InvalidAssignmentState", message)


def _require_qualification_type(turk: MTurk, type_id: str) -> None:
    if type_id not in turk.qualification_types and type_id not in SYSTEM_QUALIFICATIONS:
        message = f"QualificationType {type_id} does not exist."
        raise RequestError("QualificationTypeDoesNotExist", message)


def _show_hit(turk: MTurk, hit: Hit) -> Json:
    return {
        **hit.type,
        "HITId": hit.id,
        "HITTypeId": hit.type_id,
        "HITGroupId": hit.type_id,
        "CreationTime": hit.created,
        "Expiration": hit.expires,
        "Question": hit.question,
        "RequesterAnnotation": hit.annotation,
        "HITStatus": hit.status(turk.clock()),
        "HITReviewStatus": "NotReviewed",
        "MaxAssignments": hit.places,
        "NumberOfAssignmentsPending": hit.count("Accepted"),
        "NumberOfAssignmentsAvailable": hit.available(turk.clock()),
        "NumberOfAssignmentsCompleted": hit.count("Approved", "Rejected"),
    }


def _show_assignment(assignment: Assignment) -> Json:
    decided = {"Approved": "ApprovalTime", "Rejected": "RejectionTime"}.get(assignment.status)
    return {
        "AssignmentId": assignment.id,
        "WorkerId": assignment.worker,
        "HITId": assignment.hit.id,
        "AssignmentStatus": assignment.status,
        "AcceptTime": assignment.accepted,
        "SubmitTime": assignment.submitted,
        "AutoApprovalTime": assignment.auto_approval,
        "Deadline": assignment.deadline,
        "Answer": assignment.answer,
        **({decided: assignment.decided} if decided else {}),
        **({"RequesterFeedback": assignment.feedback} if assignment.feedback else {}),
    }


def _read_question(xml: str) -> tuple[str, int]:
    try:
        root = ElementTree.fromstring(xml)
        url = root.findtext(f"{QUESTION}ExternalURL", "")
        height = int(root.findtext(f"{QUESTION}FrameHeight", ""))
        parts = urlsplit(url)
    except (ElementTree.ParseError, ValueError) as error:
        raise RequestError("XMLParseError", f"Not a valid ExternalQuestion: {error}") from error
    # MTurk took HTTPS only. A rehearsal on one machine has no certificate.
    local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")
    if root.tag != f"{QUESTION}ExternalQuestion" or not (local or parts.scheme == "https"):
        raise RequestError("XMLParseError", "An ExternalQuestion needs an HTTPS ExternalURL.")
    return url, height


@operation("GetAccountBalance")
def get_account_balance(turk: MTurk, params: Json) -> Json:
    held = turk.on_hold()
    available = max(0, turk.wallet.balance - held)
    return {"AvailableBalance": _dollars(available), "OnHoldBalance": _dollars(held)}


@operation("CreateHITType")
def create_hit_type(turk: MTurk, params: Json) -> Json:
    hit_type = {"AutoApprovalDelayInSeconds": 30 * DAY, "QualificationRequirements": [], **params}
    for need in hit_type["QualificationRequirements"]:
        _require_qualification_type(turk, need["QualificationTypeId"])
        if "Exist" not in need["Comparator"] and not need.get("IntegerValues"):
            raise RequestError("InvalidParameterValue", "This comparator needs IntegerValues.")
    digest = hashlib.sha256(json.dumps(hit_type, sort_keys=True).encode()).hexdigest()
    type_id = "3" + digest[:29].upper()
    turk.hit_types[type_id] = hit_type
    return {"HITTypeId": type_id}


@operation("CreateHIT")
def create_hit(turk: MTurk, params: Json) -> Json:
    members = service_model().operation_model("CreateHITType").input_shape.members
    hit_type = create_hit_type(turk, {k: v for k, v in params.items() if k in members})
    return create_hit_with_hit_type(turk, params | hit_type)


@operation("CreateHITWithHITType")
def create_hit_with_hit_type(turk: MTurk, params: Json) -> Json:
    token = params.get("UniqueRequestToken")
    if earlier := _recall(turk, "hit", token):
        raise RequestError("HitAlreadyExists", f'The HIT with ID "{earlier}" already exists.')
    hit_type = turk.hit_types.get(params["HITTypeId"])
    if not hit_type:
        raise RequestError("HITTypeDoesNotExist", f"HITType {params['HITTypeId']} does not exist.")
    url, height = _read_question(params.get("Question", ""))
    hit = Hit(
        id=new_id(),
        type_id=params["HITTypeId"],
        type=hit_type,
        reward=_cents(hit_type["Reward"]),
        places=params.get("MaxAssignments", 1),
        question=params["Question"],
        url=url,
        frame_height=height,
        annotation=params.get("RequesterAnnotation", ""),
        created=turk.clock(),
        expires=turk.clock() + params["LifetimeInSeconds"],
    )
    turk.require_funds(hit.places * (hit.reward + hit.fee))
    turk.hits[hit.id] = hit
    _remember(turk, "hit", token, hit.id)
    return {"HIT": _show_hit(turk, hit)}


@operation("GetHIT")
def get_hit(turk: MTurk, params: Json) -> Json:
    return {"HIT": _show_hit(turk, _hit(turk, params["HITId"]))}


@operation("ListHITs")
def list_hits(turk: MTurk, params: Json) -> Json:
    hits = [hit for hit in turk.hits.values() if not hit.disposed]
    return _page(params, "HITs", hits, lambda hit: _show_hit(turk, hit))


@operation("CreateAdditionalAssignmentsForHIT")
def create_additional_assignments(turk: MTurk, params: Json) -> Json:
    hit, more = _hit(turk, params["HITId"]), params["NumberOfAdditionalAssignments"]
    _refuse_repeat(turk, "places", params.get("UniqueRequestToken"))
    if hit.places < 10 <= hit.places + more:
        message = "A HIT created with fewer than 10 assignments cannot be extended to 10 or more."
        raise RequestError("InvalidMaximumAssignmentsIncrease", message)
    turk.require_funds(more * (hit.reward + hit.fee))
    hit.places += more
    _remember(turk, "places", params.get("UniqueRequestToken"), hit.id)
    return {}


@operation("UpdateExpirationForHIT")
def update_expiration(turk: MTurk, params: Json) -> Json:
    hit, now = _hit(turk, params["HITId"]), turk.clock()
    token = f"{hit.id}-{params['ExpireAt']}"
    _refuse_repeat(turk, "expiry", token)
    if hit.expires <= now < params["ExpireAt"]:
        turk.require_funds((hit.places - len(hit.assignments)) * (hit.reward + hit.fee))
    hit.expires = max(now, params["ExpireAt"])
    _remember(turk, "expiry", token, hit.id)
    return {}


@operation("DeleteHIT")
def delete_hit(turk: MTurk, params: Json) -> Json:
    hit = _hit(turk, params["HITId"])
    status = hit.status(turk.clock())
    if status != "Reviewable" or hit.count("Submitted"):
        raise RequestError("InvalidHITState", f"This HIT is currently in the state '{status}'.")
    hit.disposed = True
    return {}


@operation("ListAssignmentsForHIT")
def list_assignments(turk: MTurk, params: Json) -> Json:
    statuses = params.get("AssignmentStatuses") or ["Submitted", "Approved", "Rejected"]
    rows = [a for a in _hit(turk, params["HITId"]).assignments if a.status in statuses]
    rows.sort(key=lambda assignment: assignment.submitted)
    return _page(params, "Assignments", rows, _show_assignment)


@operation("GetAssignment")
def get_assignment(turk: MTurk, params: Json) -> Json:
    assignment = _assignment(turk, params["AssignmentId"])
    return {"Assignment": _show_assignment(assignment), "HIT": _show_hit(turk, assignment.hit)}


@operation("ApproveAssignment")
def approve_assignment(turk: MTurk, params: Json) -> Json:
    assignment = _assignment(turk, params["AssignmentId"])
    hit = assignment.hit
    overriding = params.get("OverrideRejection") and not hit.disposed
    recent = turk.clock() - assignment.submitted < 30 * DAY
    _require_status(assignment, "Submitted", *(["Rejected"] if overriding and recent else []))
    if turk.wallet.balance < hit.reward + hit.fee:
        turk.require_funds(hit.reward + hit.fee)
    assignment.feedback = params.get("RequesterFeedback", "")
    turk.decide(assignment, "Approved")
    return {}


@operation("RejectAssignment")
def reject_assignment(turk: MTurk, params: Json) -> Json:
    assignment = _assignment(turk, params["AssignmentId"])
    _require_status(assignment, "Submitted")
    assignment.feedback = params["RequesterFeedback"]
    turk.decide(assignment, "Rejected")
    return {}


@operation("SendBonus")
def send_bonus(turk: MTurk, params: Json) -> Json:
    _refuse_repeat(turk, "bonus", params.get("UniqueRequestToken"))
    assignment, cents = _assignment(turk, params["AssignmentId"]), _cents(params["BonusAmount"])
    if assignment.worker != params["WorkerId"]:
        raise RequestError("InvalidParameterValue", "The assignment belongs to another worker.")
    if not cents:
        raise RequestError("InvalidParameterValue", "BonusAmount must be more than zero.")
    turk.require_funds(cents + fee_on(cents))
    turk.wallet.charge(
        Charge("bonus", assignment.hit.id, assignment.id, assignment.worker, cents, fee_on(cents))
    )
    shown = {key: params[key] for key in ("WorkerId", "AssignmentId", "Reason")}
    assignment.bonuses.append(shown | {"BonusAmount": _dollars(cents), "GrantTime": turk.clock()})
    _remember(turk, "bonus", params.get("UniqueRequestToken"), assignment.id)
    return {}


@operation("ListBonusPayments")
def list_bonus_payments(turk: MTurk, params: Json) -> Json:
    if ("HITId" in params) == ("AssignmentId" in params):
        raise RequestError("InvalidParameterValue", "Give either HITId or AssignmentId.")
    if "HITId" in params:
        assignments = _hit(turk, params["HITId"]).assignments
    else:
        assignments = [_assignment(turk, params["AssignmentId"])]
    return _page(params, "BonusPayments", [bonus for a in assignments for bonus in a.bonuses])


@operation("CreateQualificationType")
def create_qualification_type(turk: MTurk, params: Json) -> Json:
    if any(known["Name"] == params["Name"] for known in turk.qualification_types.values()):
        message = "You have already created a QualificationType with this name."
        raise RequestError("QualificationTypeAlreadyExists", message)
    made = {"QualificationTypeId": new_id(), "CreationTime": turk.clock(), "IsRequestable": True}
    turk.qualification_types[str(made["QualificationTypeId"])] = params | made
    return {"QualificationType": params | made}


@operation("ListQualificationTypes")
def list_qualification_types(turk: MTurk, params: Json) -> Json:
    query = params.get("Query", "").lower()
    rows = [known for known in turk.qualification_types.values() if query in known["Name"].lower()]
    return _page(params, "QualificationTypes", rows)


@operation("AssociateQualificationWithWorker")
def associate_qualification(turk: MTurk, params: Json) -> Json:
    type_id, worker = params["QualificationTypeId"], params["WorkerId"]
    _require_qualification_type(turk, type_id)
    turk.qualifications[type_id, worker] = {
        "QualificationTypeId": type_id,
        "WorkerId": worker,
        "GrantTime": turk.clock(),
        "IntegerValue": params.get("IntegerValue", 1),
        "Status": "Granted",
    }
    if params.get("SendNotification", True):
        turk.emails.append(worker)
    return {}


@operation("GetQualificationScore")
def get_qualification_score(turk: MTurk, params: Json) -> Json:
    held = turk.qualifications.get((params["QualificationTypeId"], params["WorkerId"]))
    if not held:
        message = "You requested a Qualification that does not exist."
        raise RequestError("QualificationDoesNotExist", message)
    return {"Qualification": held}


@operation("DisassociateQualificationFromWorker")
def disassociate_qualification(turk: MTurk, params: Json) -> Json:
    get_qualification_score(turk, params)["Qualification"]["Status"] = "Revoked"
    return {}
