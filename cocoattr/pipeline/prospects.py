"""What lies ahead of a campaign, for its snapshot: each of these counts all of its objects."""

from dataclasses import dataclass

from cocoattr.catalog.models import Campaign
from cocoattr.pipeline.changes import Quote, quote_objects
from cocoattr.pipeline.forecast import Forecast, latest
from cocoattr.pipeline.outlook import Outlook, outlook


@dataclass
class Prospects:
    outlook: Outlook
    forecast: Forecast
    thousand_more: Quote  # The price of a thousand more objects.


def take(campaign: Campaign) -> Prospects:
    return Prospects(outlook(campaign), latest(campaign), quote_objects(campaign, 1000))
