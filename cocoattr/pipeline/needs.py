"""What waits for the researcher: the steps to a launch, and then whatever comes up."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from django.template.defaultfilters import pluralize
from django.utils import timezone

from cocoattr.catalog.models import Campaign, Image
from cocoattr.crowd import hits
from cocoattr.jobs import health
from cocoattr.marketplaces import recruiting
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import worker_figures
from cocoattr.pipeline.activity import Activity
from cocoattr.pipeline.label_figures import LabelFigures
from cocoattr.pipeline.outlook import Outlook
from discovery import curation

FIRST_PAGES = timedelta(minutes=1)
Kind = Literal[
    "tick",
    "job",
    "recruiting",
    "payments",
    "budget_choice",
    "people",
    "gold",
    "words",
    "discovery",
    "flags",
    "reports",
    "photos",
    "wages",
    "definitions",
]


@dataclass(frozen=True)
class Need:
    kind: Kind
    text: str
    # Work or pay is held up until it is seen to.
    blocking: bool = False


@dataclass(frozen=True)
class Step:
    kind: Literal["objects", "photos", "vocabulary", "quiz", "people", "budget", "launch"]
    title: str
    text: str
    done: bool
    required: bool = True


def checklist(campaign: Campaign) -> list[Step]:
    has_words = campaign.attributes.filter(retired=False).exists()
    steps = [
        Step(
            "objects",
            "Import objects",
            "A COCO instances file says what there is to label.",
            campaign.instances.exists(),
        ),
        Step(
            "photos",
            "Find their photos",
            "Workers see an object only once its photo is found.",
            hits.askable(campaign).exists(),
        ),
        Step(
            "vocabulary",
            "Bring a vocabulary",
            "Without one, the campaign starts by discovering words with its workers.",
            has_words,
            required=False,
        ),
    ]
    if campaign.quiz:
        text = "Fill in one grid yourself. Workers must match it before they label."
        done = not recruiting.lacks_quiz(campaign)
        steps.append(Step("quiz", "Make the quiz", text, done, required=has_words))
    if campaign.marketplace == Campaign.Marketplace.TEAM:
        members, needed = len(hits.team(campaign)), campaign.votes_needed
        text = f"Each question goes to {needed} different people. You have invited {members}."
        steps.append(Step("people", "Invite your team", text, members >= needed))
    else:
        text = "Spending never passes it, fees included."
        steps.append(Step("budget", "Set a budget", text, campaign.budget is not None))
    text = "See the forecast and confirm. Nothing is spent before that."
    return [*steps, Step("launch", "Launch", text, campaign.started is not None)]


def of(campaign: Campaign, activity: Activity, labels: LabelFigures, ahead: Outlook) -> list[Need]:
    """Those that hold work up come first."""
    found = [
        *_machinery(campaign),
        *_work(campaign, activity),
        *_reviews(campaign, activity, labels),
    ]
    if ahead.shortfall:
        found.append(Need("budget_choice", "The budget is too small for the target recall."))
    return sorted(found, key=lambda need: not need.blocking)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def _machinery(campaign: Campaign) -> Iterator[Need]:
    if health.tick_stopped(campaign):
        text = (
            "Background work has stopped, so nothing is planned, imported or paid. Restart "
            "“cocoattr serve”, or the Celery worker and beat."
        )
        yield Need("tick", text, blocking=True)
    for job in health.failing(campaign):
        yield Need("job", f"{job.title or job.name} keeps failing: {job.error}", blocking=True)
    if campaign.started and Recruitment.of(campaign).phase == Recruitment.Phase.DRAFT:
        yield Need("recruiting", "Nobody is recruited until you confirm the launch.", True)
    for problem in recruiting.problems(campaign):
        if problem != recruiting.NO_QUIZ:
            yield Need(
                "payments" if problem.startswith("Payments") else "recruiting", problem, True
            )


def _work(campaign: Campaign, activity: Activity) -> Iterator[Need]:
    if not campaign.started:
        return
    if campaign.stage == Campaign.Stage.DISCOVERY:
        # Just after the launch, the first pages are still to be posted.
        posted = campaign.hits.exists() or campaign.started < timezone.now() - FIRST_PAGES
        if posted and not hits.unfinished(campaign):
            text = "No discovery page is left. Accept the words you want, then go on to the seed."
            yield Need("discovery", text, blocking=True)
    elif campaign.stage != Campaign.Stage.DONE and recruiting.lacks_quiz(campaign):
        yield Need("gold", recruiting.NO_QUIZ, blocking=True)
    if activity.short_of_people:
        pages = _count(activity.short_of_people, "page")
        yield Need("people", f"The team is short of a person for {pages}.", blocking=True)


def _reviews(campaign: Campaign, activity: Activity, labels: LabelFigures) -> Iterator[Need]:
    # Once labelling has begun, words left pending are the researcher's choice.
    if campaign.stage == Campaign.Stage.DISCOVERY and (words := curation.pending_count(campaign)):
        yield Need("words", f"{_count(words, 'word')} to accept or reject.")
    if flagged := worker_figures.flagged(campaign).count():
        yield Need("flags", f"{_count(flagged, 'flagged worker')} to review.")
    if reports := campaign.reports.filter(resolved=False).count():
        yield Need("reports", f"{_count(reports, 'report')} from workers to read.")
    if bad := sum(activity.photos.get(s, 0) for s in (Image.Status.MISSING, Image.Status.CORRUPT)):
        yield Need("photos", f"{_count(bad, 'photo')} cannot be shown.")
    if activity.shortfall:
        short = f"{activity.shortfall} {campaign.currency}"
        yield Need("wages", f"Workers have earned {short} less than your target wage.")
    unclear = [column for column, each in labels.attributes.items() if each.read_differently]
    undefined = campaign.attributes.filter(column__in=unclear, definition="", retired=False)
    if campaign.stage != Campaign.Stage.DONE and (count := undefined.count()):
        text = f"{_count(count, 'word')} that people read differently could use a definition."
        yield Need("definitions", text)
