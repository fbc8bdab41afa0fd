import shutil
import subprocess
from pathlib import Path

import httpx
import yaml

from tests import needs
from tests.deployment import busy
from tests.services import answers, free_port, wait_for

COMPOSE = yaml.safe_load((needs.ROOT / "docker-compose.yml").read_text())


def get(address, **options):
    return httpx.get(address, trust_env=False, **options)


def test_the_default_is_loopback_only_with_a_private_home(installation):
    port = free_port()
    server = installation.start("cocoattr", "serve", "--port", port)
    wait_for(lambda: answers(f"http://127.0.0.1:{port}/healthz"), "serve")
    assert not answers(f"http://127.0.0.2:{port}/healthz")
    assert (
        get(f"http://127.0.0.1:{port}/healthz", headers={"Host": "other.test"}).is_success is False
    )
    assert f"http://127.0.0.1:{port}/" in server.log.read_text()
    assert Path(installation.env["COCOATTR_HOME"]).stat().st_mode & 0o077 == 0
    busy_port = installation.run("serve", "--port", port, check=False)
    assert busy_port.returncode and "Try --port" in busy_port.stderr


def test_a_host_option_serves_the_network_and_builds_links_for_it(installation):
    links = installation.call("tests.deployment.busy:set_up", 30, 1)
    server = installation.serve(host="127.0.0.2")
    sign_in = wait_for(lambda: server.log.read_text().partition("sign in: ")[2].split(), "a link")[
        0
    ]
    assert sign_in.startswith(server.url)
    assert get(sign_in).status_code in (200, 302)
    with busy.Crowd(server.url, links) as crowd:
        wait_for(lambda: crowd.acknowledged, "an answer")
    assert crowd.problems == []


def test_the_production_settings_pass_the_deployment_check(installation):
    installation.env["COCOATTR_PUBLIC_URL"] = "https://labels.example.org"
    installation.run("check", "--deploy", "--fail-level", "WARNING")


def test_the_models_have_their_migrations(installation):
    installation.run("migrate", "--verbosity", "0")
    installation.run("makemigrations", "--check", "--dry-run")


def test_compose_accepts_the_file(tmp_path):
    shutil.copy(needs.ROOT / "docker-compose.yml", tmp_path)
    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=secret")
    command = [needs.program("docker-compose"), "config", "--quiet"]
    subprocess.run(command, cwd=tmp_path, check=True)
    services = COMPOSE["services"]
    assert set(services) == {"web", "worker", "beat", "postgres", "redis"}
    assert all(
        service["healthcheck"]["test"] and service["volumes"] for service in services.values()
    )


def test_the_compose_commands_run_and_pass_their_health_checks(production):
    port = free_port()
    production.env["COCOATTR_PUBLIC_URL"] = "https://labels.example.org"

    def here(command):
        return command.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)).replace("$$", "$")

    def healthy(name):
        check = here(COMPOSE["services"][name]["healthcheck"]["test"])
        options = {"env": production.env, "cwd": production.folder, "capture_output": True}
        return subprocess.run(check, shell=True, check=False, **options).returncode == 0

    assert not healthy("beat")
    for name in ("web", "worker", "beat"):
        production.start(*here(COMPOSE["services"][name]["command"]).split())
    for name in ("web", "worker", "beat"):
        wait_for(lambda name=name: healthy(name), f"{name} to be healthy")
    # As a proxy that ends HTTPS would forward it.
    proxied = {"Host": "labels.example.org", "X-Forwarded-Proto": "https"}
    login = f"http://127.0.0.1:{port}/admin/login/"
    assert get(login, headers=proxied).status_code == 200
    assert get(login).headers["Location"].startswith("https://")
