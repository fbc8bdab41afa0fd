import zipfile

import pytest
from django.core.management import CommandError, call_command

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
