import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from cocoattr.base.errors import UserError
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle, transfers
from tests.catalog.files import paint, write


@pytest.fixture
def campaign(db, settings, tmp_path):
    files = {**settings.STORAGES["default"], "OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = {**settings.STORAGES, "default": files}
    return lifecycle.create("My pets", None)


def finish(job):
    settle(job.campaign)
    job.refresh_from_db()
    return job


def upload(campaign, kind, name, content, **options):
    file = SimpleUploadedFile(name, content)
    return finish(transfers.start_import(campaign, kind, file, **options))


def test_files_go_in_and_out_in_the_background(campaign, tmp_path):
    coco = write(tmp_path).read_bytes()
    assert upload(campaign, "coco", "val.json", coco, images="").result["objects"] == 1
    folder = paint(tmp_path / "photos/a.png").parent
    assert finish(transfers.start_attach(campaign, str(folder))).result["attached"] == 1
    assert upload(campaign, "vocabulary", "words.txt", b"calm").result["added"] == 1
    assert upload(campaign, "corpus", "book.txt", b"A wet cat").result["top"] == {"wet": 1}
    assert upload(campaign, "labels", "seed.csv", b"id,category,wet\n1,cat,1").result["joined"] == 1
    job = transfers.start_export(campaign, "csv")
    with pytest.raises(UserError, match="no finished export"):
        transfers.open_export(job)
    file, name = transfers.open_export(finish(job))
    with file:
        assert file.read() == b"id,category,supercategory,calm,wet\n1,cat,animal,,1\n"
    card, card_name = transfers.open_export(job, card=True)
    with card:
        assert b"| val.json | val |" in card.read()
    assert (name, card_name) == ("my-pets-csv.csv", "my-pets-csv.csv.card.md")


def test_a_bad_upload_fails_under_its_own_name_and_a_pickle_is_never_opened(campaign):
    job = upload(campaign, "labels", "seed.pkl", b"\x80\x03}.")
    assert (job.state, job.error[:27]) == ("failed", "seed.pkl is not UTF-8 text.")


def test_uploads_and_old_exports_are_cleared_away(campaign, tmp_path, monkeypatch):
    monkeypatch.setattr(transfers, "EXPORTS_KEPT", 1)
    upload(campaign, "vocabulary", "words.txt", b"calm")
    oldest, *_ = [finish(transfers.start_export(campaign, "csv")) for _ in range(3)]
    with pytest.raises(UserError, match="no longer kept"):
        transfers.open_export(oldest)
    assert sum(path.is_file() for path in (tmp_path / "files").rglob("*")) == 4
