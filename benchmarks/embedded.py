"""Twenty workers with no pauses on `cocoattr serve` and SQLite, while the campaign plans.

python -m benchmarks.embedded [tenth|full]
"""

import sys
from urllib.parse import urlsplit

from benchmarks.rig import load, memory, sites

WORKERS, SECONDS = 20, 30


def main(size="full"):
    with sites.installation(size, **sites.NO_LIMIT) as site:
        addresses = site.call("benchmarks.rig.inside:hire", WORKERS)
        site.call("benchmarks.rig.inside:leave_out_images")
        site.call("benchmarks.rig.inside:make_a_round_overdue")
        server = site.serve()
        workers = [load.our_worker(urlsplit(server.url).port, address) for address in addresses]
        result = load.run(workers, SECONDS, site.facts["waiting"] * 0.8)
        assert site.call("benchmarks.rig.inside:counted_pages") == result.cycles
        locked = server.log.read_text().count("database is locked")
        size_gb = (site.folder / "home" / "cocoattr.sqlite3").stat().st_size / 1e9
        print(f"{result}; {locked} lock errors")
        print(f"Peak memory {memory.peak_mb(server.pid):.0f} MB; database {size_gb:.2f} GB")
    return "There were lock errors." if locked else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
