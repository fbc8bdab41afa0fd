"""Plan, pack and store one round at the paper's size, with one Celery worker and with two.

    python -m benchmarks.plan_round [--size tenth]

Every object outside the seed has news, which is the worst case. The clock runs from the tick that
notices the empty pool until the round's HITs are committed; labels are stored on the way.
"""

import argparse
import gc
import sys
import time

from benchmarks.rig import memory, sites
from tests import services

FASTER = 1.7


def one_round():
    """Inside the installation. Every call plans the same round, from a database at rest."""
    from django.db import connection
    from django.db.models import F

    from cocoattr.catalog.models import Campaign
    from cocoattr.crowd import hits
    from cocoattr.crowd.slots import Why
    from cocoattr.jobs import tasks
    from economic import blocks, pages, planning
    from economic.models import Plan
    from economic.rules import Rules

    campaign = Campaign.objects.get()
    plan = Plan.of(campaign)
    # A real campaign refits in the background, a few times in all.
    campaign.fits.update(slots=10**12)
    campaign.jobs.all().delete()
    hits.withdraw(campaign)
    objects = campaign.sheets.filter(seed=False).update(news=F("news") + 1)
    for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
        connection.cursor().execute(statement)
    # The tick runs in a worker, which has done these two things already.
    blocks.Scorer.of(campaign, Rules.of(campaign))
    gc.freeze()

    unplanned = Plan.objects.filter(round=plan.round)
    started = time.perf_counter()
    planning.advance(campaign)
    tasks.send(long=True)
    services.wait_for(lambda: not unplanned.exists(), "the round", pause=0.05)
    seconds = time.perf_counter() - started
    votes = int((pages.pending_slots(campaign)["why"] != Why.GOLD).sum())
    services.wait_for(lambda: not campaign.jobs.exists(), "the jobs that follow a round")
    plan.save()
    return {"objects": objects, "votes": votes, "seconds": seconds}


def votes_per_second(cluster, size, count, rounds):
    """The median round's, on a fresh copy of the campaign, with workers of one process each."""
    redis = services.Redis()
    try:
        with sites.installation(size, cluster, REDIS_URL=redis.url) as site:
            workers = [site.worker("--concurrency", 1, "--hostname", n) for n in range(count)]
            # The first round loads the planner, and is left out.
            _, *runs = [site.call("benchmarks.plan_round:one_round") for _ in range(rounds + 1)]
            peak = max(memory.peak_mb(worker.pid) for worker in workers)
    finally:
        redis.stop()
    runs.sort(key=lambda run: run["seconds"])
    objects, votes, seconds = runs[len(runs) // 2].values()
    print(
        f"{count} worker(s): {objects:,} objects scored and {votes:,} votes planned in "
        f"{seconds:.1f} s ({runs[0]['seconds']:.1f} to {runs[-1]['seconds']:.1f}), "
        f"{votes / seconds:,.0f} votes/s; at most {peak:.0f} MB a process",
        flush=True,
    )
    return votes / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", choices=sites.SCALES, default="full")
    parser.add_argument("--rounds", type=int, default=3, help="per setting; the median counts")
    options = parser.parse_args()
    with sites.Cluster() as cluster:
        one, two = (votes_per_second(cluster, options.size, n, options.rounds) for n in (1, 2))
    print(f"Two workers against one: {two / one:.2f}× (target {FASTER}×)")
    return 0 if two / one >= FASTER else "A target was missed."


if __name__ == "__main__":
    sys.exit(main())
