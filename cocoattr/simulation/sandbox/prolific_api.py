"""Prolific's REST API, as far as a study on an external address needs it."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, JsonResponse

from .faults import Fault
from .prolific_state import (
    HOLDS_A_PLACE,
    PROJECT,
    WORKSPACE,
    ApiError,
    Prolific,
    Study,
    Submission,
    new_id,
    shortest_time_limit,
)

Json = dict[str, Any]

PREFIX = "/api/v1/"
REQUIRED_OF_A_STUDY = (
    "name",
    "description",
    "external_study_url",
    "prolific_id_option",
    "reward",
    "total_available_places",
    "estimated_completion_time",
    "completion_codes",
)
EDITABLE_ONCE_PUBLISHED = {"internal_name", "total_available_places", "submissions_config"}
GROUP_FILTERS = ("participant_group_allowlist", "participant_group_blocklist")
LOWEST_HOURLY_CENTS = {"USD": 800, "GBP": 600}
TRANSITIONS = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "START"): "ACTIVE",
    ("PAUSED", "STOP"): "COMPLETED",
}


@dataclass
class Call:
    id: str  # from the path, where it has one
    query: dict[str, Any]
    body: Json
    url: str


Handler = Callable[[Prolific, Call], Any]
ROUTES: dict[str, tuple[Handler, int]] = {}


def operation_name(request: HttpRequest) -> str:
    """For example `POST studies/{id}/transition/`."""
    return f"{request.method} {re.sub('[0-9a-f]{24}', '{id}', request.path.removeprefix(PREFIX))}"


def answer(prolific: Prolific, request: HttpRequest) -> HttpResponse:
    if not re.fullmatch(r"Token \S+", request.headers.get("Authorization", "")):
        return _error(401, "Authentication credentials were not provided.")
    if operation_name(request) not in ROUTES:
        return _error(404, "Not found.")
    handler, status = ROUTES[operation_name(request)]
    found = re.search("[0-9a-f]{24}", request.path)
    url = f"http://{request.headers['Host']}{request.path}"
    try:
        body = json.loads(request.body or "{}")
        reply = handler(prolific, Call(found[0] if found else "", request.GET.dict(), body, url))
    except ApiError as error:
        return _error(error.status, str(error))
    except (KeyError, TypeError, ValueError) as error:
        return _error(400, f"A field is missing or malformed: {error}")
    return JsonResponse(reply, status=status, safe=False)


def failure(fault: Fault) -> HttpResponse:
    if fault == Fault.THROTTLE:
        return _error(429, "Request was throttled.")
    return _error(503, "The service is unavailable.")


def _error(status: int, detail: str) -> HttpResponse:
    error = {"status": status, "error_code": 140_000 + status, "title": detail, "detail": detail}
    return JsonResponse({"error": error}, status=status)


def route(name: str, status: int = 200) -> Callable[[Handler], Handler]:
    return lambda handler: ROUTES.setdefault(name, (handler, status))[0]


def _get(rows: dict[str, Any], row_id: str) -> Any:
    if row_id not in rows:
        raise ApiError(404, "The resource requested was not found.")
    return rows[row_id]


def _when(moment: float | None) -> str | None:
    return datetime.fromtimestamp(moment, UTC).isoformat() if moment else None


def _listing(call: Call, rows: list[Json], count: int, following: Json | None) -> Json:
    href = f"{call.url}?{urlencode(call.query | following)}" if following else None
    return {"results": rows, "meta": {"count": count}, "_links": {"next": {"href": href}}}


def _slice(call: Call, rows: list[Json]) -> Json:
    start = int(call.query.get("offset", 0))
    end = start + int(call.query.get("limit", 20))
    return _listing(call, rows[start:end], len(rows), {"offset": end} if end < len(rows) else None)


@route("GET users/me/")
def me(prolific: Prolific, call: Call) -> Json:
    return {"id": "5a0db0c5a0db0c5a0db0c000", "email": "researcher@example.org"}


@route("GET workspaces/")
def workspaces(prolific: Prolific, call: Call) -> Json:
    return _slice(call, [{"id": WORKSPACE, "title": "Sandbox"}])


@route("GET workspaces/{id}/projects/")
def projects(prolific: Prolific, call: Call) -> Json:
    project = {"id": PROJECT, "title": "Sandbox", "type": "PRIVATE"}
    return _slice(call, _get({WORKSPACE: [project]}, call.id))


@route("GET workspaces/{id}/balance/")
def balance(prolific: Prolific, call: Call) -> Json:
    wallet = _get({WORKSPACE: prolific.wallet}, call.id)
    return {
        "currency_code": wallet.currency,
        "total_balance": wallet.balance,
        "available_balance": prolific.available(),
    }


@route("POST study-cost-calculator/")
def quote(prolific: Prolific, call: Call) -> Json:
    return {"total_cost": prolific.cost(call.body["reward"]) * call.body["total_available_places"]}


def _show_study(study: Study) -> Json:
    return study.fields | {"id": study.id, "status": study.status, "is_ready_to_publish": True}


def _check_study(prolific: Prolific, fields: Json) -> None:
    if missing := [name for name in REQUIRED_OF_A_STUDY if not fields.get(name)]:
        raise ApiError(400, f"These fields are required: {', '.join(missing)}.")
    minutes = fields["estimated_completion_time"]
    shortest = shortest_time_limit(minutes)
    if not shortest <= fields.setdefault("maximum_allowed_time", math.ceil(shortest)) < 24 * 60:
        raise ApiError(400, f"maximum_allowed_time must be at least {shortest:.1f} minutes.")
    if fields["reward"] * 60 < LOWEST_HOURLY_CENTS[prolific.wallet.currency] * minutes:
        raise ApiError(400, "The reward is below the minimum hourly rate.")
    codes = [code["code"] for code in fields["completion_codes"]]
    if len(set(codes)) < len(codes):
        raise ApiError(400, "Completion codes must be unique.")
    for rule in fields.get("filters") or []:
        if rule["filter_id"] not in GROUP_FILTERS:
            raise ApiError(400, "The sandbox filters by participant group only.")
        if not set(rule["selected_values"]) <= prolific.groups.keys():
            raise ApiError(400, "A filter names a participant group that does not exist.")


@route("POST studies/", 201)
def create_study(prolific: Prolific, call: Call) -> Json:
    _check_study(prolific, call.body)
    study = Study(new_id(), {"project": PROJECT, **call.body}, prolific.clock())
    prolific.studies[study.id] = study
    return _show_study(study)


@route("GET studies/")
def list_studies(prolific: Prolific, call: Call) -> Json:
    shown = (
        "name",
        "internal_name",
        "reward",
        "total_available_places",
        "estimated_completion_time",
    )
    rows = [
        {name: study.fields.get(name) for name in shown}
        | {"id": study.id, "status": study.status, "places_taken": study.count(*HOLDS_A_PLACE)}
        for study in prolific.studies.values()
        if call.query.get("state", study.status) == study.status
    ]
    return _slice(call, rows)


@route("GET studies/{id}/")
def get_study(prolific: Prolific, call: Call) -> Json:
    return _show_study(_get(prolific.studies, call.id))


@route("PATCH studies/{id}/")
def update_study(prolific: Prolific, call: Call) -> Json:
    study = _get(prolific.studies, call.id)
    fields = study.fields | call.body
    _check_study(prolific, fields)
    if study.state != "UNPUBLISHED":
        if fixed := call.body.keys() - EDITABLE_ONCE_PUBLISHED:
            raise ApiError(400, f"A published study cannot change {', '.join(sorted(fixed))}.")
        more = fields["total_available_places"] - study.fields["total_available_places"]
        if more < 0:
            raise ApiError(400, "The places of a published study can only be increased.")
        restarts = more and study.state == "COMPLETED"
        prolific.require_funds((more + study.free * bool(restarts)) * prolific.cost(study.reward))
        if restarts:
            study.state = "ACTIVE"
    study.fields = fields
    return _show_study(study)


@route("POST studies/{id}/transition/")
def transition_study(prolific: Prolific, call: Call) -> Json:
    study, action = _get(prolific.studies, call.id), call.body["action"]
    if (study.status, action) not in TRANSITIONS:
        raise ApiError(400, f"A study that is {study.status} cannot take the action {action}.")
    if action == "PUBLISH":
        prolific.require_funds(study.free * prolific.cost(study.reward))
    study.state = TRANSITIONS[study.status, action]
    return _show_study(study)


@route("GET studies/{id}/cost/")
def study_cost(prolific: Prolific, call: Call) -> Json:
    study, wallet = _get(prolific.studies, call.id), prolific.wallet

    def breakdown(purpose: str) -> Json:
        charges = [c for c in wallet.charges if (c.batch, c.purpose) == (study.id, purpose)]
        return {
            name: {"amount": sum(getattr(c, part) for c in charges), "currency": wallet.currency}
            for name, part in (("rewards", "amount"), ("fees", "fee"), ("tax", "tax"))
        }

    return {"rewards": breakdown("reward"), "bonuses": breakdown("bonus")}


def _submission_basics(submission: Submission) -> Json:
    return {
        "id": submission.id,
        "status": submission.status,
        "started_at": _when(submission.started),
        "completed_at": _when(submission.completed),
        "return_requested": _when(submission.return_requested),
    }


def _show_submission(submission: Submission) -> Json:
    return _submission_basics(submission) | {
        "participant": submission.participant,
        "entered_code": submission.code,
        "study_id": submission.study.id,
        "bonus_payments": submission.bonuses,
    }


@route("GET submissions/")
def list_submissions(prolific: Prolific, call: Call) -> Json:
    status = call.query.get("status", "").replace("_", " ")
    study = _get(prolific.studies, call.query["study"])
    rows = [submission for submission in study.submissions if status in ("", submission.status)]
    page, size = int(call.query.get("page", 1)), int(call.query.get("page_size", 20))
    chosen = rows[(page - 1) * size : page * size]
    if page != 1 and not chosen:
        raise ApiError(404, "Invalid page.")
    # The list and the detail name the participant and the code differently, as on Prolific.
    shown = [
        _submission_basics(s)
        | {"participant_id": s.participant, "study_code": s.code, "has_siblings": False}
        for s in chosen
    ]
    return _listing(call, shown, len(rows), {"page": page + 1} if page * size < len(rows) else None)


@route("GET submissions/{id}/")
def get_submission(prolific: Prolific, call: Call) -> Json:
    return _show_submission(_get(prolific.submissions, call.id))


@route("POST submissions/{id}/transition/")
def transition_submission(prolific: Prolific, call: Call) -> Json:
    submission = _get(prolific.submissions, call.id)
    status = {"APPROVE": "APPROVED", "REJECT": "REJECTED"}[call.body["action"]]
    explained = len(call.body.get("message", "")) >= 100 and "rejection_category" in call.body
    if status == "REJECTED" and not explained:
        raise ApiError(400, "A rejection needs a category and a message of 100 characters.")
    if submission.status == "AWAITING REVIEW":
        prolific.decide(submission, status)
    elif submission.status != status:
        raise ApiError(400, f"A submission that is {submission.status} cannot become {status}.")
    return _show_submission(submission)


@route("POST submissions/{id}/request-return/")
def request_return(prolific: Prolific, call: Call) -> Json:
    submission = _get(prolific.submissions, call.id)
    if not call.body["request_return_reasons"]:
        raise ApiError(400, "Give at least one reason.")
    submission.return_requested = prolific.clock()
    return _show_submission(submission)


@route("POST submissions/bonus-payments/", 201)
def set_up_bonuses(prolific: Prolific, call: Call) -> Json:
    study = _get(prolific.studies, call.body["study_id"])
    known = {key: s for s in study.submissions for key in (s.id, s.participant)}
    bonuses = []
    for line in call.body["csv_bonuses"].split():
        who, _, amount = line.partition(",")
        if who not in known or not re.fullmatch(r"\d+(\.\d\d?)?", amount):
            raise ApiError(400, f"{line} is not an id from this study and an amount.")
        bonuses.append((known[who], int(Decimal(amount) * 100)))  # whole currency units come in
    bulk_id = new_id()
    prolific.bulk_bonuses[bulk_id] = bonuses
    return {
        "id": bulk_id,
        "study": study.id,
        "amount": sum(cents for _, cents in bonuses),
        "fees": sum(prolific.fee_and_tax(cents)[0] for _, cents in bonuses),
        "vat": sum(prolific.fee_and_tax(cents)[1] for _, cents in bonuses),
        "total_amount": sum(prolific.cost(cents) for _, cents in bonuses),
    }


@route("POST bulk-bonus-payments/{id}/pay/", 202)
def pay_bonuses(prolific: Prolific, call: Call) -> str:
    """Not idempotent, as on Prolific: the same id pays again."""
    bonuses = _get(prolific.bulk_bonuses, call.id)
    prolific.require_funds(sum(prolific.cost(cents) for _, cents in bonuses))
    due = prolific.clock() + prolific.bonus_delay
    prolific.bonuses_on_the_way += [(due, submission, cents) for submission, cents in bonuses]
    return "The request to pay bonuses has been made successfully."


@route("POST participant-groups/", 201)
def create_group(prolific: Prolific, call: Call) -> Json:
    group = {"id": new_id(), "name": call.body["name"], "workspace_id": WORKSPACE}
    prolific.groups[group["id"]] = group
    prolific.members[group["id"]] = set(call.body.get("participant_ids", []))
    return group


@route("GET participant-groups/")
def list_groups(prolific: Prolific, call: Call) -> Json:
    return _slice(call, _get({WORKSPACE: [*prolific.groups.values()]}, call.query["workspace_id"]))


@route("GET participant-groups/{id}/participants/")
def list_members(prolific: Prolific, call: Call) -> Json:
    members = sorted(_get(prolific.members, call.id))
    return {"results": [{"participant_id": member} for member in members]}


@route("POST participant-groups/{id}/participants/")
def add_members(prolific: Prolific, call: Call) -> Json:
    _get(prolific.members, call.id).update(call.body["participant_ids"])
    return list_members(prolific, call)


@route("DELETE participant-groups/{id}/participants/")
def remove_members(prolific: Prolific, call: Call) -> Json:
    _get(prolific.members, call.id).difference_update(call.body["participant_ids"])
    return list_members(prolific, call)
