"""What a researcher does to a campaign as a whole: create, start, pause, change settings."""

import secrets
import uuid
from typing import Any

from django.db import transaction
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign, Membership
from cocoattr.crowd import hits, workers
from cocoattr.crowd.jobs import relabel
from cocoattr.crowd.models import Worker
from cocoattr.jobs import queue
from cocoattr.marketplaces import budget, launching, recruiting, team
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import accounts, edits, stages
from exhaustive import planning as exhaustive

State, Stage = Campaign.State, Campaign.Stage

SETTINGS = [f.name for f in Campaign._meta.fields if f.editable and not f.primary_key]
FIXED_ONCE_STARTED = {"marketplace", "currency"}
# Changing one of these makes the waiting HITs the wrong ones.
SHAPE_GRIDS = {"votes_needed", "researcher_decides", "grid_objects", "grid_attributes"}
SHAPE_PAGES = {"votes_needed", "researcher_decides", "strategy", "questions", "hybrid", "page_size"}


@transaction.atomic
def create(name: str, owner: Any = None, *, simulated: bool = False, **settings: Any) -> Campaign:
    settings.setdefault("random_seed", secrets.randbits(31))
    campaign = Campaign(name=name.strip(), simulated=simulated, **settings)
    edits.validate(campaign, SETTINGS)
    campaign.save()
    if owner is not None:
        campaign.memberships.create(user=owner, role=Membership.Role.OWNER)
    campaign.log("Created the campaign", owner)
    return campaign


@transaction.atomic
def configure(campaign: Campaign, user: Any = None, **settings: Any) -> None:
    """Change settings, and whatever follows from them."""
    _lock(campaign)
    if campaign.started or Recruitment.of(campaign).phase != Recruitment.Phase.DRAFT:
        for name in FIXED_ONCE_STARTED & settings.keys():
            if settings[name] != getattr(campaign, name):
                raise UserError(f"The {name} cannot change once a campaign has started.")
    changed = edits.assign(campaign, SETTINGS, settings)
    if "budget" in changed:
        budget.allow(campaign, campaign.budget)
    edits.save(campaign, campaign, changed, user)
    if changed.keys() & SHAPE_GRIDS:
        exhaustive.replan(campaign)
    if changed.keys() & SHAPE_PAGES:
        stages.replan_pages(campaign)
    if "votes_needed" in changed and campaign.sheets.exists():
        queue.enqueue(relabel, campaign, key=uuid.uuid4().hex, title="Conclude the labels again")
    if "quiz_attempts" in changed:
        for worker in campaign.workers.filter(qualification=Worker.Qualification.FAILED):
            workers.requalify(worker)


@transaction.atomic
def start(campaign: Campaign, user: Any = None, *, discover: bool | None = None) -> None:
    """Start or resume. By default a campaign with a vocabulary skips discovery.

    This alone spends nothing: a paying marketplace also needs its launch confirmed.
    """
    _lock(campaign)
    if campaign.state == State.DRAFT:
        campaign.stage, campaign.started = _first_stage(campaign, discover), timezone.now()
        if campaign.marketplace == Campaign.Marketplace.TEAM:
            launching.confirm(campaign, user)
    _set_state(campaign, State.RUNNING, "Started", user)


def _first_stage(campaign: Campaign, discover: bool | None) -> str:
    if not hits.askable(campaign).exists():
        raise UserError("There is nothing to label yet. Import a COCO file with its photos.")
    has_words = campaign.attributes.filter(retired=False).exists()
    if discover is False and not has_words:
        raise UserError("Without discovery the campaign needs a vocabulary. Import one first.")
    return Stage.EXHAUSTIVE if has_words and not discover else Stage.DISCOVERY


def _obstacles(campaign: Campaign, discover: bool | None) -> list[str]:
    try:
        stage = campaign.stage if campaign.started else _first_stage(campaign, discover)
    except UserError as error:
        return [str(error)]
    paying = campaign.marketplace != Campaign.Marketplace.TEAM
    quizless = paying and stage != Stage.DISCOVERY and recruiting.lacks_quiz(campaign)
    return [recruiting.NO_QUIZ] if quizless else []


def review_launch(campaign: Campaign, *, discover: bool | None = None) -> launching.Review:
    """What `launch` would do, and all that stands in its way. It may call the marketplace."""
    review = launching.review(campaign)
    review.problems[:0] = _obstacles(campaign, discover)
    return review


def launch(
    campaign: Campaign,
    user: Any = None,
    *,
    real_money: bool = False,
    discover: bool | None = None,
    **shown: Any,
) -> None:
    """Confirm the marketplace and start. Call it outside a transaction: it calls the marketplace.

    `real_money`, and the settings in `shown`, are what the researcher saw and agreed to.
    """
    for name, seen in shown.items():
        if (now := getattr(campaign, name)) != seen:
            raise UserError(
                f"The setting “{name.replace('_', ' ')}” has changed since you reviewed the "
                f"launch: it is now {now or 'empty'}. Review the launch again."
            )
    if obstacles := _obstacles(campaign, discover):
        raise UserError(obstacles[0])
    launching.confirm(campaign, user, real_money=real_money)
    # A repeated launch must not undo a pause.
    if not campaign.started:
        start(campaign, user, discover=discover)


@transaction.atomic
def decide_myself(campaign: Campaign, user: Any) -> str:
    """Let this researcher settle what too few workers left open. Returns their link to the work."""
    configure(campaign, user, researcher_decides=True)
    name = user.get_username()[:100]
    worker = workers.join(campaign, Campaign.Marketplace.TEAM, accounts.worker_id(user), name)
    if worker.standing != Worker.Standing.TRUSTED:
        workers.trust(worker, user)
    return team.renew(worker, user) if worker.revoked else team.link(worker)


@transaction.atomic
def pause(campaign: Campaign, user: Any = None) -> None:
    """Hand out no more pages. Those in hand can still be submitted."""
    _lock(campaign)
    if campaign.state == State.DRAFT:
        raise UserError("The campaign has not started, so there is nothing to pause.")
    _set_state(campaign, State.PAUSED, "Paused", user)


@transaction.atomic
def finish_discovery(campaign: Campaign, user: Any = None) -> None:
    """Go on to the seed with the words accepted so far."""
    _lock(campaign)
    if campaign.state == State.DRAFT or campaign.stage != Stage.DISCOVERY:
        raise UserError("The campaign is not in discovery.")
    if not campaign.attributes.filter(retired=False).exists():
        raise UserError("Accept at least one word before leaving discovery.")
    hits.withdraw(campaign, "discovery")
    campaign.stage = Stage.EXHAUSTIVE
    campaign.save(update_fields=["stage"])
    campaign.log("Finished discovery", user)
    queue.wake(campaign)


def _lock(campaign: Campaign) -> None:
    campaign.refresh_from_db(from_queryset=Campaign.objects.select_for_update(no_key=True))


def _set_state(campaign: Campaign, state: str, verb: str, user: Any) -> None:
    if campaign.state != state:
        campaign.state = state
        campaign.save(update_fields=["state", "stage", "started"])
        campaign.log(f"{verb} the campaign", user)
        queue.wake(campaign)
