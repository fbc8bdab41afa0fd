"""Peak memory of processes, as Linux keeps it."""

import os
import re
import time
from pathlib import Path


def peak_mb(pid):
    """The highest resident size that a running process, or any one of its children, has reached."""
    process = Path(f"/proc/{pid}")
    own = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) / 1024
    children = [
        child for path in process.glob("task/*/children") for child in path.read_text().split()
    ]
    return max([own, *map(peak_mb, children)])


def command(site, *arguments):
    """Run a `cocoattr` command, and return its seconds and its peak in MB."""
    started, report = time.perf_counter(), site.folder / "peak"
    # A child's own count starts from its parent's, so a small process stands between them.
    process = site.start("python", "-S", __file__, report, "cocoattr", *arguments)
    assert process.wait() == 0, process.log.read_text()[-2000:]
    return time.perf_counter() - started, float(report.read_text())


def task(site, name):
    """The same for one of `tasks.names()`. Its seconds leave out the start of the process."""
    code = f"from benchmarks.rig import tasks; tasks.run({name!r})"
    _, peak = command(site, "shell", "--no-imports", "-c", code)
    return float((site.folder / "seconds").read_text()), peak


if __name__ == "__main__":
    import sys

    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    Path(sys.argv[1]).write_text(str(usage.ru_maxrss / 1024))
    sys.exit(os.waitstatus_to_exitcode(status))
