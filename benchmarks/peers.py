"""Fetching and submitting HITs, and exporting answers, beside Label Studio and Turkle.

    python -m benchmarks.peers [--environments DIR] [--only cycles|export]

Each runs in turn on loopback, with two gunicorn workers and the same PostgreSQL cluster. A peer
that DIR lacks is installed into it from PyPI. docs/speed.md describes the method.
"""

import argparse
import sys
import threading
import time
from contextlib import contextmanager

from benchmarks.rig import load, memory, sites
from benchmarks.rig.peer_servers import WORKERS, LabelStudio, Turkle
from tests import services

MOST_CYCLES = 8000
THREADS = (1, 4)
FASTER, QUICKER_P95, FASTER_EXPORT = 5, 5, 5
WRITTEN = "SELECT sum(version) FROM economic_block"


@contextmanager
def planning(site, cluster):
    """A Celery worker and beat, with a new round of scoring and planning always overdue."""
    database, over = site.env["DATABASE_URL"].rpartition("/")[2], threading.Event()

    def urge():
        while not over.wait(2):
            cluster.sql("UPDATE economic_plan SET decided = now() - interval '1 hour'", database)

    site.call("benchmarks.rig.inside:leave_out_images")
    site.worker(), site.beat()
    threading.Thread(target=urge, daemon=True).start()
    try:
        before = cluster.sql(WRITTEN, database)
        yield lambda: int(cluster.sql(WRITTEN, database)) - int(before)
    finally:
        over.set()


def our_cycles(cluster, seconds, size, threads, redis=None):
    env = {"REDIS_URL": redis.url} if redis else {}
    with sites.installation(size, cluster, **sites.NO_LIMIT, **env) as site:
        server = sites.gunicorn(site, "--config", "python:cocoattr.gunicorn", "--threads", threads)
        addresses = site.call("benchmarks.rig.inside:hire", WORKERS)
        workers = [load.our_worker(server.port, address) for address in addresses]
        most = min(MOST_CYCLES, site.facts["waiting"] * 0.8)
        if redis:
            with planning(site, cluster) as blocks_scored:
                first = load.run(workers, 1, most / 10)
                services.wait_for(blocks_scored, "the planner")
                before = blocks_scored()
                result = load.run(workers, seconds, most)
                print(
                    f"  Meanwhile the planner scored {blocks_scored() - before} blocks of objects"
                )
            sent = first.cycles + result.cycles
        else:
            result = load.run(workers, seconds, most)
            sent = result.cycles
        assert site.call("benchmarks.rig.inside:counted_pages") == sent
        planner, peak = "running" if redis else "idle", memory.peak_mb(server.pid)
        print(f"  cocoattr, {threads} thread(s), planner {planner}: {result}, {peak:.0f} MB")
        return result


def peer_cycles(peer, cluster, seconds, threads):
    with peer.serving(cluster, "--threads", threads) as server:
        workers = [peer.worker(server.port, number) for number in range(WORKERS)]
        result = load.run(workers, seconds, MOST_CYCLES)
        assert server.answered() == result.cycles
        print(f"  {peer.name}, {threads} thread(s) a worker: {result}", flush=True)
        return result


def compare_cycles(peers, cluster, seconds, size):
    print("Fetch and submit")
    tried = [[peer_cycles(peer, cluster, seconds, count) for count in THREADS] for peer in peers]
    best = max(result.rate for result in tried[0])
    best_p95 = min(result.p95 for result in tried[0])
    ours = [our_cycles(cluster, seconds, size, count) for count in THREADS]
    redis = services.Redis()
    try:
        our_cycles(cluster, seconds, size, THREADS[-1], redis)
    finally:
        redis.stop()
    ratios = [(idle.rate / best, best_p95 / idle.p95) for idle in ours]
    for count, (faster, quicker) in zip(THREADS, ratios, strict=True):
        print(
            f"  With {count} thread(s): {faster:.1f}× Label Studio's best rate (target {FASTER}×), "
            f"1/{quicker:.1f} of its best p95 (target 1/{QUICKER_P95})"
        )
    return any(faster >= FASTER and quicker >= QUICKER_P95 for faster, quicker in ratios)


def peer_export(peer, cluster):
    with peer.serving(cluster) as server:
        browser, started = peer.browser(server.port, 0), time.perf_counter()
        size = len(browser.get(peer.export_path).content)
        seconds, peak = time.perf_counter() - started, memory.peak_mb(server.pid)
        print(f"  {peer.name}: {seconds:.1f} s, {peak:.0f} MB, a file of {size / 1e6:.0f} MB")
        return seconds


def our_export(cluster, size):
    with sites.installation(size, cluster) as site:
        out = site.folder / "votes.csv"
        seconds, peak = memory.task(site, "export votes")
        whole, _ = memory.command(
            site, "export", "--campaign", "paper", "--format", "votes", "--out", out
        )
        with out.open("rb") as file:
            assert sum(1 for _ in file) - 1 == site.facts["votes"]
        print(
            f"  cocoattr, {site.facts['votes']:,} votes: {seconds:.2f} s "
            f"({whole:.2f} s as a command), {peak:.0f} MB, "
            f"a file of {out.stat().st_size / 1e6:.0f} MB"
        )
        return seconds, peak


def compare_exports(peers, cluster, size):
    print("Export 1.5 million answers")
    best = min(peer_export(peer, cluster) for peer in peers)
    (seconds, peak), (_, larger_peak) = our_export(cluster, "tenth"), our_export(cluster, size)
    print(f"  {best / seconds:.1f}× the quicker peer (target {FASTER_EXPORT}×)")
    return best / seconds >= FASTER_EXPORT and larger_peak < 1.5 * peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--environments", default=sites.CACHE / "peers", metavar="DIR")
    parser.add_argument("--only", choices=["cycles", "export"])
    parser.add_argument("--seconds", type=float, default=20, help="of load on each server")
    parser.add_argument("--size", choices=sites.SCALES, default="full", help="of our campaign")
    options = parser.parse_args()
    peers, met = [LabelStudio(options.environments), Turkle(options.environments)], True
    with sites.Cluster() as cluster:
        if options.only != "export":
            met &= compare_cycles(peers, cluster, options.seconds, options.size)
        if options.only != "cycles":
            met &= compare_exports(peers, cluster, options.size)
    return 0 if met else "A target was missed."


if __name__ == "__main__":
    sys.exit(main())
