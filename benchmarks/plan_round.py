"""Plan, pack and store one round at the paper's size, with one Celery worker and with two.

    python -m benchmarks.plan_round [--size tenth]

Every object outside the seed has news, which is the worst case. The clock runs from the tick that
notices the empty pool until the round's HITs are committed; labels are stored on the way.
"""

import argparse
import time
from pathlib import Path

from benchmarks.rig import sites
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
    """Inside the installation."""
    from django.db.models import F

    from cocoattr.catalog.models import Campaign
    from cocoattr.crowd import hits
    from cocoattr.crowd.slots import Why
    from cocoattr.jobs import tasks
    from economic import pages, planning
    from economic.models import Plan

    campaign = Campaign.objects.get()
    campaign.jobs.all().delete()
    hits.withdraw(campaign)
    objects = campaign.sheets.filter(seed=False).update(news=F("news") + 1)
    last = Plan.objects.filter(round=Plan.of(campaign).round)
    started = time.perf_counter()
    planning.advance(campaign)
    while last.exists():
        tasks.send(long=True)
        if failed := campaign.jobs.exclude(error="").first():
            raise RuntimeError(f"{failed.name} failed: {failed.error}")
        time.sleep(0.2)
    seconds = time.perf_counter() - started
    votes = int((pages.pending_slots(campaign)["why"] != Why.GOLD).sum())
    return {"objects": objects, "votes": votes, "seconds": seconds}


def peak_megabytes(worker):
    """The most memory that one process of the worker has held. Linux only."""
    children = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in children)
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) // 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=sites.SCALES, default="full")
    parser.add_argument("--rounds", type=int, default=3, help="per setting; the fastest counts")
    options = parser.parse_args()
    redis, rates, workers = services.Redis(), [], []
    env = {"REDIS_URL": redis.url, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    try:
        with sites.Cluster() as cluster, sites.installation(options.size, cluster, **env) as site:
            site.call("benchmarks.plan_round:refit", timeout=3600)
            for count in (1, 2):
                workers.append(site.worker("--concurrency", 1, "--hostname", f"planner{count}"))
                calls = range(options.rounds)
                runs = [site.call("benchmarks.plan_round:one_round") for _ in calls]
                best = max(runs, key=lambda run: run["votes"] / run["seconds"])
                rates.append(best["votes"] / best["seconds"])
                print(
                    f"{count} worker(s): {best['objects']:,} objects scored and {best['votes']:,} "
                    f"votes planned in {best['seconds']:.1f} s, {rates[-1]:,.0f} votes/s; "
                    f"at most {max(map(peak_megabytes, workers))} MB a process",
                    flush=True,
                )
    finally:
        redis.stop()
    print(f"Two workers against one: {rates[1] / rates[0]:.2f}x")


if __name__ == "__main__":
    main()
