"""Telling the marketplace who has passed the quiz, and who should not be offered places.

Nobody is ever blocked, which can cost a worker their account. Membership follows our own records
in both directions, so restoring a worker lets them back in.
"""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import handout, hits
from cocoattr.crowd.models import Worker
from cocoattr.marketplaces.adapters.base import Group, PaidAdapter
from cocoattr.marketplaces.models import GroupPlace, Payment, Recruitment, Visit

LATELY = timedelta(hours=1)
SAMPLED_HITS = 50
WORKER_FIELDS = ("campaign", "external_id", "standing", "qualification", "revoked", "last_seen")


def ensure(adapter: PaidAdapter, *groups: Group) -> None:
    recruitment = adapter.recruitment
    for group in groups:
        if group not in recruitment.groups:
            made = adapter.ensure_group(group)
            with transaction.atomic():
                locked = Recruitment.lock(recruitment.campaign)
                recruitment.groups = locked.groups = {group: made} | locked.groups
                locked.save(update_fields=["groups"])


def changes(campaign: Campaign) -> list[tuple[Worker, Group, bool]]:
    """The memberships that the marketplace has wrong, or may have."""
    # Only people whom the marketplace has vouched for: anyone can type a worker's id.
    vouched = Q(state=Visit.State.SUBMITTED) | Q(sitting__status="confirmed")
    known = campaign.workers.filter(Exists(Visit.objects.filter(vouched, worker=OuterRef("pk"))))
    places = GroupPlace.objects.filter(worker__campaign=campaign)
    rows = places.values_list("worker", "group", "member")
    told = {(worker, group): member for worker, group, member in rows}
    in_review = set(
        campaign.payments.filter(state=Payment.State.REVIEW).values_list("worker", flat=True)
    )
    sample = list(hits.waiting(campaign).values_list("closed_to", flat=True)[:SAMPLED_HITS])
    lately = timezone.now() - LATELY
    found = []
    for worker in known.only(*WORKER_FIELDS):
        was_barred = told.get((worker.pk, Group.BARRED), False) is not False
        if not worker.welcome or worker.pk in in_review:
            barred = True
        elif not sample or campaign.state != Campaign.State.RUNNING:
            barred = was_barred
        else:
            # Someone who has done all that is open would only be paid to find nothing.
            likely_to_come = was_barred or (worker.last_seen or lately) > lately
            barred = (
                likely_to_come
                and all(f",{worker.pk}," in closed_to for closed_to in sample)
                and not handout.has_work_for(worker)
            )
        passed = worker.qualification == Worker.Qualification.PASSED
        for group, member in ((Group.BARRED, barred), (Group.PASSED, passed)):
            if told.get((worker.pk, group), False) != member:
                found.append((worker, group, member))
    return found


def tell(adapter: PaidAdapter, worker: Worker, group: Group, member: bool) -> None:
    GroupPlace.objects.update_or_create(worker=worker, group=group, defaults={"member": None})
    adapter.set_member(adapter.recruitment.groups[group], worker.external_id, member)
    worker.group_places.filter(group=group).update(member=member)
