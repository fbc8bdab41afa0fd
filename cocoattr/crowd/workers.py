"""A worker's entry into a campaign, their qualification and their standing."""

import uuid
from typing import Any

from django.db import transaction
from django.db.models import F

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import counting, hits, kinds
from cocoattr.crowd.models import Assignment, Worker
from cocoattr.jobs import queue

TOTALS = ["pages", "slots", "seconds", *counting.GOLD_FIELDS]


def join(
    campaign: Campaign, marketplace: str, external_id: str, name: str = "", simulated: bool = False
) -> Worker:
    """The campaign's worker with this marketplace id, made if they are new."""
    if simulated and not campaign.simulated:
        raise UserError(f'A simulated crowd cannot work in "{campaign}", which is a real campaign.')
    return campaign.workers.get_or_create(
        marketplace=marketplace,
        external_id=external_id,
        defaults={"name": name, "simulated": simulated},
    )[0]


def quiz_results(worker: Worker) -> list[bool]:
    graded = [Assignment.State.SUBMITTED, Assignment.State.COUNTED]
    taken = worker.assignments.filter(passed__isnull=False, state__in=graded)
    return [bool(passed) for passed in taken.values_list("passed", flat=True)]


def requalify(worker: Worker) -> None:
    """Derive the qualification from the quizzes that stand. A trusted worker needs none."""
    results = quiz_results(worker)
    if any(results) or worker.standing == Worker.Standing.TRUSTED:
        worker.qualification = Worker.Qualification.PASSED
    elif len(results) >= worker.campaign.quiz_attempts:
        worker.qualification = Worker.Qualification.FAILED
    else:
        worker.qualification = Worker.Qualification.UNTESTED
    worker.save(update_fields=["qualification"])


def trust(worker: Worker, user: Any = None) -> None:
    """Use this worker as a yardstick for others. They need no quiz."""
    _decide(worker, Worker.Standing.TRUSTED, "Trusted", user)


def discard(worker: Worker, user: Any = None) -> None:
    """Set the worker's votes aside and give them no more work. Their pay is untouched."""
    _decide(worker, Worker.Standing.DISCARDED, "Discarded", user)


def restore(worker: Worker, user: Any = None) -> None:
    """Undo `trust`, `discard` or `stop`, and clear any flag."""
    _decide(worker, Worker.Standing.ACTIVE, "Restored", user)


def stop(worker: Worker, why: str) -> None:
    """Give no more work to someone whom the campaign itself found unreliable.

    A researcher's decision stands: a trusted worker is never stopped, and a restored one only
    after answering as much again.
    """
    untouched = Worker.objects.filter(
        pk=worker.pk, standing=Worker.Standing.ACTIVE, slots__gte=F("reviewed_at") * 2
    )
    if untouched.update(standing=Worker.Standing.STOPPED, flag=why):
        worker.standing, worker.flag = Worker.Standing.STOPPED, why
        worker.campaign.log(f"Stopped giving work to {worker}: {why}")


@transaction.atomic
def _decide(worker: Worker, standing: str, verb: str, user: Any) -> None:
    worker.refresh_from_db(from_queryset=Worker.objects.select_for_update(no_key=True))
    changes_votes = (worker.standing == "discarded") != (standing == "discarded")
    worker.standing, worker.flag, worker.reviewed_at = standing, "", worker.slots
    worker.save(update_fields=["standing", "flag", "reviewed_at"])
    requalify(worker)
    worker.campaign.log(f"{verb} {worker}", user)
    if changes_votes:
        queue.enqueue(
            recount,
            worker.campaign,
            key=uuid.uuid4().hex,
            title=f"Recount the votes of {worker}",
            worker_id=worker.pk,
        )
    queue.wake(worker.campaign)


@queue.job(long=True)
def recount(campaign: Campaign, worker_id: int) -> None:
    counting.recount_worker(campaign, worker_id)
    # Waiting pages were cut to fit the votes as they were. The stages now post what is missing.
    # Pages without yes-or-no slots, such as comparisons, stay: nothing would post them again.
    for name in kinds.registry:
        if campaign.hits.filter(kind=name).values_list("packed_slots", flat=True).first():
            hits.withdraw(campaign, name)
    queue.wake(campaign)


def revoke(worker: Worker, user: Any = None) -> None:
    """End every link that the worker has. Their votes stay."""
    Worker.objects.filter(pk=worker.pk).update(revoked=True, token_version=F("token_version") + 1)
    worker.refresh_from_db()
    worker.campaign.log(f"Revoked the link of {worker}", user)
    queue.wake(worker.campaign)
