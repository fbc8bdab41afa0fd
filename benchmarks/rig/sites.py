"""Installations that hold a fresh copy of the generated campaign.

Generated databases are kept between runs in one folder, with a PostgreSQL cluster of their own.
They are made again when a migration or the generator changes.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests import needs, services

CACHE = Path(os.environ.get("COCOATTR_BENCHMARK_CACHE") or tempfile.gettempdir())
CACHE /= "cocoattr-benchmarks"
SCALES = {"tenth": 0.1, "full": 1}
# The tests shorten these.
DEFAULTS = {"COCOATTR_JOB_LEASE_SECONDS": "30", "COCOATTR_TICK_SECONDS": "1"}
NO_LIMIT = {"COCOATTR_WORKER_REQUESTS_PER_MINUTE": "10000000"}


def say(text):
    print(text, file=sys.stderr, flush=True)


class Cluster(services.Postgres):
    """PostgreSQL with its default settings, `fsync` included, and a folder that outlives it."""

    def __init__(self):
        self.pg_ctl, self.psql = needs.program("pg_ctl"), needs.program("psql")
        self.folder, self.durable = CACHE / "postgres", True
        self.user = "postgres" if os.geteuid() == 0 else None
        if not self.folder.exists():
            self.folder.mkdir(parents=True)
            if self.user:
                shutil.chown(self.folder, self.user)
            self._control("initdb", "-o", "--auth=trust --username=postgres --encoding=UTF8")

    def __enter__(self):
        """Start it, unless another benchmark has."""
        try:
            self._control("status")
        except subprocess.CalledProcessError:
            self.port, self.mine = services.free_port(), True
            self.start()
        else:
            lines = (self.folder / "postmaster.pid").read_text().splitlines()
            self.port, self.mine = int(lines[3]), False
        return self

    def __exit__(self, *_):
        if self.mine:
            self._control("stop", "-w", "-m", "fast")

    def url(self, database):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        command = [self.psql, "-qAt", self.url(database), "-c", statement]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def keep(self, name, fill):
        """Make the database with `fill(its name for now)`, unless an earlier run did."""
        if not self.sql(f"SELECT 1 FROM pg_database WHERE datname = '{name}'"):
            with self.copy("template1") as draft:
                fill(draft)
                self.sql("VACUUM ANALYZE", draft)
                self.sql(f"ALTER DATABASE {draft} RENAME TO {name}")

    @contextmanager
    def copy(self, template):
        name = f"copy_{uuid.uuid4().hex}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
        try:
            yield name
        finally:
            self.sql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def _version():
    sources = list(needs.ROOT.glob("[!.]*/**/migrations/0*.py"))
    sources.append(Path(__file__).with_name("generator.py"))
    return hashlib.md5(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:8]


def _generate(folder, size, **env):
    say(f"Generating the {size} campaign, once")
    shutil.rmtree(folder, ignore_errors=True)
    site = services.Installation(folder, **env)
    facts = site.call("benchmarks.rig.generator:build", SCALES[size], str(CACHE), timeout=3600)
    (folder / "facts.json").write_text(json.dumps(facts))


@contextmanager
def empty(cluster=None, template="template1", **env):
    """An installation on a new database in the cluster, or else on SQLite."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        if cluster:
            env["DATABASE_URL"] = cluster.url(stack.enter_context(cluster.copy(template)))
        site = services.Installation(folder, **DEFAULTS, **env)
        stack.callback(site.close)
        site.cluster = cluster
        yield site


@contextmanager
def installation(size, cluster=None, **env):
    """An installation with the campaign "paper", on the cluster or else on SQLite.

    Its `facts` give the campaign's size. Its marketplace is a sandbox that runs beside it.
    """
    name = f"{size}_{'postgresql' if cluster else 'sqlite'}_{_version()}"
    kept, port = CACHE / name, services.free_port()
    if cluster:
        cluster.keep(name, lambda draft: _generate(kept, size, DATABASE_URL=cluster.url(draft)))
    elif not (kept / "facts.json").exists():
        _generate(kept, size)
    with empty(cluster, name, COCOATTR_SANDBOX_ENDPOINT=f"http://127.0.0.1:{port}", **env) as site:
        shutil.copytree(kept / "home", site.folder / "home")
        site.facts = json.loads((kept / "facts.json").read_text())
        site.start("cocoattr", "sandbox", "--port", port)
        site.call("benchmarks.rig.inside:resume")
        yield site


def gunicorn(site, *options):
    """Start two gunicorn workers, and return their port once they answer."""
    port = services.free_port()
    server = site.start("gunicorn", *options, "--workers", 2, "--bind", f"127.0.0.1:{port}")

    def ready():
        assert server.poll() is None, server.log.read_text()
        return "Booting worker" in server.log.read_text()

    services.wait_for(ready, "gunicorn")
    server.port = port
    return server
