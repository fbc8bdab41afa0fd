"""Plan, pack and store one round at the paper's size, with one Celery worker and with two.

    python -m benchmarks.plan_round [--size tenth]

Every object outside the seed has news, which is the worst case. The clock runs from the tick that
notices the empty pool until the round's HITs are committed; labels are stored on the way.
"""

import argparse
import time

from benchmarks.rig import memory, sites
from cocoattr.algorithms.workers import Tally
from tests import services


def refit():
    """Inside the installation: fit with today's planner and score everything, off the clock."""
    from cocoattr.catalog.models import Campaign
    from economic import blocks, checks, fits
    from economic.rules import Rules

    campaign = Campaign.objects.get()
    rules = Rules.of(campaign)
    campaign.fits.all().delete()
    campaign.plan.slots = 0
    campaign.plan.save()
    fits.make(campaign, rules, Tally.none())
    # A real campaign refits in the background, a few times in all.
    campaign.fits.update(slots=10**12)
    checks.review(campaign, blocks.Scorer.of(campaign, rules).planner.track_record)
    scorer = blocks.Scorer.of(campaign, rules)
    for number in blocks.want_stale(campaign, scorer.key):
        blocks.score(campaign, scorer, number)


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
    campaign.jobs.all().delete()
    hits.withdraw(campaign)
    objects = campaign.sheets.filter(seed=False).update(news=F("news") + 1)
    for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
        connection.cursor().execute(statement)
    # The tick runs in a worker, which has loaded the planner already.
    blocks.Scorer.of(campaign, Rules.of(campaign))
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=sites.SCALES, default="full")
    parser.add_argument("--rounds", type=int, default=3, help="per setting; the median counts")
    options = parser.parse_args()
    redis, rates, workers = services.Redis(), [], []
    env = {"REDIS_URL": redis.url}
    try:
        with sites.Cluster() as cluster, sites.installation(options.size, cluster, **env) as site:
            site.call("benchmarks.plan_round:refit", timeout=3600)
            for count in (1, 2):
                workers.append(site.worker("--concurrency", 1, "--hostname", f"planner{count}"))
                # The first round loads the planner, and is left out.
                calls = range(options.rounds + 1)
                _, *runs = [site.call("benchmarks.plan_round:one_round") for _ in calls]
                runs.sort(key=lambda run: run["seconds"])
                run = runs[len(runs) // 2]
                rates.append(run["votes"] / run["seconds"])
                print(
                    f"{count} worker(s): {run['objects']:,} objects scored and {run['votes']:,} "
                    f"votes planned in {run['seconds']:.1f} s ({runs[0]['seconds']:.1f} to "
                    f"{runs[-1]['seconds']:.1f}), {rates[-1]:,.0f} votes/s; at most "
                    f"{max(memory.peak_mb(worker.pid) for worker in workers):.0f} MB a process",
                    flush=True,
                )
    finally:
        redis.stop()
    print(f"Two workers against one: {rates[1] / rates[0]:.2f}x")


if __name__ == "__main__":
    main()
