import pytest
from django.core.management import CommandError

from cocoattr.catalog import photo_files
from cocoattr.catalog.models import Campaign, Image, Object
from tests.catalog.files import annotation, paint, photo_entry, run, write

pytestmark = pytest.mark.django_db


def shown():
    askable = Object.objects.askable(Campaign.objects.get())
    return list(askable.order_by("id").values_list("image__file_name", flat=True))


def test_bad_photos_are_reported_and_never_shown(tmp_path, monkeypatch):
    folder = tmp_path / "photos"
    secret = paint(tmp_path / "secret.png")
    paint(folder / "a.png")
    paint(folder / "half.png", size=(100, 80))
    paint(folder / "wide.png", size=(400, 100))
    paint(folder / "huge.png", size=(400, 320))
    cut = paint(folder / "cut.jpg")
    cut.write_bytes(cut.read_bytes()[:-200])
    (folder / "text.png").write_text("<html>")
    (folder / "link.png").symlink_to(secret)
    monkeypatch.setattr(photo_files, "MAX_PIXELS", 100_000)
    problems = {
        "absent.png": "missing",
        "cut.jpg": "corrupt",
        "text.png": "corrupt",
        "wide.png": "wrong_size",
        "huge.png": "too_large",
        "../secret.png": "outside_folder",
        "..\\secret.png": "outside_folder",
        "link.png": "outside_folder",
        str(secret): "missing",
    }
    names = ["images\\a.png", "half.png", *problems]
    file = write(
        tmp_path,
        images=[photo_entry(i, name) for i, name in enumerate(names)],
        annotations=[annotation(i, image_id=i) for i in range(len(names))],
    )
    result = run("import_coco", file, "--images", folder)
    assert {bad["file"]: bad["problem"] for bad in result["photo_problems"]} == problems
    assert shown() == names[:2]


@pytest.mark.parametrize("by_importing_again", [False, True])
def test_objects_wait_for_their_photos(tmp_path, by_importing_again):
    file = write(tmp_path, images=[photo_entry(width=None, height=None)])
    assert run("import_coco", file)["photos"] == {"waiting": 1}
    assert shown() == []
    paint(tmp_path / "a.png")
    if by_importing_again:
        assert run("import_coco", file, "--images", tmp_path)["objects"] == 0
    else:
        assert run("attach_photos", tmp_path)["attached"] == 1
    assert shown() == ["a.png"]
    assert Image.objects.get().width == 200


def test_a_moved_photo_is_found_again_but_never_swapped_for_another(tmp_path):
    run("import_coco", write(tmp_path), "--images", paint(tmp_path / "old/a.png").parent)
    (tmp_path / "old").rename(tmp_path / "new")
    other = run("attach_photos", paint(tmp_path / "other/a.png", "red").parent)
    assert (other["attached"], other["photo_problems"][0]["problem"]) == (0, "changed")
    assert run("attach_photos", tmp_path / "new")["attached"] == 1
    assert shown() == ["a.png"]


def test_another_photo_in_a_lost_ones_place_is_not_counted_as_attached(tmp_path):
    run("import_coco", write(tmp_path), "--images", paint(tmp_path / "a.png").parent)
    (tmp_path / "a.png").unlink()
    assert run("attach_photos", tmp_path)["photos"] == {"missing": 1}
    other = run("attach_photos", paint(tmp_path / "a.png", "red").parent)
    assert (other["attached"], other["photo_problems"][0]["problem"]) == (0, "changed")


def test_a_wrong_folder_loses_no_photo_and_a_withdrawn_one_stays_withdrawn(tmp_path):
    file, folder = write(tmp_path), paint(tmp_path / "photos/a.png").parent
    run("import_coco", file, "--images", folder)
    assert run("import_coco", file, "--images", tmp_path)["photos"] == {"ok": 1}
    Image.objects.update(status="withdrawn")
    assert run("import_coco", file, "--images", folder)["photos"] == {"withdrawn": 1}
    assert run("attach_photos", folder)["photos"] == {"withdrawn": 1}


def test_a_name_used_by_two_files_is_attached_only_to_the_one_meant(tmp_path):
    run("import_coco", write(tmp_path, "one.json"))
    run("import_coco", write(tmp_path, "two.json", annotations=[annotation(bbox=[0, 0, 50, 50])]))
    paint(tmp_path / "a.png")
    with pytest.raises(CommandError, match="Say which source"):
        run("attach_photos", tmp_path)
    run("attach_photos", tmp_path, "--source", "two.json")
    assert Image.objects.get(status="ok").source.name == "two.json"
