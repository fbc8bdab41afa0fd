import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import redis as redis_client

from tests import needs
from tests.deployment import busy
from tests.services import Installation, Postgres, free_port, wait_for


@contextmanager
def tiny_disk(folder):
    """A folder that is a 256 KB file system of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", folder]
    if os.geteuid() or subprocess.run(mount, check=False).returncode:
        needs.lacking("needs root, to mount a small disk")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with Path(folder, "filler").open("wb", buffering=0) as file:
        try:
            while file.write(bytes(4096)):
                pass
        except OSError:
            return


def more_work(crowd, pages=12):
    goal = len(crowd.acknowledged) + pages
    wait_for(lambda: len(crowd.acknowledged) >= goal, "more answers", 180)


def test_a_production_campaign_loses_nothing_and_finishes_through_every_fault(tmp_path, redis):
    database, port = Postgres(), free_port()
    site = Installation(tmp_path, DATABASE_URL=database.new_database(), REDIS_URL=redis.url)
    crops = tmp_path / "home" / "crops"
    gunicorn = ["gunicorn", "--config", "python:cocoattr.gunicorn", "--bind", f"127.0.0.1:{port}"]
    try:
        links = site.call("tests.deployment.busy:set_up", 240, 5)
        web, worker, beat = site.start(*gunicorn), site.worker(), site.beat()
        with tiny_disk(crops), busy.Crowd(f"http://127.0.0.1:{port}", links) as crowd:
            more_work(crowd, 5)
            site.kill(worker)
            worker = site.worker()
            fill(crops)
            more_work(crowd)
            site.kill(web)
            web = site.start(*gunicorn)
            more_work(crowd)
            site.kill(beat)
            site.beat(), site.beat()
            redis_client.from_url(redis.url).flushall()
            more_work(crowd)
            redis.stop()
            redis.start()
            more_work(crowd)
            database.stop()
            database.start()
            more_work(crowd)
            site.kill(worker)
            site.worker()
            wait_for(lambda: all(crowd.finished), "the campaign to finish", 300)
        audited = site.call("tests.deployment.busy:audit")
    finally:
        site.close()
        database.remove()
    busy.check(audited, crowd.acknowledged)
    assert (audited["stage"], crowd.problems) == ("done", [])
    # Exactly the seed and three questions for each other object, three times: nothing twice.
    assert audited["votes"] == (30 * 8 + 210 * 3) * 3


def test_the_embedded_server_loses_nothing_when_killed(installation):
    links, port = installation.call("tests.deployment.busy:set_up", 90, 4), free_port()
    server = installation.serve(port=port)
    with busy.Crowd(server.url, links) as crowd:
        for _ in range(2):
            more_work(crowd, 8)
            installation.kill(server)
            server = installation.serve(port=port)
        wait_for(lambda: all(crowd.finished), "the campaign to finish", 180)
    audited = installation.call("tests.deployment.busy:audit")
    busy.check(audited, crowd.acknowledged)
    assert (audited["votes"], crowd.problems) == ((30 * 8 + 60 * 3) * 3, [])
