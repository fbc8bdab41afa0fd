"""What lies ahead of a campaign, for its snapshot."""

from dataclasses import dataclass

from django.db.models import Max

from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from cocoattr.pipeline import transfers
from cocoattr.pipeline.changes import Quote, quote_objects
from cocoattr.pipeline.forecast import Counts, Forecast, latest
from cocoattr.pipeline.outlook import Outlook, outlook


@dataclass
class Prospects:
    outlook: Outlook
    forecast: Forecast
    thousand_more: Quote  # The price of a thousand more objects.
    counts: Counts
    counted: str


def take(campaign: Campaign, earlier: Prospects | None = None) -> Prospects:
    """A decision rarely changes which objects there are, so `earlier` may lend its counts."""
    counted = _objects_as_of(campaign)
    # A launch is agreed to on a draft's figures, and no duty would count a draft again.
    reuse = earlier and campaign.started and earlier.counted == counted
    counts = earlier.counts if earlier and reuse else Counts.of(campaign)
    forecast = latest(campaign, counts=counts)
    return Prospects(outlook(campaign), forecast, quote_objects(campaign, 1000), counts, counted)


def _objects_as_of(campaign: Campaign) -> str:
    names = [queue.name_of(transfers.run_import), queue.name_of(transfers.run_attach)]
    imported = campaign.jobs.filter(name__in=names).aggregate(last=Max("finished"))["last"]
    retired = campaign.categories.filter(retired=True).order_by("id").values_list("id", flat=True)
    return repr((imported, campaign.sources.count(), list(retired)))
