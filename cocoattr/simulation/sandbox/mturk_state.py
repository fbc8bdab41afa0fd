"""What the pretend MTurk remembers, and what its workers can do."""

import operator
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any
from xml.etree import ElementTree

from .clock import Clock
from .wallet import Charge, Wallet, share

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
COMPARATORS = {
    "LessThan": operator.lt,
    "LessThanOrEqualTo": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanOrEqualTo": operator.ge,
    "EqualTo": operator.eq,
    "NotEqualTo": operator.ne,
}
# Every sandbox worker is an adult with 1,000 approved assignments and no rejection.
SYSTEM_QUALIFICATIONS = {
    "00000000000000000040": 1000,
    "00000000000000000060": 1,
    "000000000000000000L0": 100,
}


class RequestError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = f"AWS.MechanicalTurk.{code}"


def new_id() -> str:
    return "3" + secrets.token_hex(15)[:29].upper()


def fee_on(cents: int, *, large_hit: bool = False) -> int:
    return max(1, share(cents, Fraction(40 if large_hit else 20, 100)))


@dataclass
class Assignment:
    id: str
    hit: "Hit"
    worker: str
    accepted: float
    status: str = "Accepted"  # the API shows an assignment only from Submitted on
    submitted: float = 0
    decided: float = 0
    answer: str = ""
    feedback: str = ""
    bonuses: list[dict[str, Any]] = field(default_factory=list)

    @property
    def deadline(self) -> float:
        return self.accepted + self.hit.type["AssignmentDurationInSeconds"]

    @property
    def auto_approval(self) -> float:
        return self.submitted + self.hit.type["AutoApprovalDelayInSeconds"]


@dataclass
class Hit:
    id: str
    type_id: str
    type: dict[str, Any]
    reward: int
    places: int
    question: str
    url: str
    frame_height: int
    annotation: str
    created: float
    expires: float
    disposed: bool = False
    assignments: list[Assignment] = field(default_factory=list)
    returned_ids: list[str] = field(default_factory=list)

    @property
    def fee(self) -> int:
        return fee_on(self.reward, large_hit=self.places >= 10)

    def count(self, *statuses: str) -> int:
        return sum(assignment.status in statuses for assignment in self.assignments)

    def available(self, now: float) -> int:
        return self.places - len(self.assignments) if now < self.expires else 0

    def status(self, now: float) -> str:
        if self.disposed:
            return "Disposed"
        if self.available(now):
            return "Assignable"
        return "Unassignable" if self.count("Accepted") else "Reviewable"


class MTurk:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.wallet = Wallet()
        self.hit_types: dict[str, dict[str, Any]] = {}
        self.hits: dict[str, Hit] = {}
        self.assignments: dict[str, Assignment] = {}
        self.undecided: dict[str, Assignment] = {}
        self.qualification_types: dict[str, dict[str, Any]] = {}
        self.qualifications: dict[tuple[str, str], dict[str, Any]] = {}
        self.tokens: dict[tuple[str, str], tuple[float, str]] = {}
        self.emails: list[str] = []  # the workers who would have been written to

    def pass_time(self) -> None:
        now = self.clock()
        for assignment in list(self.undecided.values()):
            if assignment.status == "Accepted" and now > assignment.deadline:
                self.give_back(assignment.id, assignment.worker)
            elif assignment.status == "Submitted" and now >= assignment.auto_approval:
                self.decide(assignment, "Approved")

    def on_hold(self) -> int:
        now = self.clock()
        offered = sum(hit.available(now) * (hit.reward + hit.fee) for hit in self.hits.values())
        return offered + sum(a.hit.reward + a.hit.fee for a in self.undecided.values())

    def require_funds(self, cents: int) -> None:
        if cents > self.wallet.balance - self.on_hold():
            raise RequestError(
                "InsufficientFunds",
                "This Requester has insufficient funds in their account to complete this "
                "transaction.",
            )

    def decide(self, assignment: Assignment, status: str) -> None:
        assignment.status, assignment.decided = status, self.clock()
        self.undecided.pop(assignment.id, None)
        if status == "Approved":
            hit = assignment.hit
            self.wallet.charge(
                Charge("reward", hit.id, assignment.id, assignment.worker, hit.reward, hit.fee)
            )

    def qualifies(self, worker: str, hit: Hit) -> bool:
        return all(self._meets(worker, need) for need in hit.type["QualificationRequirements"])

    def _meets(self, worker: str, need: dict[str, Any]) -> bool:
        value = SYSTEM_QUALIFICATIONS.get(need["QualificationTypeId"])
        held = self.qualifications.get((need["QualificationTypeId"], worker))
        if held and held["Status"] == "Granted":
            value = held["IntegerValue"]
        comparator = need["Comparator"]
        if comparator in ("Exists", "DoesNotExist"):
            return (value is not None) == (comparator == "Exists")
        if value is None:
            return False
        if comparator in ("In", "NotIn"):
            return (value in need["IntegerValues"]) == (comparator == "In")
        return COMPARATORS[comparator](value, need["IntegerValues"][0])

    def open_to(self, worker: str, hit: Hit) -> bool:
        return (
            hit.available(self.clock()) > 0
            and all(assignment.worker != worker for assignment in hit.assignments)
            and self.qualifies(worker, hit)
        )

    def accept(self, hit_id: str, worker: str) -> Assignment:
        hit = self.hits.get(hit_id)
        if not hit or not self.open_to(worker, hit):
            raise RequestError("HITNotAvailable", "This HIT is no longer available to you.")
        # As on MTurk, the id of a returned assignment passes to the next worker.
        assignment_id = hit.returned_ids.pop() if hit.returned_ids else new_id()
        assignment = Assignment(assignment_id, hit, worker, self.clock())
        hit.assignments.append(assignment)
        self.assignments[assignment.id] = self.undecided[assignment.id] = assignment
        return assignment

    def in_hand(self, assignment_id: str, worker: str) -> Assignment:
        assignment = self.assignments.get(assignment_id)
        if not assignment or assignment.worker != worker or assignment.status != "Accepted":
            raise RequestError("InvalidAssignmentState", "You are not working on this assignment.")
        return assignment

    def give_back(self, assignment_id: str, worker: str) -> None:
        assignment = self.in_hand(assignment_id, worker)
        assignment.hit.assignments.remove(assignment)
        assignment.hit.returned_ids.append(assignment.id)
        del self.assignments[assignment.id], self.undecided[assignment.id]

    def submit(self, form: Mapping[str, str], worker: str) -> Assignment:
        """The worker's browser posts a form to externalSubmit."""
        assignment = self.in_hand(form.get("assignmentId", ""), worker)
        answers = {k: v for k, v in form.items() if k not in ("assignmentId", "hitId")}
        if not answers:
            raise RequestError("EmptyAnswer", "The form needs a field besides assignmentId.")
        root = ElementTree.Element(
            "QuestionFormAnswers", xmlns=f"{SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd"
        )
        for name, value in answers.items():
            answer = ElementTree.SubElement(root, "Answer")
            ElementTree.SubElement(answer, "QuestionIdentifier").text = name
            ElementTree.SubElement(answer, "FreeText").text = value
        assignment.answer = ElementTree.tostring(root, "ASCII", xml_declaration=True).decode()
        assignment.status, assignment.submitted = "Submitted", self.clock()
        return assignment
