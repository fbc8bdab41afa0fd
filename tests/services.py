"""Real parts for tests: PostgreSQL and Redis on loopback, and the product as separate processes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import httpx

from tests import needs


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=90, pause=0.1):
    until = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < until, f"Gave up waiting for {what}"
        time.sleep(pause)
    return result


def answers(url):
    try:
        return httpx.get(url, trust_env=False, timeout=30).status_code == 200
    except httpx.TransportError:
        return False


class Postgres:
    """A cluster of the test's own, which it may stop and start."""

    def __init__(self, durable=False):
        self.pg_ctl, self.psql = needs.program("pg_ctl"), needs.program("psql")
        self.port, self.durable = free_port(), durable
        self.folder = Path(tempfile.mkdtemp(prefix="cocoattr-postgres-"))
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._control("initdb", "-o", "--auth=trust --username=postgres --no-sync --encoding=UTF8")
        self.start()

    def _control(self, *arguments):
        command = [self.pg_ctl, "-D", self.folder, *arguments]
        subprocess.run(command, check=True, user=self.user, cwd="/", stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} {'' if self.durable else '-F'}"
        self._control("start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self):
        """As in a crash: no checkpoint, and open connections are cut."""
        self._control("stop", "-w", "-m", "immediate")

    def new_database(self):
        name, server = f"db{uuid.uuid4().hex}", f"postgres://postgres@127.0.0.1:{self.port}"
        subprocess.run([self.psql, "-q", server, "-c", f"CREATE DATABASE {name}"], check=True)
        return f"{server}/{name}"

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self):
        self.program, self.port = needs.program("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self._listening, "Redis")

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()


class Installation:
    """The product with a home of its own, run as a user would run it."""

    def __init__(self, folder, **env):
        self.folder, self.processes = Path(folder), []
        self.folder.mkdir(parents=True, exist_ok=True)
        self.env = {
            **os.environ,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(needs.ROOT),
            "DJANGO_SETTINGS_MODULE": "cocoattr.settings",
            "COCOATTR_HOME": str(self.folder / "home"),
            "DATABASE_URL": "",
            "REDIS_URL": "",
            "COCOATTR_JOB_LEASE_SECONDS": "5",
            "COCOATTR_TICK_SECONDS": "0.3",
            "C_FORCE_ROOT": "true",
            **env,
        }
        self.env.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)

    def run(self, *arguments, check=True, timeout=600):
        """Run a `cocoattr` command to its end."""
        command = [sys.executable, "-m", "cocoattr", *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=timeout
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def call(self, function, *arguments, timeout=600):
        """Run "package.module:function" inside the installation. Arguments and result are JSON."""
        module, name = function.split(":")
        code = (
            f"import json; from {module} import {name}; "
            f"print(json.dumps({name}(*json.loads({json.dumps(arguments)!r})), default=str))"
        )
        output = self.run("shell", "--no-imports", "-c", code, timeout=timeout).stdout
        return json.loads(output.splitlines()[-1])

    def start(self, *command):
        """Start a program in a process group of its own. Its output goes to `process.log`."""
        log = self.folder / f"{len(self.processes)}-{Path(command[0]).name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                env=self.env,
                cwd=self.folder,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        process.log = log
        self.processes.append(process)
        return process

    def serve(self, *options, host="127.0.0.1", port=None):
        port = port or free_port()
        process = self.start("cocoattr", "serve", "--host", host, "--port", port, *options)
        process.url = f"http://{host}:{port}"
        wait_for(lambda: process.poll() is not None or answers(f"{process.url}/healthz"), "serve")
        assert process.poll() is None, process.log.read_text()
        return process

    def worker(self, *options):
        return self.start("celery", "-A", "cocoattr", "worker", *options)

    def beat(self):
        return self.start("celery", "-A", "cocoattr", "beat")

    def kill(self, process):
        """SIGKILL the process and all its children."""
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for process in self.processes:
            self.kill(process)
