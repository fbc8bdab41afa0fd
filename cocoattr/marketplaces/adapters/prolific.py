"""Prolific: a batch is a study, a visit a submission, a group a participant group."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from django.utils.crypto import salted_hmac
from django.utils.html import format_html

from cocoattr.base.errors import UserError
from cocoattr.marketplaces.adapters.base import (
    Account,
    BonusOrder,
    Claim,
    Group,
    HandBack,
    Listing,
    PaidAdapter,
    Posted,
    Shown,
    Status,
    Submission,
)
from cocoattr.marketplaces.clients import reading
from cocoattr.marketplaces.clients.prolific import ProlificClient
from cocoattr.marketplaces.errors import Missing, Refused
from cocoattr.marketplaces.models import Batch, Payment, Visit

# Prolific's higher, corporate rate. It stands in until the account's own has been quoted.
ASSUMED_FEE_RATE = 0.428
PLACEHOLDERS = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
SHOWN = {
    "UNPUBLISHED": Shown.DRAFT,
    "PAUSED": Shown.PAUSED,
    "AWAITING REVIEW": Shown.FULL,
    "COMPLETED": Shown.ENDED,
}
STATUSES = {
    "AWAITING REVIEW": Status.SUBMITTED,
    "APPROVED": Status.APPROVED,
    "PARTIALLY APPROVED": Status.APPROVED,
    "REJECTED": Status.REJECTED,
    "RETURNED": Status.LEFT,
    "TIMED-OUT": Status.LEFT,
    "SCREENED OUT": Status.LEFT,
}
RETURN_REASONS = {
    "FAILED_ATTENTION_CHECK": "The quiz was not passed. It is paid as a bonus.",
    "NO_CONSENT": "You did not consent to take part.",
}
REJECTION = (
    "Our records hold too few answers for this submission. If you think that this is a mistake, "
    "please write to us through Prolific. "
)


class Prolific(PaidAdapter):
    name = "Prolific"
    lowest_wages = {"USD": 8, "GBP": 6}
    fee_headroom = 0.1  # Covers a move from the academic rate to the corporate one, or VAT.
    most_places = 200  # Every look reads the whole study, so this bounds a tick's work.
    once_per_batch = False
    sees_arrivals = True
    repeats_bonuses_safely = False
    expires = False

    @property
    def api(self) -> ProlificClient:
        return ProlificClient(self.endpoint)

    @property
    def fee_rate(self) -> float:
        return self.recruitment.account.get("fee_rate", ASSUMED_FEE_RATE)

    def most_fee(self, cents: int) -> int:
        return math.ceil(cents * self.fee_rate) + 1  # Fee and tax may each be rounded up.

    def fee(self, cents: int) -> int:
        body = {"reward": cents, "total_available_places": 1}
        quote = reading(lambda: self.api.write("POST", "study-cost-calculator/", body))
        return round(quote["total_cost"]) - cents

    def _choose(self, path: str, variable: str) -> str:
        rows = {row["id"]: row["title"] for row in self.api.rows(path)}
        wanted = "" if self.endpoint.local else os.environ.get(variable, "").strip()
        if wanted in rows or (not wanted and len(rows) == 1):
            return wanted or next(iter(rows))
        known = ", ".join(f"{key} ({title})" for key, title in rows.items()) or "none exists yet"
        raise Refused(f"Set {variable} to one of your Prolific ids: {known}.")

    def account(self) -> Account:
        details = self.recruitment.account
        if not details:
            workspace = self._choose("workspaces/", "PROLIFIC_WORKSPACE")
            project = self._choose(f"workspaces/{workspace}/projects/", "PROLIFIC_PROJECT")
            rate = self.quote_fee_rate()
            details = {"workspace": workspace, "project": project, "fee_rate": rate}
        wallet = self.api.read(f"workspaces/{details['workspace']}/balance/")
        return Account(wallet["currency_code"], wallet["available_balance"], details)

    def _code(self, batch: Batch, code_type: str) -> str:
        # Keyed on something that workers never see and that outlives a change of secret key.
        digest = salted_hmac(code_type, batch.key, self.recruitment.key, algorithm="sha256")
        return digest.hexdigest()[:8].upper()

    def posted(self) -> Iterator[Posted]:
        for study in self.api.rows("studies/"):
            if (study.get("internal_name") or "").startswith(self.reference()):
                terms = ("reward", "total_available_places", "estimated_completion_time")
                key = study["internal_name"].split()[-1]
                yield Posted(study["id"], key, *(round(study[term]) for term in terms))

    def create(self, batch: Batch) -> str:
        actions = {"COMPLETED": {"action": "MANUALLY_REVIEW"}} | {
            code_type: {"action": "REQUEST_RETURN", "return_reason": reason}
            for code_type, reason in RETURN_REASONS.items()
        }
        lists = {"blocklist": Group.BARRED} | (
            {"allowlist": Group.PASSED} if batch.passers_only else {}
        )
        recruitment = self.recruitment
        study = {
            "name": f"{recruitment.title} ({batch.minutes} min)",
            "internal_name": self.reference(batch.key),
            "description": format_html(
                "<p>{}</p><p>{}</p>", self.description(batch), recruitment.consent
            ),
            "project": recruitment.account["project"],
            "external_study_url": f"{self.arrival_url(batch)}?{PLACEHOLDERS}",
            "prolific_id_option": "url_parameters",
            "reward": batch.cents,
            "total_available_places": batch.places,
            "estimated_completion_time": batch.minutes,
            "maximum_allowed_time": batch.time_limit,
            "device_compatibility": ["desktop", "tablet"],
            "study_labels": ["annotation"],
            "submissions_config": {"max_submissions_per_participant": -1},
            "completion_codes": [
                {"code": self._code(batch, code_type), "code_type": code_type, "actions": [action]}
                for code_type, action in actions.items()
            ],
            "filters": [
                {
                    "filter_id": f"participant_group_{kind}",
                    "selected_values": [recruitment.groups[group]],
                }
                for kind, group in lists.items()
            ],
        }
        return self.api.write("POST", "studies/", study)["id"]

    def look(self, batch: Batch) -> Listing:
        study = self.api.read(f"studies/{batch.external_id}/")
        shown = SHOWN.get(study["status"], Shown.OPEN)
        rows = () if shown == Shown.DRAFT else self.api.submissions(batch.external_id)
        submissions = [
            Submission(
                row["id"],
                row["participant_id"],
                STATUSES.get(row["status"], Status.WORKING),
                _duration(row),
                bool(row.get("return_requested")),
            )
            for row in rows
        ]
        statuses = [submission.status for submission in submissions]
        taken = statuses.count(Status.SUBMITTED) + statuses.count(Status.APPROVED)
        places = int(study["total_available_places"])
        return Listing(shown, places, taken, statuses.count(Status.WORKING), submissions)

    def _transition(self, batch: Batch, action: str) -> None:
        self.api.write("POST", f"studies/{batch.external_id}/transition/", {"action": action})

    def open(self, batch: Batch, listing: Listing) -> None:
        if listing.places < batch.places:
            total = {"total_available_places": batch.places}
            self.api.write("PATCH", f"studies/{batch.external_id}/", total)
        if listing.shown in (Shown.DRAFT, Shown.PAUSED):
            self._transition(batch, "PUBLISH" if listing.shown == Shown.DRAFT else "START")

    def halt(self, batch: Batch, listing: Listing, for_good: bool) -> None:
        if listing.shown == Shown.OPEN or (for_good and listing.shown == Shown.PAUSED):
            self._transition(batch, "STOP" if for_good else "PAUSE")

    def charged(self, batch: Batch) -> tuple[int, int]:
        cost = self.api.read(f"studies/{batch.external_id}/cost/")

        def total(*parts: str) -> int:
            sections = [cost.get("rewards", {}), cost.get("bonuses", {})]
            return round(sum(s.get(p, {}).get("amount", 0) for s in sections for p in parts))

        return total("rewards"), total("fees", "tax")

    def claim(self, batch: Batch, query: Mapping[str, Any]) -> Claim:
        claim = Claim(query.get("PROLIFIC_PID", ""), query.get("SESSION_ID", ""))
        if not all(re.fullmatch("[0-9A-Za-z]{1,64}", part) for part in (claim.worker, claim.visit)):
            raise UserError("Please open this study from Prolific.")
        return claim

    def verify(self, batch: Batch, claim: Claim) -> bool:
        try:
            found = self.api.read(f"submissions/{claim.visit}/")
        except Missing:
            found = {}
        if (found.get("participant"), found.get("study_id")) != (claim.worker, batch.external_id):
            raise UserError("Prolific has no record of this visit. Please start from Prolific.")
        if found["status"] not in ("ACTIVE", "RESERVED"):
            raise UserError("This submission is over. Please start a new one from Prolific.")
        return True

    def _completion(self, batch: Batch, code_type: str) -> HandBack:
        code = self._code(batch, code_type)
        return HandBack(f"{self.endpoint.worker_site}/submissions/complete?cc={code}", code=code)

    def hand_back(self, visit: Visit) -> HandBack:
        code_type = "FAILED_ATTENTION_CHECK" if visit.asked_to_return else "COMPLETED"
        return self._completion(visit.batch, code_type)

    def decline_url(self, batch: Batch) -> str:
        return self._completion(batch, "NO_CONSENT").url

    def _decide(self, visit: Visit, **body: str) -> Any:
        return self.api.write("POST", f"submissions/{visit.external_id}/transition/", body)

    def approve(self, visit: Visit) -> bool:
        return self._decide(visit, action="APPROVE")["status"] == "APPROVED"

    def reject(self, visit: Visit, reason: str) -> None:
        message = REJECTION + reason
        self._decide(visit, action="REJECT", rejection_category="NO_DATA", message=message)

    def order_bonus(self, payment: Payment, carrier: Visit) -> BonusOrder:
        # Alone in this API, the amount going in is in whole currency units.
        line = f"{carrier.external_id},{payment.amount}"
        body = {"study_id": carrier.batch.external_id, "csv_bonuses": line}
        order = self.api.write("POST", "submissions/bonus-payments/", body)
        if order.get("amount") != payment.cents:
            raise Refused(f"Prolific read a bonus of {payment.cents} as {order.get('amount')}.")
        return BonusOrder(
            round(order["total_amount"]) - payment.cents,
            lambda: self.api.write("POST", f"bulk-bonus-payments/{order['id']}/pay/"),
        )

    def _bonuses(self, visit: Visit) -> list[float]:
        return self.api.read(f"submissions/{visit.external_id}/").get("bonus_payments", [])

    def bonuses_like(self, payment: Payment, carrier: Visit) -> int:
        return self._bonuses(carrier).count(payment.cents)

    def bonuses_on(self, visit: Visit) -> int:
        return len(self._bonuses(visit))

    def ensure_group(self, group: Group) -> str:
        name, where = self.group_name(group), self.recruitment.account["workspace"]
        for known in self.api.rows("participant-groups/", workspace_id=where):
            if known["name"] == name:
                return known["id"]
        body = {"name": name, "workspace_id": where}
        return self.api.write("POST", "participant-groups/", body)["id"]

    def set_member(self, group_id: str, worker: str, member: bool, value: int = 1) -> None:
        path = f"participant-groups/{group_id}/participants/"
        self.api.write("POST" if member else "DELETE", path, {"participant_ids": [worker]})


def _duration(row: dict[str, Any]) -> float | None:
    if not row.get("completed_at"):
        return None
    start, end = (datetime.fromisoformat(row[key]) for key in ("started_at", "completed_at"))
    return (end - start).total_seconds()
