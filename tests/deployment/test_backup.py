import tracemalloc
import zipfile

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import backups
from cocoattr.recognition.models import FeatureBlock
from tests.deployment import busy
from tests.services import Installation, wait_for


def test_a_running_campaign_moves_to_postgresql_and_back(installation, production, tmp_path):
    links = installation.call("tests.deployment.busy:set_up", 120, 3)
    server = installation.serve()
    with busy.Crowd(server.url, links, pause=0.5) as crowd:
        wait_for(lambda: len(crowd.acknowledged) >= 10, "answers")
        before = dict(crowd.acknowledged)
        installation.run("backup", tmp_path / "sqlite.zip")
    installation.kill(server)

    assert production.json("restore", tmp_path / "sqlite.zip")["campaigns"] == 1
    busy.check(production.call("tests.deployment.busy:audit"), before)
    # The old links still work, and the campaign goes on from where it was.
    production.worker()
    with busy.Crowd(production.serve().url, links, pause=0.05) as crowd:
        wait_for(lambda: all(crowd.finished), "the campaign to finish", 180)
    production.run("backup", tmp_path / "postgres.zip")

    laptop = Installation(tmp_path / "laptop")
    laptop.run("restore", tmp_path / "postgres.zip")
    audited = laptop.call("tests.deployment.busy:audit")
    busy.check(audited, before | crowd.acknowledged)
    assert audited["stage"] == "done"
    refused = laptop.run("restore", tmp_path / "sqlite.zip", check=False)
    assert refused.returncode and "has campaigns" in refused.stderr


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (None, "not a cocoattr backup"),
        ("[]", "not a cocoattr backup"),
        ('{"format": 99}', "later release"),
        (
            '{"format": 1, "home": "", "tables": {}, "migrations": [["crowd", "9"]]}',
            "later release",
        ),
    ],
)
def test_a_bad_backup_is_refused_with_its_cause(tmp_path, manifest, cause):
    path = tmp_path / "backup.zip"
    path.write_text("not a zip")
    if manifest:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("manifest.json", manifest)
    with pytest.raises(CommandError, match=cause):
        call_command("restore", path)


def peak_of(work, path):
    tracemalloc.start()
    try:
        work(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("one_part", [False, True], ids=["today's parts", "the first release's"])
def test_a_table_of_large_rows_is_never_held_whole(tmp_path, monkeypatch, one_part):
    rows = [np.full(2**19, number, np.uint8).tobytes() for number in range(160)]
    features = Campaign.objects.create(name="pets").feature_sets.create(kind="imported")
    for row in rows:
        features.blocks.create(index=b"", vectors=row)
    path, half = tmp_path / "backup.zip", sum(map(len, rows)) / 2
    with monkeypatch.context() as patch:
        if one_part:
            patch.setattr(backups, "BYTES_AT_ONCE", 2**40)
        assert (peak_of(backups.backup, path) < half) != one_part
    Campaign.objects.all().delete()
    assert peak_of(backups.restore, path) < half
    stored = FeatureBlock.objects.order_by("id").values_list("vectors", flat=True)
    assert list(map(bytes, stored)) == rows


def test_a_restored_key_is_as_private_as_a_generated_one(installation, tmp_path):
    installation.run("signin")
    installation.run("backup", tmp_path / "backup.zip")
    laptop = Installation(tmp_path / "laptop")
    laptop.run("restore", tmp_path / "backup.zip")
    assert (laptop.folder / "home" / "secret-key").stat().st_mode & 0o777 == 0o600
