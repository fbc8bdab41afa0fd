"""A simulated crowd that finds its work on the local sandbox, and is paid through it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import handout, sittings, submissions, workers
from cocoattr.crowd.models import Sitting
from cocoattr.marketplaces import arrivals, recruiting
from cocoattr.marketplaces.models import Batch, Recruitment, Visit
from cocoattr.simulation.sandbox import site
from cocoattr.simulation.sandbox.server import Sandbox, running
from cocoattr.simulation.team_crowd import Answerer

ENDPOINT_SETTINGS = ("SANDBOX_ENDPOINT", "MTURK_ENDPOINT", "PROLIFIC_ENDPOINT")


@contextmanager
def rehearsal(port: int = 0) -> Iterator[Sandbox]:
    """Run a sandbox, and point this process at it whatever the environment says."""
    before = {name: getattr(settings, name) for name in ENDPOINT_SETTINGS}
    with running(Sandbox(), port) as sandbox:
        try:
            for name in ENDPOINT_SETTINGS:
                setattr(settings, name, sandbox.url)
            yield sandbox
        finally:
            for name, value in before.items():
                setattr(settings, name, value)


def marketplace_id(campaign: Campaign, name: str) -> str:
    """The id under which the sandbox knows the worker with this name."""
    return (site.mturk_id if campaign.marketplace == "mturk" else site.prolific_id)(name)


def take_place(sandbox: Sandbox, campaign: Campaign, worker: str) -> str | None:
    """Accept one of the campaign's places. Returns the address that the worker is sent to."""
    ours = list(campaign.batches.filter(released=False).values_list("external_id", flat=True))
    turk, prolific = sandbox.mturk, sandbox.prolific
    with sandbox.lock:
        for key in ours:
            if (hit := turk.hits.get(key)) and turk.open_to(worker, hit):
                accepted = turk.accept(key, worker)
                return site.frame_url(hit, assignmentId=accepted.id, workerId=worker)
            if (study := prolific.studies.get(key)) and prolific.open_to(worker, study):
                return study.url_for(prolific.start(key, worker))
    return None


def arrive(sandbox: Sandbox, url: str) -> Visit | None:
    """Come to our site. Someone who is turned away there gives their place back."""
    address = urlsplit(url)
    batch = Batch.objects.select_related("campaign").get(key=address.path.split("/")[-2])
    adapter = arrivals.adapter_for(batch)
    claim = adapter.claim(batch, dict(parse_qsl(address.query)))
    assert claim
    try:
        return arrivals.admit(adapter, batch, claim)
    except UserError:
        with sandbox.lock:
            if adapter.sees_arrivals:
                sandbox.prolific.give_back(claim.worker)
            else:
                sandbox.mturk.give_back(claim.visit, claim.worker)
        return None


def sit(sitting_id: int, answer: Answerer) -> None:
    """Do pages until the sitting is over. A program does not wait through a lull."""
    sitting, assignment = handout.current(sitting_id)
    while assignment:
        submissions.submit(sitting_id, assignment.pk, *answer(sitting, assignment))
        sitting, assignment = handout.current(sitting_id)
    if not sitting.ended:
        sittings.end(sitting, Sitting.End.NO_WORK)


def hand_back(sandbox: Sandbox, visit: Visit) -> None:
    if visit.sitting:
        visit.sitting.refresh_from_db()
    way = arrivals.hand_back(arrivals.adapter_for(visit.batch), visit)
    with sandbox.lock:
        if way.fields:
            sandbox.mturk.submit(way.fields, visit.worker.external_id)
        else:
            sandbox.prolific.complete(visit.worker.external_id, way.code)


def work(sandbox: Sandbox, campaign: Campaign, names: Sequence[str], answer: Answerer) -> int:
    """Let each named worker take a place, if one is open, and see it through. Returns how many did.

    It also plays the researcher, who resumes when the pilot is over.
    """
    recruitment = Recruitment.of(campaign)
    if recruitment.phase == Recruitment.Phase.REVIEW and recruitment.pilot_cap:
        recruiting.resume(campaign)
    done = 0
    for name in names:
        worker = marketplace_id(campaign, name)
        if url := take_place(sandbox, campaign, worker):
            workers.join(campaign, campaign.marketplace, worker, name, simulated=True)
            if (visit := arrive(sandbox, url)) and visit.sitting_id:
                sit(visit.sitting_id, answer)
                hand_back(sandbox, visit)
                done += 1
    return done
