"""Every page, endpoint, command and task, on the paper's size and on a tenth of it.

    python -m benchmarks.full_size [--sqlite] [--only pages writes commands tasks] [--match REGEX]

Prints Markdown tables. docs/speed.md describes the method.
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack

import numpy as np

from benchmarks.rig import load, memory, sites
from benchmarks.rig.writes import WRITES

SIZES = ("tenth", "full")
MOST_RATIO, AIM, MOST_MB = 2, 1.2, 2048
VISITS, MOST_SECONDS = 15, 4
WRITE_SECONDS = 1
# A file of all the labels or all the payments has to grow with the campaign.
DOWNLOAD = "attachment"
PAPER = ("--campaign", "paper")
FORMATS = ("csv", "shares", "coco", "votes", "cocottributes")
RECOGNITION = {
    "import_features": ("features.npz", *PAPER),
    "train": PAPER,
}
COMMANDS = {
    "check": (),
    **{f"export {name}": (*PAPER, "--format", name, "--out", name) for name in FORMATS},
    "aggregate": ("votes", "--out", "labels"),
    "rebuild": PAPER,
    "forecast": PAPER,
    "payroll": (*PAPER, "--out", "payroll"),
    **RECOGNITION,
    "request_comparisons": ("word 1", *PAPER),
    "set_supercategory": ("family 1", "thing 0", *PAPER),
    "stop_recruiting": PAPER,
    "backup": ("backup.zip",),
    "import_coco": ("home/instances.json", "--campaign", "second"),
    "import_labels": ("csv", "--campaign", "second"),
    "attach_photos": ("photos", "--campaign", "second"),
    "restore": ("backup.zip",),
}


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def serve(site):
    """A connection has to last while the other size is being prepared."""
    return sites.gunicorn(site, "--config", "python:cocoattr.gunicorn", "--keep-alive", 3600)


class Visitor:
    """A researcher and a worker on one installation's server."""

    def __init__(self, site):
        site.call("benchmarks.rig.tasks:write_features")
        for name, arguments in RECOGNITION.items():
            site.run(name, *arguments, timeout=3600)
        cookie, self.addresses = site.call("benchmarks.rig.addresses:prepare")
        [self.work] = site.call("benchmarks.rig.inside:hire", 1)
        self.server = serve(site)
        self.browser = load.Browser(self.server.port, Cookie=f"sessionid={cookie}")

    def timed(self, method, address, *body):
        started = time.perf_counter()
        response = self.browser.request(method, address, *body)
        return response, time.perf_counter() - started

    def work_a_page(self):
        """Seconds for each request that a worker's browser makes for one HIT."""
        page, seconds = self.timed("GET", self.work)
        submit, tile = (
            re.search(pattern, page.content)[1].decode()
            for pattern in (rb'action="([^"]+)"', rb'src="(/work/picture/[^"]+)"')
        )
        form, times = (b"yes=1", load.FORM), {"crowd:work": seconds}
        for name, request in {
            "crowd:picture, drawn": ("GET", tile),
            "crowd:picture, stored": ("GET", tile),
            "crowd:ahead": ("POST", f"{self.work}ahead", *form),
            "crowd:draft": ("POST", submit.removesuffix("submit") + "draft", *form),
            "crowd:submit": ("POST", submit, *form),
        }.items():
            response, times[name] = self.timed(*request)
            assert response.status < 300, name
        return times


def pages(both, match):
    """Visits alternate between the sizes, so that other load falls on both alike."""
    visitors = [Visitor(site) for site in both]
    times, first, downloads, skipped = defaultdict(lambda: ([], [])), {}, set(), []
    for routes in zip(*(visitor.addresses for visitor in visitors), strict=True):
        name, until = routes[0][0], time.monotonic() + MOST_SECONDS
        if not re.search(match, name):
            continue
        for visit in range(VISITS + 1):
            for visitor, (_, address), taken in zip(visitors, routes, times[name], strict=True):
                response, seconds = visitor.timed("GET", address)
                assert response.status < 500, address
                taken.append(seconds)
            if response.status >= 400 or (visit >= 3 and time.monotonic() > until):
                break
        if response.status >= 400:
            skipped.append(f"{name} ({response.status})")
            del times[name]
            continue
        first[name] = [taken.pop(0) for taken in times[name]][1]
        if response.headers.get("Content-Disposition", "").startswith(DOWNLOAD):
            downloads.add(name)
    for _ in range(2 * VISITS):
        for size, visitor in enumerate(visitors):
            for name, seconds in visitor.work_a_page().items():
                times[name][size].append(seconds)

    met = compare(times, first, downloads, visitors[1].server)
    print(f"Not readable with GET: {', '.join(skipped)}")
    return met


def compare(times, first, downloads, server):
    """Print each request's times at both sizes, and say whether the targets are met."""
    medians = {name: np.median(taken, axis=1) * 1000 for name, taken in times.items()}
    ratios = {name: full / tenth for name, (tenth, full) in medians.items()}
    heading("Address", "Tenth, ms", "Full, ms", "Ratio", "First visit at full size, ms")
    for name in sorted(ratios, key=ratios.get, reverse=True):
        cells = (f"{ms:.1f}" for ms in medians[name])
        label = f"{name}, a download" if name in downloads else name
        row(
            label,
            *cells,
            f"{ratios[name]:.2f}",
            f"{first[name] * 1000:.0f}" if name in first else "",
        )
    judged = np.array([ratio for name, ratio in ratios.items() if name not in downloads])
    peak = memory.peak_mb(server.pid)
    print(
        f"\n{len(judged)} addresses: {(judged <= AIM).sum()} within {AIM}×, "
        f"{(judged > MOST_RATIO).sum()} over {MOST_RATIO}×. Largest web process: {peak:.0f} MB."
    )
    return (judged <= MOST_RATIO).all() and peak <= MOST_MB


class Writer:
    """One installation's server, and the process beside it that sends and undoes the writes."""

    def __init__(self, site):
        self.server = serve(site)
        code = f"from benchmarks.rig.scene import serve; serve({self.server.port})"
        self.scene = subprocess.Popen(
            [sys.executable, "-m", "cocoattr", "shell", "--no-imports", "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=site.env,
            cwd=site.folder,
            start_new_session=True,
        )
        site.processes.append(self.scene)

    def answer(self):
        return json.loads(self.scene.stdout.readline())

    def timed(self, name):
        print(name, file=self.scene.stdin, flush=True)
        seconds = self.answer()
        assert isinstance(seconds, float), seconds
        return seconds


def writes(both, match):
    """As `pages`, but each request meets the campaign as it was before the last one."""
    writers = [Writer(site) for site in both]
    untimed, _ = (writer.answer() for writer in writers)
    times, first, failed = {}, {}, []
    for name in filter(re.compile(match).search, WRITES):
        try:
            first[name] = [writer.timed(name) for writer in writers][1]
            taken, until = [], time.monotonic() + WRITE_SECONDS
            while len(taken) < 3 or (len(taken) < VISITS and time.monotonic() < until):
                taken.append([writer.timed(name) for writer in writers])
            times[name] = np.transpose(taken)
            sites.say(f"{name}: {np.median(taken, axis=0).round(3)} s")
        except AssertionError as error:
            failed.append(f"{name} ({error})")
            sites.say(failed[-1])
    met = compare(times, first, (), writers[1].server)
    print(f"Failed: {', '.join(failed) or 'none'}.")
    print(f"Routes that may change something and are not timed: {', '.join(untimed) or 'none'}.")
    return met and not failed and not untimed


def table(title, names, measure, both):
    heading(title, "Tenth, s", "Full, s", "Tenth, MB", "Full, MB")
    met = True
    for name in names:
        try:
            seconds, peaks = zip(*(measure(site, name) for site in both), strict=True)
        except AssertionError as error:
            row(name, f"failed: {str(error).strip().splitlines()[-1]}")
            met = False
        else:
            row(name, *(f"{s:.2f}" for s in seconds), *(f"{mb:.0f}" for mb in peaks))
            met &= max(peaks) <= MOST_MB
    return met


def command(site, name):
    if name == "import_features":
        site.call("benchmarks.rig.tasks:write_features")
    elif name == "attach_photos":
        photos = site.folder / "photos"
        photos.mkdir()
        for number in range(site.facts["photos"]):
            (photos / f"{number}.jpg").symlink_to(sites.CACHE / "photo.jpg")
    elif name == "restore":
        with sites.empty(site.cluster) as empty:
            return memory.command(empty, "restore", site.folder / "backup.zip")
    return memory.command(site, name.split()[0], *COMMANDS[name])


def commands(both, match):
    return table("Command", [name for name in COMMANDS if re.search(match, name)], command, both)


def tasks(both, match):
    names = both[0].call("benchmarks.rig.tasks:names")
    return table("Task", [name for name in names if re.search(match, name)], memory.task, both)


def main():
    parts = {part.__name__: part for part in (pages, writes, commands, tasks)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sqlite", action="store_true", help="instead of PostgreSQL")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--match", default="", metavar="REGEX", help="only names with a match")
    options, met = parser.parse_args(), True
    # The servers have sessions of their own, so they stop only if this process unwinds.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in options.only:
        with ExitStack() as stack:
            cluster = None if options.sqlite else stack.enter_context(sites.Cluster())
            both = [
                stack.enter_context(sites.installation(size, cluster, **sites.NO_LIMIT))
                for size in SIZES
            ]
            met &= parts[name](both, options.match)
    return 0 if met else "A target was missed."


if __name__ == "__main__":
    sys.exit(main())
