"""What the pretend Prolific remembers, and what its participants can do."""

import math
import secrets
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from .clock import Clock
from .wallet import Charge, Wallet, share

WORKSPACE = "5a0db0c5a0db0c5a0db0c001"
PROJECT = "5a0db0c5a0db0c5a0db0c002"
AUTO_APPROVAL_SECONDS = 21 * 86_400
HOLDS_A_PLACE = ("ACTIVE", "AWAITING REVIEW", "APPROVED")


class ApiError(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


def new_id() -> str:
    return secrets.token_hex(12)


def shortest_time_limit(minutes: float) -> float:
    return 2 + 2 * minutes + 2 * math.sqrt(minutes)


@dataclass
class Submission:
    id: str
    study: "Study"
    participant: str
    started: float
    status: str = "ACTIVE"
    completed: float | None = None
    code: str | None = None
    return_requested: float | None = None
    bonuses: list[int] = field(default_factory=list)


@dataclass
class Study:
    id: str
    fields: dict[str, Any]
    created: float
    state: str = "UNPUBLISHED"
    submissions: list[Submission] = field(default_factory=list)

    @property
    def reward(self) -> int:
        return int(self.fields["reward"])

    def count(self, *statuses: str) -> int:
        return sum(submission.status in statuses for submission in self.submissions)

    @property
    def free(self) -> int:
        return int(self.fields["total_available_places"]) - self.count(*HOLDS_A_PLACE)

    @property
    def status(self) -> str:
        if self.state == "ACTIVE" and not self.free and not self.count("ACTIVE"):
            return "AWAITING REVIEW" if self.count("AWAITING REVIEW") else "COMPLETED"
        return self.state

    def url_for(self, submission: Submission) -> str:
        return (
            self.fields["external_study_url"]
            .replace("{{%PROLIFIC_PID%}}", submission.participant)
            .replace("{{%STUDY_ID%}}", self.id)
            .replace("{{%SESSION_ID%}}", submission.id)
        )


class Prolific:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.wallet = Wallet()
        self.fee_rate = Fraction(1, 3)
        self.vat_rate = Fraction(0)
        self.bonus_delay = 0.0  # Prolific pays a bonus some minutes after taking the order
        self.studies: dict[str, Study] = {}
        self.submissions: dict[str, Submission] = {}
        self.undecided: dict[str, Submission] = {}
        self.groups: dict[str, dict[str, Any]] = {}
        self.members: dict[str, set[str]] = {}
        self.bulk_bonuses: dict[str, list[tuple[Submission, int]]] = {}
        self.bonuses_on_the_way: list[tuple[float, Submission, int]] = []

    def fee_and_tax(self, cents: int) -> tuple[int, int]:
        fee = share(cents, self.fee_rate)
        return fee, share(fee, self.vat_rate)

    def cost(self, cents: int) -> int:
        return cents + sum(self.fee_and_tax(cents))

    def pass_time(self) -> None:
        now = self.clock()
        for submission in list(self.undecided.values()):
            limit = submission.study.fields["maximum_allowed_time"] * 60
            if submission.status == "ACTIVE" and now > submission.started + limit:
                self.decide(submission, "TIMED-OUT")
            elif submission.completed and now > submission.completed + AUTO_APPROVAL_SECONDS:
                self.decide(submission, "APPROVED")
        while self.bonuses_on_the_way and self.bonuses_on_the_way[0][0] <= now:
            _, submission, cents = self.bonuses_on_the_way.pop(0)
            submission.bonuses.append(cents)
            self._charge("bonus", submission, cents)

    def available(self) -> int:
        """The balance less what published studies and ordered bonuses have locked."""
        live = (study for study in self.studies.values() if study.state in ("ACTIVE", "PAUSED"))
        return (
            self.wallet.balance
            - sum(study.free * self.cost(study.reward) for study in live)
            - sum(self.cost(submission.study.reward) for submission in self.undecided.values())
            - sum(self.cost(cents) for _, _, cents in self.bonuses_on_the_way)
        )

    def require_funds(self, cents: int) -> None:
        if cents > self.available():
            raise ApiError(400, "Insufficient funds in the workspace.")

    def decide(self, submission: Submission, status: str) -> None:
        submission.status = status
        self.undecided.pop(submission.id, None)
        if status == "APPROVED":
            self._charge("reward", submission, submission.study.reward)

    def _charge(self, purpose: str, submission: Submission, cents: int) -> None:
        who = (submission.study.id, submission.id, submission.participant)
        self.wallet.charge(Charge(purpose, *who, cents, *self.fee_and_tax(cents)))

    def open_to(self, participant: str, study: Study) -> bool:
        if study.state != "ACTIVE" or study.free <= 0:
            return False
        for rule in study.fields.get("filters") or []:
            listed = any(participant in self.members[group] for group in rule["selected_values"])
            if listed != (rule["filter_id"] == "participant_group_allowlist"):
                return False
        if self.in_hand(participant):
            return False
        limit = study.fields.get("submissions_config", {}).get("max_submissions_per_participant", 1)
        return limit == -1 or sum(s.participant == participant for s in study.submissions) < limit

    def in_hand(self, participant: str) -> Submission | None:
        active = (s for s in self.undecided.values() if s.status == "ACTIVE")
        return next((s for s in active if s.participant == participant), None)

    def start(self, study_id: str, participant: str) -> Submission:
        study = self.studies.get(study_id)
        if not study or not self.open_to(participant, study):
            raise ApiError(400, "This study is no longer available to you.")
        submission = Submission(new_id(), study, participant, self.clock())
        study.submissions.append(submission)
        self.submissions[submission.id] = self.undecided[submission.id] = submission
        return submission

    def _require_in_hand(self, participant: str) -> Submission:
        submission = self.in_hand(participant)
        if not submission:
            raise ApiError(400, "You have no study in progress.")
        return submission

    def give_back(self, participant: str) -> None:
        self.decide(self._require_in_hand(participant), "RETURNED")

    def complete(self, participant: str, code: str) -> Submission:
        """Any code is taken, as on Prolific. Asked to return, a sandbox participant does."""
        submission = self._require_in_hand(participant)
        submission.code, submission.completed = code or "NOCODE", self.clock()
        submission.status = "AWAITING REVIEW"
        known = [c for c in submission.study.fields["completion_codes"] if c["code"] == code]
        for action in known[0]["actions"] if known else []:
            match action["action"]:
                case "AUTOMATICALLY_APPROVE":
                    self.decide(submission, "APPROVED")
                case "REQUEST_RETURN":
                    submission.return_requested = self.clock()
                    self.decide(submission, "RETURNED")
                case "ADD_TO_PARTICIPANT_GROUP":
                    self.members[action["participant_group"]].add(participant)
                case "REMOVE_FROM_PARTICIPANT_GROUP":
                    self.members[action["participant_group"]].discard(participant)
        return submission
