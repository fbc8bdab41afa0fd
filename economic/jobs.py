"""The stage's standing duty. Importing `planning` registers its jobs."""

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from economic import checks, fits, planning  # noqa: F401
from economic.rules import Rules


@queue.duty(every=10)
def check_workers(campaign: Campaign) -> float | None:
    """A round can last hours, so workers are not left to be checked at its end."""
    if campaign.stage != Campaign.Stage.ECONOMIC:
        return 30
    if fit := fits.current(campaign, Rules.of(campaign)):
        checks.review(campaign, fits.planner(fit).track_record)
    return None
