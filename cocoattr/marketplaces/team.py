"""Inviting the researcher's own people, and letting them in by personal link."""

import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import sittings, workers
from cocoattr.crowd.models import Sitting, Worker
from cocoattr.marketplaces import budget, recruiting
from cocoattr.marketplaces.models import Recruitment

LINK_LIFETIME = timedelta(days=180)
SALT = "cocoattr.marketplaces.team"


def invite(campaign: Campaign, name: str, user: Any = None) -> Worker:
    name = " ".join(name.split())
    if campaign.marketplace != Campaign.Marketplace.TEAM:
        raise UserError(f'"{campaign}" recruits through {campaign.get_marketplace_display()}.')
    if not 0 < len(name) <= 100 or not name.isprintable():
        raise UserError("Give the person's name, in at most 100 characters.")
    if campaign.workers.filter(name__iexact=name).exists():
        raise UserError(
            f"{name} is already on the team. Send them their link again, or add a surname: one "
            "person with two links could vote twice."
        )
    campaign.log(f"Invited {name}", user)
    return workers.join(campaign, Campaign.Marketplace.TEAM, uuid.uuid4().hex, name)


def link(worker: Worker) -> str:
    token = signing.TimestampSigner(salt=SALT).sign(f"{worker.pk}-{worker.token_version}")
    return settings.PUBLIC_URL + reverse("marketplaces:team", args=[token])


def renew(worker: Worker, user: Any = None) -> str:
    """A new link, which ends all earlier ones and undoes a revocation."""
    Worker.objects.filter(pk=worker.pk).update(revoked=False, token_version=F("token_version") + 1)
    worker.refresh_from_db()
    worker.campaign.log(f"Made a new link for {worker}", user)
    return link(worker)


@transaction.atomic
def arrive(token: str) -> Sitting:
    """The sitting that a personal link leads to: the one under way, or a new one."""
    try:
        claim = signing.TimestampSigner(salt=SALT).unsign(token, max_age=LINK_LIFETIME)
    except signing.BadSignature:
        claim = "0-0"
    pk, version = map(int, claim.split("-"))
    members = Worker.objects.select_for_update(no_key=True)
    worker = members.filter(pk=pk, token_version=version).first()
    if worker is None:
        raise UserError("This link no longer works. Ask the researcher for a new one.")
    recruitment = Recruitment.of(worker.campaign)
    if recruitment.phase == Recruitment.Phase.STOPPED and not recruitment.url:
        raise UserError("Work on this study has been stopped. Your answers are saved.")
    under_way = worker.sittings.filter(ended=None).first()
    return under_way or sittings.begin(worker, timezone.now().isoformat(), confirmed=True)


def keep_to_budget(recruitment: Recruitment) -> None:
    """Stop when the hours are used up. After any stop, a page in hand can still be sent in."""
    campaign = recruitment.campaign
    if recruitment.recruiting:
        if budget.seconds_left(campaign) != 0:
            return
        recruiting.stop(campaign, why="The team has used its budget. Raise it, then resume.")
    for sitting in Sitting.objects.filter(worker__campaign=campaign, ended=None):
        sittings.end(sitting, Sitting.End.NO_WORK)
