"""Taking in a worker's answers: the draft while they work, and the submission."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cocoattr.base import prepared
from cocoattr.base.errors import UserError
from cocoattr.crowd import counting, handout, kinds, pace, sittings, workers
from cocoattr.crowd.models import Assignment, Report, Sitting, Worker

MOST_REPORTS = 10
LONGEST_COMMENT = 2000


@transaction.atomic
def save_draft(sitting_id: int, assignment_id: int, draft: str) -> None:
    """Keep the ticks so far. As a sign of life, this also keeps the page from expiring."""
    sitting = sittings.lock(sitting_id)
    assignment = _find(sitting, assignment_id)
    if assignment.state == Assignment.State.OPEN:
        _clock(assignment)
        lease = handout.lease(sitting.worker.campaign)
        if assignment.seconds < lease.total_seconds():
            assignment.deadline = timezone.now() + lease
        assignment.draft = draft
        prepared.save(assignment, "draft", "deadline", "touched", "seconds")


@transaction.atomic
def submit(
    sitting_id: int, assignment_id: int, form: kinds.Form, seconds: float | None = None
) -> Assignment:
    """Check the answers against the page that was issued, and store them.

    A repeat changes nothing. A late submission counts, even if the page has gone to someone else.
    `seconds` is the time that a simulated worker claims to have taken.
    """
    sitting = sittings.lock(sitting_id)
    worker, assignment = sitting.worker, _find(sitting, assignment_id)
    if assignment.submitted:
        return assignment
    if sitting.status == Sitting.Status.VOID:
        raise UserError("The marketplace has no record of this visit, so it cannot take answers.")
    kind = kinds.registry[assignment.kind]
    reports = _reports(assignment, form)
    answer = kind.check(assignment, form, [r["object_id"] for r in reports if "object_id" in r])
    assignment.packed_answers = answer.answers.tobytes()
    assignment.payload = {**answer.payload, "reports": reports} if reports else answer.payload
    assignment.passed, assignment.draft = answer.passed, ""
    _clock(assignment)
    assignment.submitted = assignment.touched
    if seconds is not None and worker.campaign.simulated:
        assignment.seconds = seconds

    needless = kind.is_quiz and worker.qualification != Worker.Qualification.UNTESTED
    late = assignment.state != Assignment.State.OPEN
    if needless or (late and not sittings.retake_place(assignment, worker)):
        assignment.state = Assignment.State.SURPLUS
        if sitting.status == Sitting.Status.CONFIRMED:  # It gives no votes, but its time is paid.
            worker.seconds += assignment.seconds
            prepared.save(worker, "seconds")
    elif sitting.status == Sitting.Status.CONFIRMED:
        counting.count(assignment, worker)
        prepared.save(worker, *workers.TOTALS)
    else:
        assignment.state = Assignment.State.SUBMITTED
    stored = ["packed_answers", "payload", "passed", "draft", "submitted", "seconds", "state"]
    prepared.save(assignment, *stored)

    if kind.is_quiz:
        workers.requalify(worker)
        sitting.quiz_pages += 1
        sitting.quiz_seconds += assignment.seconds
        sitting.save(update_fields=["quiz_pages", "quiz_seconds"])
    else:
        sitting.pages += 1
        sitting.seconds += assignment.seconds
        sitting.expected_seconds += assignment.expected_seconds
        prepared.save(sitting, "pages", "seconds", "expected_seconds")
    return assignment


@prepared.query
def _assignment(pk: int) -> QuerySet:
    return Assignment.objects.filter(pk=pk)


def _find(sitting: Sitting, assignment_id: int) -> Assignment:
    assignment = next(iter(_assignment(assignment_id)), None) if assignment_id < 2**63 else None
    if not assignment or assignment.sitting_id != sitting.pk or assignment.touched is None:
        raise UserError("This page was not issued to you. Reload to get your next one.")
    assignment.worker, assignment.campaign = sitting.worker, sitting.worker.campaign
    assignment.sitting = sitting
    return assignment


def _clock(assignment: Assignment) -> None:
    now = timezone.now()
    silence = (now - (assignment.touched or now)).total_seconds()
    assignment.seconds += min(silence, pace.LONGEST_PAUSE)
    assignment.touched = now


def _reports(assignment: Assignment, form: kinds.Form) -> list[dict[str, Any]]:
    """The fields of a `Report` for each reported image, and for the comment."""
    named = {
        value: kind
        for kind in (Report.Kind.BROKEN, Report.Kind.UPSETTING)
        for value in form.get(kind, ())
    }
    reports: list[dict[str, Any]] = []
    if named:
        shown = kinds.registry[assignment.kind].objects(assignment.hit, assignment.slots)
        if not named.keys() <= set(map(str, shown)):
            raise UserError("A reported image is not on this page. Reload it and try again.")
        if len(named) > MOST_REPORTS:
            raise UserError(
                f"At most {MOST_REPORTS} images can be reported on one page. "
                "If many fail to load, check your connection and reload."
            )
        reports = [{"kind": kind, "object_id": int(value)} for value, kind in named.items()]
    if comment := " ".join(form.get("comment", ())).replace("\0", "").strip():
        if len(comment) > LONGEST_COMMENT:
            raise UserError(f"Please keep your comment within {LONGEST_COMMENT} characters.")
        reports.append({"kind": Report.Kind.COMMENT, "text": comment})
    return reports
