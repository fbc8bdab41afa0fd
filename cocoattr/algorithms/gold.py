"""Hidden gold: which labels may serve, how many go into a page, and which are drawn."""

import numpy as np

from cocoattr.algorithms.planning import Objects, Page, Settings
from cocoattr.algorithms.votes import NO, UNASKED, YES, Array
from cocoattr.algorithms.workers import ODDS_TO_PROVE, blindness

NEW_WORKER_SHARE = 0.12
PROVEN_WORKER_SHARE = 0.02
CERTAIN = 0.98


def near_certain(objects: Objects, probabilities: Array | None = None) -> Array:
    """Labels fit to be gold, and UNASKED elsewhere.

    They are decided, or rest on unanimous votes: three, or two where the planner's probability
    agrees. Economic labels qualify too, so the pool grows with the campaign.
    """
    yes, no = objects.counts()
    sure_yes, sure_no = (no == 0) & (yes >= 3), (yes == 0) & (no >= 3)
    if probabilities is not None:
        sure_yes = (no == 0) & (yes >= 2) & (probabilities >= CERTAIN)
        sure_no = (yes == 0) & (no >= 2) & (probabilities <= 1 - CERTAIN)
    voted = np.select([sure_yes, sure_no], [YES, NO], UNASKED)
    return np.where(objects.decided >= 0, objects.decided, voted).astype(np.int8)


def room(settings: Settings) -> int:
    """Slots that every page leaves free for gold."""
    if not settings.gold or settings.page_size < 2:
        return 0
    return max(1, round(PROVEN_WORKER_SHARE * settings.page_size))


def gold_slots(counts: Array, page: Page, settings: Settings) -> int:
    """How many gold slots this worker's copy of the page holds. `counts` is their (2, 2) tally.

    An unproven worker gets more, in place of the page's last questions. That is not done to a page
    that several workers share, whose questions must all get the same number of votes.
    """
    least = room(settings)
    if not least:
        return 0
    proven = blindness(counts) < -np.log(ODDS_TO_PROVE)
    wanted = least if proven else max(least, round(NEW_WORKER_SHARE * settings.page_size))
    free = settings.page_size - len(page.objects)
    return min(wanted, free) if page.workers > 1 else wanted


def draw_gold(labels: Array, alike: Array, count: int, rng: np.random.Generator) -> Array:
    """Indices of up to `count` candidates, each a positive with probability one half.

    `labels` holds the gold labels, on the page's attribute, of objects that this worker has never
    been asked it about. `alike` marks those of a category on the page: they come first, so that
    gold does not stand out.
    """
    positives = rng.binomial(count, 0.5)
    drawn: list[int] = []
    for label, upto in ((YES, positives), (NO, count)):
        for pool in (alike, ~alike):
            if len(drawn) < upto:
                candidates = np.flatnonzero(pool & (labels == label))
                size = min(upto - len(drawn), len(candidates))
                drawn.extend(rng.choice(candidates, size, replace=False))
    return np.array(drawn, np.intp)
