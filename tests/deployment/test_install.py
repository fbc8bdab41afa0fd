"""The product, installed as users install it, away from this checkout."""

import json
import subprocess
import sys

import httpx
import pytest

from tests import needs
from tests.services import Installation, answers, free_port, wait_for


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_a_clean_install(tmp_path, source):
    needs.module("uv")
    needs.program("git")
    uv, environment = [sys.executable, "-m", "uv"], tmp_path / "environment"
    target = f"git+{needs.ROOT.as_uri()}"
    if source == "wheel":
        run(*uv, "build", "--wheel", "--out-dir", tmp_path, needs.ROOT)
        (target,) = tmp_path.glob("*.whl")
    run(*uv, "venv", "--python", sys.executable, environment)
    pins = needs.ROOT / "requirements.txt"
    run(*uv, "pip", "install", "--python", environment, "--constraint", pins, target)

    site, port = Installation(tmp_path / "elsewhere", PYTHONPATH=""), free_port()
    try:
        program = environment / "bin" / "cocoattr"
        demo = site.start(program, "demo", "--objects", 200, "--port", port, "--json")
        health = f"http://127.0.0.1:{port}/healthz"
        wait_for(lambda: "{" in demo.log.read_text() or demo.poll() is not None, "the demo", 400)
        assert answers(health), demo.log.read_text()
        printed = json.loads(demo.log.read_text().splitlines()[-1])
        page = httpx.get(printed["worker_link"], follow_redirects=True, trust_env=False)
        assert "/static/crowd/page.js" in page.text
        for asset in ("static/crowd/page.js", "static/unfold/css/styles.css", "admin/login/"):
            assert answers(f"http://127.0.0.1:{port}/{asset}")
    finally:
        site.close()
