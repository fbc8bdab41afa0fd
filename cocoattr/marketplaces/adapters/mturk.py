"""MTurk: a batch is an ExternalQuestion HIT, a visit an assignment, a group a qualification."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any
from xml.sax.saxutils import escape

from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.marketplaces import money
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
from cocoattr.marketplaces.clients.mturk import MTurkClient
from cocoattr.marketplaces.errors import Missing, Refused
from cocoattr.marketplaces.models import Batch, Payment, Visit

NAMESPACE = (
    "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2006-07-14/"
    "ExternalQuestion.xsd"
)
PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
# Short, so that places close by themselves if our server goes away.
LIFETIME = timedelta(hours=1)
INVITATION_LIFETIME = timedelta(days=7)
AUTO_APPROVAL = timedelta(days=7)


class MTurk(PaidAdapter):
    name = "MTurk"
    most_places = 9  # From ten assignments on, the fee doubles.
    once_per_batch = True
    sees_arrivals = False
    repeats_bonuses_safely = True
    expires = True

    @property
    def api(self) -> MTurkClient:
        return MTurkClient(self.endpoint)

    @property
    def fee_rate(self) -> float:
        return 0.2

    def fee(self, cents: int) -> int:
        return max(1, (cents * 20 + 50) // 100)

    most_fee = fee

    def account(self) -> Account:
        balance = self.api.read("get_account_balance")["AvailableBalance"]
        return Account("USD", money.to_cents(balance))

    def posted(self) -> Iterator[Posted]:
        # A request token is forgotten after a day; the annotation is not.
        for hit in self.api.rows("list_hits", "HITs"):
            if hit.get("RequesterAnnotation", "").startswith(self.reference()):
                key, cents = hit["RequesterAnnotation"].split()[-1], money.to_cents(hit["Reward"])
                minutes = Batch.minutes_within(hit["AssignmentDurationInSeconds"] // 60)
                yield Posted(hit["HITId"], key, cents, hit["MaxAssignments"], minutes)

    def _requirements(self, batch: Batch) -> list[dict[str, Any]]:
        def need(group: Group, comparator: str, **more: Any) -> dict[str, Any]:
            held = {"QualificationTypeId": self.recruitment.groups[group], "Comparator": comparator}
            return held | more | {"ActionsGuarded": "DiscoverPreviewAndAccept"}

        if batch.invitee_id:
            return [need(Group.INVITED, "EqualTo", IntegerValues=[batch.invitee_id])]
        passed = [need(Group.PASSED, "Exists")] if batch.passers_only else []
        return [need(Group.BARRED, "DoesNotExist"), *passed]

    def create(self, batch: Batch) -> str:
        hit_type = self.api.read(  # Equal values give the same type, so it is as safe as a read.
            "create_hit_type",
            Title=f"{self.recruitment.title} ({batch.minutes} min)",
            Description=self.description(batch),
            Keywords="images, labelling, research",
            Reward=str(batch.amount),
            AssignmentDurationInSeconds=batch.time_limit * 60,
            AutoApprovalDelayInSeconds=int(AUTO_APPROVAL.total_seconds()),
            QualificationRequirements=self._requirements(batch),
        )
        lifetime = INVITATION_LIFETIME if batch.invitee_id else LIFETIME
        try:
            return self.api.write(
                "create_hit_with_hit_type",
                HITTypeId=hit_type["HITTypeId"],
                MaxAssignments=batch.places,
                LifetimeInSeconds=int(lifetime.total_seconds()),
                Question=f'<ExternalQuestion xmlns="{NAMESPACE}"><ExternalURL>'
                f"{escape(self.arrival_url(batch))}</ExternalURL>"
                "<FrameHeight>0</FrameHeight></ExternalQuestion>",
                RequesterAnnotation=self.reference(batch.key),
                UniqueRequestToken=batch.key,
            )["HIT"]["HITId"]
        except Refused as error:
            if earlier := re.search(r'"([A-Z0-9]+)" already exists', str(error)):
                return earlier[1]
            raise

    def look(self, batch: Batch) -> Listing:
        # Counters first: someone who submits between the two reads is counted twice, not missed.
        hit = self.api.read("get_hit", HITId=batch.external_id)["HIT"]
        submissions = [
            Submission(
                row["AssignmentId"],
                row["WorkerId"],
                Status(row["AssignmentStatus"].lower()),
                (row["SubmitTime"] - row["AcceptTime"]).total_seconds(),
            )
            for row in self.api.rows("list_assignments_for_hit", "Assignments", HITId=hit["HITId"])
        ]
        places, working = hit["MaxAssignments"], hit["NumberOfAssignmentsPending"]
        # Judged by MTurk's counters where they tell, since our clock may differ from its own.
        if hit["NumberOfAssignmentsAvailable"] and hit["HITStatus"] == "Assignable":
            shown = Shown.OPEN
        elif len(submissions) + working < places or hit["Expiration"] <= timezone.now():
            shown = Shown.ENDED if batch.wanted == Batch.Wanted.CLOSED else Shown.PAUSED
        else:
            shown = Shown.FULL
        return Listing(shown, places, len(submissions), working, submissions)

    def _once(self, operation: str, **params: Any) -> None:
        try:
            self.api.write(operation, **params)
        except Refused as error:
            if "already been processed" not in str(error):
                raise

    def open(self, batch: Batch, listing: Listing) -> None:
        if listing.places < batch.places:
            # The token names the count that we saw, so a stale view cannot add places twice.
            self._once(
                "create_additional_assignments_for_hit",
                HITId=batch.external_id,
                NumberOfAdditionalAssignments=batch.places - listing.places,
                UniqueRequestToken=f"{batch.key}-from-{listing.places}",
            )
        if listing.shown == Shown.PAUSED:
            self._expire(batch, LIFETIME)

    def halt(self, batch: Batch, listing: Listing, for_good: bool) -> None:
        if listing.shown in (Shown.OPEN, Shown.FULL) and listing.taken < listing.places:
            self._expire(batch, -timedelta(days=1))

    def _expire(self, batch: Batch, within: timedelta) -> None:
        moment = timezone.now() + within
        self._once("update_expiration_for_hit", HITId=batch.external_id, ExpireAt=moment)

    def claim(self, batch: Batch, query: Mapping[str, Any]) -> Claim | None:
        if query.get("assignmentId") == PREVIEW:
            return None
        claim = Claim(query.get("workerId", ""), query.get("assignmentId", ""))
        # A HIT is live before we know its id, if the reply to its creation was lost.
        ours = batch.external_id in ("", query.get("hitId"))
        if not (
            ours
            and re.fullmatch("A[A-Z0-9]{1,63}", claim.worker)
            and re.fullmatch("[A-Z0-9]{1,64}", claim.visit)
        ):
            raise UserError("Please open this task from MTurk.")
        return claim

    def hand_back(self, visit: Visit) -> HandBack:
        # MTurk wants a field besides the assignment's id. The answers stay with us.
        fields = {"assignmentId": visit.external_id, "finished": "yes"}
        return HandBack(f"{self.endpoint.worker_site}/mturk/externalSubmit", fields)

    def approve(self, visit: Visit) -> bool:
        self.api.write("approve_assignment", AssignmentId=visit.external_id)
        return True

    def reject(self, visit: Visit, reason: str) -> None:
        params = {"AssignmentId": visit.external_id, "RequesterFeedback": reason}
        self.api.write("reject_assignment", **params)

    def order_bonus(self, payment: Payment, carrier: Visit) -> BonusOrder:
        params = {
            "WorkerId": carrier.worker.external_id,
            "AssignmentId": carrier.external_id,
            "BonusAmount": str(payment.amount),
            # MTurk lists a bonus's reason but not its token.
            "Reason": f"{payment.get_purpose_display()} payment. Thank you! Ref. {payment.key}",
            "UniqueRequestToken": payment.key,
        }
        return BonusOrder(self.fee(payment.cents), lambda: self._once("send_bonus", **params))

    def _bonuses(self, visit: Visit) -> list[dict[str, Any]]:
        which = {"AssignmentId": visit.external_id}
        return list(self.api.rows("list_bonus_payments", "BonusPayments", **which))

    def bonuses_like(self, payment: Payment, carrier: Visit) -> int:
        return sum(payment.key in bonus.get("Reason", "") for bonus in self._bonuses(carrier))

    def bonuses_on(self, visit: Visit) -> int:
        return len(self._bonuses(visit))

    def ensure_group(self, group: Group) -> str:
        name = self.group_name(group)
        search = {"Query": name, "MustBeRequestable": False, "MustBeOwnedByCaller": True}
        for known in self.api.rows("list_qualification_types", "QualificationTypes", **search):
            if known["Name"] == name:
                return known["QualificationTypeId"]
        return self.api.write(
            "create_qualification_type",
            Name=name,
            Description="Used to offer the right labelling tasks. It is no mark against you.",
            QualificationTypeStatus="Active",
        )["QualificationType"]["QualificationTypeId"]

    def set_member(self, group_id: str, worker: str, member: bool, value: int = 1) -> None:
        held = {"QualificationTypeId": group_id, "WorkerId": worker}
        if member:
            quietly = {"IntegerValue": value, "SendNotification": False}
            self.api.write("associate_qualification_with_worker", **held, **quietly)
        else:
            with suppress(Missing):
                self.api.write("disassociate_qualification_from_worker", **held)
