import json

import pytest
from django.core.management import CommandError

from cocoattr.catalog.models import Campaign, Category, Image, Object, Source
from tests import needs
from tests.catalog.files import annotation, paint, photo_entry, run, write

pytestmark = pytest.mark.django_db


def test_the_papers_categories_give_288_and_293_objects_once():
    folder = needs.shared("data/coco")
    for split, expected in (("train2017", 288), ("val2017", 293), ("val2017", 0)):
        file = folder / f"annotations/instances_{split}.json"
        result = run("import_coco", file, "--images", folder, "--categories", "paper")
        assert result["objects"] == expected
        total = len(json.loads(file.read_text())["annotations"])
        assert result["objects"] + sum(result["skipped"].values()) == total
    assert Object.objects.askable(Campaign.objects.get()).count() == 581
    assert sorted(Source.objects.values_list("split", flat=True)) == ["train2017", "val2017"]
    assert not Image.objects.exclude(licence__contains="http").exists()


@pytest.mark.parametrize("tool", ["cvat", "datumaro", "label-studio", "panopticapi", "roboflow"])
def test_other_tools_files_import_in_full(tool):
    file = needs.shared(f"data/coco-dialects/{tool}.json")
    expected = sum(not entry["iscrowd"] for entry in json.loads(file.read_text())["annotations"])
    assert run("import_coco", file, "--min-size", 0)["objects"] == expected
    assert run("import_coco", file, "--min-size", 0)["objects"] == 0


def test_skipped_annotations_are_counted_by_reason(tmp_path):
    entries = [
        annotation(1, area=1025),
        annotation(2, area=1024),
        annotation(3, iscrowd=True),
        annotation(4, category_id=2),
        annotation(5, bbox=[]),
        annotation(6, bbox=[500, 0, 50, 50]),
        annotation(7, bbox=[0, 0, 32, 32]),
    ]
    categories = [{"id": 1, "name": "cat"}, {"id": 2, "name": "sofa"}]
    file = write(tmp_path, annotations=entries, categories=categories)
    result = run("import_coco", file, "--categories", " Cat")
    assert result["objects"] == 1
    assert result["skipped"] == {"small": 2, "crowd": 1, "other_category": 1, "no_box": 2}
    assert run("import_coco", file)["objects"] == 1
    assert Source.objects.count() == Image.objects.count() == 1


def test_a_bom_loose_numbers_and_a_missing_box_are_understood(tmp_path):
    entries = [
        annotation("7", image_id="1", category_id=1.0, bbox=["50", 40, 100, 80], iscrowd="0"),
        annotation(8.0, iscrowd=0.0, bbox=None, segmentation=[[10, 20, 90, 20, 90, 70]]),
        annotation(9, bbox=[], segmentation={"size": [160, 200], "counts": [0, 8000, 24000]}),
    ]
    file = write(tmp_path, annotations=entries)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes())
    run("import_coco", file)
    assert list(Object.objects.order_by("id").values_list("annotation_id", "x", "width")) == [
        ("7", 50, 100),
        ("8", 10, 80),
        ("9", 0, 50),
    ]


def test_the_same_photo_category_and_box_are_one_object_whatever_the_ids(tmp_path):
    run("import_coco", write(tmp_path))
    again = [
        annotation(70, image_id=9, category_id=4, bbox=[50.004, 40, 100, 80]),
        annotation(1, image_id=9, category_id=4, bbox=[0, 0, 60, 60]),
    ]
    parts = {"images": [photo_entry(9)], "categories": [{"id": 4, "name": "Cat"}]}
    result = run("import_coco", write(tmp_path, annotations=again, **parts))
    assert (result["objects"], result["skipped"]) == (1, {"already_imported": 1})
    assert Image.objects.count() == Category.objects.count() == 1
    assert [s.name for s in Source.objects.order_by("id")][1] == "instances.json (2)"


def test_photos_are_told_apart_by_their_bytes_not_their_names(tmp_path):
    for folder, name, colour, expected in [
        ("train", "a.png", "red", 1),
        ("valid", "a.png", "blue", 1),
        ("copy", "renamed.png", "red", 0),
    ]:
        file = write(tmp_path / folder, images=[photo_entry(1, name)], info={"of": folder})
        paint(tmp_path / folder / name, colour)
        assert run("import_coco", file, "--images", file.parent)["objects"] == expected
    assert [image.source.split for image in Image.objects.order_by("id")] == ["train", "valid"]


def test_one_file_used_for_two_folders_of_photos_gives_two_objects(tmp_path):
    for colour, expected in (("red", 1), ("blue", 1), ("red", 0), ("blue", 0)):
        paint(tmp_path / colour / "a.png", colour)
        assert (
            run("import_coco", write(tmp_path), "--images", tmp_path / colour)["objects"]
            == expected
        )


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"annotations": [annotation(), annotation()]}, r"annotations\[1\]: id '1' is used twice"),
        ({"annotations": [annotation(image_id=5)]}, r"annotations\[0\]: image_id 5 is not among"),
        ({"annotations": [annotation(category_id=5)]}, "category_id 5 is not among"),
        ({"annotations": [annotation(bbox=[1, 2, 3])]}, "bbox must be four numbers"),
        ({"annotations": [annotation(bbox=["nan", 2, 3, 4])]}, "bbox must be four numbers"),
        ({"annotations": [annotation(bbox=[1, "x", 3, 4])]}, r"annotations\[0\].bbox\[1\]: Exp"),
        ({"annotations": [annotation(area=float("nan"))]}, r"line \d+: JSON is malformed"),
        ({"annotations": [{"id": 1, "image_id": 1, "caption": "A cat"}]}, "category_id"),
        ({"annotations": [annotation(x=json.loads("[" * 200 + "]" * 200))]}, "100 levels deep"),
        ({"images": [photo_entry(), photo_entry()]}, r"images\[1\]: id '1' is used twice"),
        ({"images": [photo_entry(1, "a\0.png")]}, "NUL"),
        ({"categories": None}, "categories: Expected `array`"),
    ],
)
def test_a_bad_file_changes_nothing_and_its_fault_is_named(tmp_path, parts, message):
    with pytest.raises(CommandError, match=f"instances.json.*{message}"):
        run("import_coco", write(tmp_path, **parts))
    assert not Campaign.objects.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b'{"images": [', "truncated"),
        (b"[]", "top level"),
        (b"{}", "not a COCO instance file"),
        pytest.param(b'{"a":' + b"[" * 100_000, "levels deep", id="nested"),
    ],
)
def test_a_file_that_is_not_coco_is_refused(tmp_path, content, message):
    (tmp_path / "x.json").write_bytes(content)
    with pytest.raises(CommandError, match=message):
        run("import_coco", tmp_path / "x.json")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "x.json").open("wb") as file:
        file.truncate(2**31)
    with pytest.raises(CommandError, match="2,048 MB, and the limit is 1,024 MB"):
        run("import_coco", tmp_path / "x.json")


def test_a_misspelt_category_or_folder_is_an_error(tmp_path):
    with pytest.raises(CommandError, match=r"no category 'cta'\. It has: cat"):
        run("import_coco", write(tmp_path), "--categories", "cta")
    with pytest.raises(CommandError, match="does not exist"):
        run("import_coco", write(tmp_path), "--images", tmp_path / "nowhere")


def test_a_supercategory_set_by_the_researcher_survives_later_imports(tmp_path):
    run("import_coco", write(tmp_path, categories=[{"id": 1, "name": "cat"}]))
    assert run("set_supercategory", "pet", "CAT") == {"changed": 1}
    run("import_coco", write(tmp_path))
    assert Category.objects.get().supercategory == "pet"


def test_supercategories_that_differ_in_case_are_one(tmp_path):
    run("import_coco", write(tmp_path))
    dogs = [{"id": 1, "name": "dog", "supercategory": "ANIMAL"}]
    run("import_coco", write(tmp_path, categories=dogs))
    assert list(Category.objects.values_list("supercategory", flat=True)) == ["animal", "animal"]
