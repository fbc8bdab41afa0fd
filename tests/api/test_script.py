import os
import re
import subprocess
import sys

from pycocotools.coco import COCO

from cocoattr.catalog.models import Campaign
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces import team
from cocoattr.pipeline import accounts
from cocoattr.simulation import team_crowd
from tests import cast, needs
from tests.services import wait_for


def test_the_script_in_the_docs_runs_a_campaign(site, transactional_db, tmp_path):
    instances = cast.write_coco(tmp_path / "photos", objects=45)
    words, out, log = (tmp_path / name for name in ("words.txt", "out.json", "log"))
    words.write_text("wet\nshiny\nasleep\n")
    env = {**os.environ, "NO_PROXY": "*"}
    env["COCOATTR_TOKEN"] = accounts.new_token(accounts.first_researcher())
    command = [sys.executable, needs.ROOT / "docs" / "run_campaign.py", site, "pets"]
    with log.open("w") as output:
        script = subprocess.Popen(
            [*command, instances, instances.parent, words, out],
            env=env,
            stdout=output,
            stderr=output,
        )

    def tick_and_work():
        for campaign in Campaign.objects.all():
            settle(campaign)
        tokens = re.findall(r"/join/team/(\S+)/", log.read_text())
        team_crowd.work(
            [team.arrive(token) for token in tokens if len(tokens) == 3],
            lambda _, page: (cast.ticks(cast.truth(page.slots)), 1),
        )
        return script.poll() is not None

    try:
        wait_for(tick_and_work, "the script", seconds=240)
    finally:
        script.kill()
    assert script.returncode == 0, log.read_text()
    labelled = [each["attributes"] for each in COCO(out).anns.values()]
    assert len(labelled) == 45 and sum(any(each.values()) for each in labelled) >= 30
    assert "recall" in log.read_text()
