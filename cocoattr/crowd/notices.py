"""What a worker is told: their progress and pay, and why there is no page."""

from dataclasses import dataclass
from decimal import Decimal

from cocoattr.catalog.models import Campaign
from cocoattr.crowd.models import Sitting


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    # Seconds after which the page looks for work again; None if none is coming.
    retry: int | None = None


BAD_LINK = Notice(
    "This link no longer works",
    "Open your original link again. If that fails too, ask the researcher for a new one.",
)
TOO_FAST = Notice("Too many requests", "Please wait a minute, then try again.", 30)
ENDINGS = {
    Sitting.End.FAILED_QUIZ: Notice(
        "Thank you for trying",
        "The quiz did not go well enough this time, so there is no more work in this study.",
    ),
    Sitting.End.EXCLUDED: Notice("Thank you", "There is no more work for you in this study."),
}


def why(sitting: Sitting) -> Notice:
    campaign = sitting.worker.campaign
    if sitting.ended:
        over = Notice("This visit is over", "Your answers are saved. Open your link to do more.")
        return ENDINGS.get(Sitting.End(sitting.end), over)
    if campaign.state == Campaign.State.DRAFT:
        return Notice("Not started yet", "Work will appear here once the study starts.", 10)
    if campaign.state == Campaign.State.PAUSED:
        return Notice("The study is paused", "Your answers are saved. Come back later.", 10)
    if campaign.stage == Campaign.Stage.DONE:
        return Notice("All done", "Everything has been labelled. Thank you!", 60)
    return Notice(
        "Nothing for you just now",
        "Your answers are saved. The next page will appear here by itself when it is ready.",
        3,
    )


@dataclass(frozen=True)
class Tally:
    pages: int
    minutes: int
    percent: int | None
    pay: str


def tally(sitting: Sitting) -> Tally:
    """Progress through a paid sitting, or a team member's totals."""
    worker, campaign = sitting.worker, sitting.worker.campaign
    if sitting.allowance:
        percent = min(100, round(100 * sitting.expected_seconds / sitting.allowance))
        pay = f"{sitting.reward} {campaign.currency} for this visit" if sitting.reward else ""
        return Tally(sitting.pages, round(sitting.seconds / 60), percent, pay)
    earned = campaign.hourly_wage * Decimal(worker.seconds) / 3600
    pay = f"worth {earned:.2f} {campaign.currency}" if worker.pages else ""
    return Tally(worker.pages, round(worker.seconds / 60), None, pay)
