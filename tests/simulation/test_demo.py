import io
import json

import numpy as np
import pytest
from django.core.management import call_command

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import counting, handout, submissions
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces import team
from cocoattr.simulation import scenes
from tests.cast import ticks


@pytest.fixture
def demo(transactional_db, settings):
    settings.PUBLIC_URL = settings.PUBLIC_URL  # The command changes it; this puts it back.

    def run(*options):
        output = io.StringIO()
        call_command("demo", "--no-serve", "--objects=300", "--json", *options, stdout=output)
        return json.loads(output.getvalue()), Campaign.objects.get()

    return run


def test_the_demo_runs_all_stages_and_leaves_a_hit_of_each_kind(demo):
    printed, campaign = demo("--port=8123")
    assert (campaign.stage, campaign.simulated) == ("done", True)
    assert printed["precision"] > 0.95 and printed["recall"] > 0.7
    assert printed["sign_in"].startswith("http://127.0.0.1:8123/")
    assert campaign.candidates.exclude(attribute=None).count() > 20

    settle(campaign)
    sitting, seen = team.arrive(printed["worker_link"].split("/")[-2]), []
    while (page := handout.current(sitting.pk)[1]) and page.kind != "comparison":
        form = {"alike": ["on"], **ticks(page.slots["expected"] == 1)}
        seen.append(submissions.submit(sitting.pk, page.pk, form).kind)
    assert [*seen, page.kind] == ["discovery", "quiz", "grid", "economic", "comparison"]
    assert counting.rebuild(campaign, repair=False) == 0


def test_the_demo_runs_through_the_mturk_sandbox(demo):
    _, campaign = demo("--marketplace=mturk")
    assert campaign.stage == "done"
    assert set(campaign.payments.values_list("state", flat=True)) == {"paid"}
    assert not campaign.ledger.filter(real_money=True).exists()


def test_the_scenes_attributes_all_occur_and_hang_together(tmp_path):
    truth = dict(zip(scenes.ATTRIBUTES, scenes.draw(tmp_path, 200).truth.T, strict=True))
    assert all(column.any() for column in truth.values())
    assert not (truth["sleeping"] & truth["standing"]).any()
    assert np.corrcoef(truth["muddy"], truth["in the rain"])[0, 1] > 0.2
