"""Label Studio and Turkle: installed, filled, served, and worked in as their own pages do."""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.rig import sites
from benchmarks.rig.load import TICKED, Browser
from tests import services

SCRIPTS = Path(__file__).parent / "peer_sites"
WORKERS, WAITING, FINISHED = 8, 10_000, 30_000


class Peer:
    """Its first project or batch has the waiting tasks, and its second the finished ones."""

    name: str
    key: str
    requirement: str
    application: str
    env: dict[str, str]
    answered_sql: str
    export_path: str

    def __init__(self, environments):
        self.environment = Path(environments) / self.key.replace("_", "-")
        self.python = self.environment / "bin" / "python"

    def install(self):
        if not (self.environment / "bin" / "gunicorn").exists():
            sites.say(f"Installing {self.requirement} into {self.environment}")
            subprocess.run([sys.executable, "-m", "venv", self.environment], check=True)
            pip = [self.python, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
            subprocess.run([*pip, self.requirement, "gunicorn", "psycopg2-binary"], check=True)

    def site(self, folder, cluster, database):
        packages = next(self.environment.glob("lib/python*/site-packages"))
        return services.Installation(
            folder,
            PATH=f"{self.environment / 'bin'}:/usr/bin:/bin",
            HOME=str(folder),
            # Label Studio imports its own apps by their bare names.
            PYTHONPATH=f"{SCRIPTS}:{packages / 'label_studio'}",
            POSTGRE_NAME=database,
            POSTGRE_USER="postgres",
            POSTGRE_HOST="127.0.0.1",
            POSTGRE_PORT=str(cluster.port),
            **self.env,
        )

    @contextmanager
    def serving(self, cluster, *options):
        """Two gunicorn workers on a fresh copy of its database."""
        self.install()
        with tempfile.TemporaryDirectory() as folder:

            def fill(database):
                sites.say(f"Filling {self.name}, once")
                script = [SCRIPTS / f"{self.key}_fill.py", WORKERS, WAITING, FINISHED]
                filling = self.site(folder, cluster, database).start(self.python, *script)
                assert filling.wait() == 0, filling.log.read_text()

            cluster.keep(self.key, fill)
            with cluster.copy(self.key) as database:
                site = self.site(folder, cluster, database)
                try:
                    server = sites.gunicorn(site, self.application, "--timeout", 900, *options)
                    server.answered = lambda: int(cluster.sql(self.answered_sql, database))
                    yield server
                finally:
                    site.close()


class LabelStudio(Peer):
    name, key, requirement = "Label Studio", "label_studio", "label-studio==1.23.*"
    application = "label_studio_site"
    env = {
        "DJANGO_SETTINGS_MODULE": "core.settings.label_studio",
        "DJANGO_DB": "default",
        "SECRET_KEY": "benchmark",
        "LOG_LEVEL": "ERROR",
        # Everything that would call another host. Flags come from the file in its package.
        "COLLECT_ANALYTICS": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "LATEST_VERSION_CHECK": "false",
        "FEATURE_FLAGS_OFFLINE": "true",
        "FEATURE_FLAGS_FROM_FILE": "true",
    }
    answered_sql = "SELECT count(*) FROM task_completion WHERE project_id = 1"
    # JSON is what it stores, so this skips its converter.
    export_path = "/api/projects/2/export?exportType=JSON&download_resources=false"

    def browser(self, port, number):
        return Browser(port, Authorization=f"Token worker{number}")

    def worker(self, port, number):
        browser = self.browser(port, number)
        ticks = {"choices": list(map(str, TICKED))}
        result = [{"from_name": "yes", "to_name": "tiles", "type": "choices", "value": ticks}]
        body = json.dumps({"result": result, "lead_time": 1}).encode()

        def cycle():
            task = json.loads(browser.get("/api/projects/1/next/").content)
            path = f"/api/tasks/{task['id']}/annotations/"
            browser.send("POST", path, body, {"Content-Type": "application/json"})

        return cycle


class Turkle(Peer):
    name, key, requirement = "Turkle", "turkle", "turkle==3.1.*"
    application = "django.core.wsgi:get_wsgi_application()"
    env = {"DJANGO_SETTINGS_MODULE": "turkle_site"}
    answered_sql = "SELECT count(*) FROM turkle_task WHERE batch_id = 1 AND completed"
    export_path = "/api/batches/2/results/"
    CSRF = "a" * 32

    def browser(self, port, number):
        return Browser(port, Cookie=f"sessionid=signedin{number}; csrftoken={self.CSRF}")

    def worker(self, port, number):
        """It fetches only the frame with the task, and is spared the page around it."""
        browser = self.browser(port, number)
        form = {"csrfmiddlewaretoken": self.CSRF} | {f"a{i}": 1 for i in TICKED}

        def cycle():
            path = browser.get("/batch/1/accept_next_task/").headers["Location"]
            browser.get(re.sub("assignment/", "assignment/iframe/", path))
            browser.post(path, form)

        return cycle
