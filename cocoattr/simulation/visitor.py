"""One HIT of each kind, left in a finished demo for a person to try."""

import numpy as np

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, slots, workers
from cocoattr.crowd.models import Hit
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces import team
from cocoattr.recognition import comparisons


def invite(campaign: Campaign) -> str:
    """Post the pages, each a repeat of one that the crowd did, and return the visitor's link."""
    Campaign.objects.filter(pk=campaign.pk).update(quiz_attempts=10)
    visitor = workers.join(campaign, Campaign.Marketplace.TEAM, "visitor", "Visitor")
    # A new team member makes the planner withdraw its pages, so let that happen first.
    settle(campaign)
    robots = Hit.closed(campaign.workers.filter(simulated=True).values_list("id", flat=True))
    pages = []
    for kind in ("discovery", "grid", "economic"):
        done = campaign.hits.filter(kind=kind).order_by("id")[:50]
        if page := max(done, key=lambda hit: len(hit.packed_slots), default=None):
            again = page.slots.copy()
            again["why"] = np.uint8(slots.Why.SECOND_OPINION)
            page.pk, page.packed_slots, page.closed_to = None, again.tobytes(), robots
            page.places, page.withdrawn, page.divisible = 1, False, False
            pages.append(page)
    hits.post(pages)
    comparisons.request(campaign.attributes.get(name="muddy"), pairs=comparisons.PAGE)
    return team.link(visitor)
