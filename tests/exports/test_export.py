import csv
import io
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from pycocotools.coco import COCO

from cocoattr.base.label_tables import read_label_table
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import gold, workers
from cocoattr.dataset import AttributeDataset
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import exports, lifecycle
from cocoattr.pipeline.exports import contents
from economic.models import Plan
from tests import needs
from tests.cast import Person, truth, work_until_idle
from tests.catalog.files import annotation, paint, photo_entry, run, write

pytestmark = pytest.mark.django_db
NAMES = ["<script>", "=1+1", 'a,"b"']
TABLE = '''id,category,supercategory,source,<script>,'=1+1,"a,""b"""
1,cat,animal,train.json,0.667,0.333,
2,cat,animal,train.json,,,
1,dog,,val.json,0,1,1
9,cow,animal,farm,1,0,0
'''


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "BATCH", 3)

    def export(format, campaign="pets"):
        path = tmp_path / f"{campaign}-{format}"
        run("export", "--format", format, "--out", path, campaign=campaign)
        return path

    return export


@pytest.fixture
def pets(tmp_path):
    """Two files whose image, category, licence and annotation ids all clash, and a label table."""
    theirs = {"occluded": False, "=1+1": True, 'a,"b"': False}
    entries = [
        annotation(attributes=theirs, keypoints=[1, 2, 2]),
        annotation(2, bbox=[0, 0, 40, 50]),
    ]
    for split, colour, parts in [
        ("train", "red", {"annotations": entries}),
        ("val", "blue", {"categories": [{"id": 1, "name": "dog", "color": [1, 2, 3]}]}),
    ]:
        parts |= {"images": [photo_entry(license=1)], "licenses": [{"id": 1, "name": colour}]}
        paint(tmp_path / split / "a.png", colour)
        run("import_coco", write(tmp_path, f"{split}.json", **parts), "--images", tmp_path)
    (tmp_path / "labels.csv").write_text(TABLE)
    run("import_labels", tmp_path / "labels.csv")
    return Campaign.objects.get()


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_label_tables_keep_unasked_empty_and_survive_import(pets, out):
    assert out("shares").read_text() == TABLE
    decided = TABLE.replace("0.667,0.333", "1,0")
    assert out("csv").read_text() == decided
    for format, expected in (("shares", TABLE), ("csv", decided)):
        for campaign in (format, "pets"):
            run("import_labels", out(format), campaign=campaign)
            assert out(format, campaign).read_text() == expected
    assert [a.name for a in Campaign.objects.get(name="csv").attributes.all()] == NAMES


def test_coco_loads_in_pycocotools_with_every_source_field(pets, out):
    coco = COCO(out("coco"))
    first, unasked, other = coco.dataset["annotations"]
    assert len(coco.anns) == 3 and len(coco.imgs) == 2
    assert first["attributes"] == {"occluded": False, "<script>": True, "=1+1": False}
    assert first["source_attributes"] == {"=1+1": True, 'a,"b"': False}
    assert (first["id"], first["keypoints"], unasked["attributes"]) == (1, [1, 2, 2], {})
    assert (other["id"], other["source_id"]) == (10, 1)
    assert coco.cats[other["category_id"]]["color"] == [1, 2, 3]
    licences = {licence["id"]: licence["name"] for licence in coco.dataset["licenses"]}
    images = [coco.imgs[entry["image_id"]] for entry in (first, other)]
    assert [(i["split"], licences[i["license"]]) for i in images] == [
        ("train", "red"),
        ("val", "blue"),
    ]
    assert run("import_coco", out("coco"))["objects"] == 0


@pytest.mark.parametrize(
    "name",
    ["coco/annotations/instances_val2017", "coco-dialects/cvat", "coco-dialects/panopticapi"],
)
def test_a_real_files_annotations_come_back_unchanged(out, name):
    file = needs.shared(f"data/{name}.json")
    added = run("import_coco", file)["objects"]
    theirs, ours = COCO(file), COCO(out("coco"))
    assert len(ours.anns) == added > 0
    for key, entry in ours.anns.items():
        assert entry == {"attributes": {}, **theirs.anns[key]}
        assert ours.imgs[entry["image_id"]].items() >= theirs.imgs[entry["image_id"]].items()
        assert ours.cats[entry["category_id"]] == theirs.cats[entry["category_id"]]


def test_the_pickle_has_the_released_layout_and_imports_again(pets, out):
    data = pickle.loads(out("cocottributes").read_bytes())
    assert list(data) == ["attributes", "ann_vecs", "patch_id_to_ann_id", "split"]
    assert data["attributes"] == [
        {"id": i + 1, "name": name, "supercategory": ""} for i, name in enumerate(NAMES)
    ]
    assert list(data["ann_vecs"]) == list(data["split"]) == list(data["patch_id_to_ann_id"])
    assert list(data["patch_id_to_ann_id"].values()) == [1, 2, 1, 9]
    assert list(data["split"].values()) == ["train", "train", "val", ""]
    expected = [[2 / 3, 1 / 3, -1], [-1, -1, -1], [0, 1, 1], [1, 0, 0]]
    np.testing.assert_allclose(list(data["ann_vecs"].values()), expected, atol=1e-6)
    assert run("import_labels", out("cocottributes"))["joined"] == 4
    assert out("shares").read_text() == TABLE
    run("import_labels", out("cocottributes"), campaign="copy")
    copy, original = (read_label_table(out("shares", name)) for name in ("copy", "pets"))
    np.testing.assert_array_equal(copy.shares, original.shares)


def test_a_correction_wins_and_a_retired_attribute_is_left_out(pets, out):
    pets.attributes.filter(name="<script>").update(retired=True)
    gold.correct(pets.instances.earliest("id"), pets.attributes.get(name="=1+1"), True)
    for format in ("csv", "shares"):
        table = read_label_table(out(format))
        assert (table.attributes, table.shares[0, 0]) == (NAMES[1:], 1)
    assert {row["attribute"] for row in rows(out("votes"))} == {"'=1+1", 'a,"b"'}


def test_votes_are_pseudonymous_and_discarded_ones_are_marked(make_campaign, out):
    campaign = make_campaign(objects=4, attributes=3, name="pets", strategy="exhaustive")
    lifecycle.start(campaign)
    people = [Person(campaign, "Annika"), Person(campaign, "Benedict")]
    people.append(Person(campaign, "Cornelius", lambda slots: 1 - truth(slots)))
    work_until_idle(campaign, people)
    card = exports.card_path(out("votes")).read_text()
    assert "33.3% of the 36 pairs" in card and "Simulated" not in card
    assert "Workers: 3 (Team), without a quiz" in card and "Other objects" not in card
    assert "at the campaign's wage of 12.00 an hour" in card
    workers.discard(people[2].worker)
    for _ in range(2):
        votes = rows(path := out("votes"))
        assert len({(row["item"], row["worker"]) for row in votes}) == len(votes) == 36
        assert {(row["worker"], row["set_aside"]) for row in votes} == {
            (person.worker.pseudonym, aside) for person, aside in zip(people, "001", strict=True)
        }
        labels = {row["id"]: row for row in rows(out("csv"))}
        for row in votes:
            agrees = row["label"] == labels[row["id"]][row["attribute"]]
            assert agrees == (row["set_aside"] == "0")
        assert "Annika" not in path.read_text() + card
        settle(campaign)


def test_the_card_gives_the_planners_estimate_of_recall(pets, out):
    estimate = {"recall": 0.81, "low": 0.79, "high": 0.83, "precision": 0.98, "reference": "all"}
    Plan.objects.update_or_create(campaign=pets, defaults={"estimate": estimate})
    assert "81.0% (95% interval 79.0% to 83.0%)" in exports.card_path(out("csv")).read_text()


def test_the_card_gives_sources_totals_and_what_unasked_means(pets, out):
    Campaign.objects.update(simulated=True)
    card = exports.card_path(out("csv")).read_text()
    assert "Simulated campaign" in card and "Unasked is not no" in card
    assert "| 4 | 3 | 4 | 4 | 4 | 24 |" in card and "| val.json | val | 1 | blue |" in card
    assert "No crowd has worked" in card and "after a quiz" not in card
    assert "<script>" not in card and "&lt;script&gt;" in card
    assert "leaves out the 1 objects" in exports.card_path(out("coco")).read_text()


def test_a_currency_stays_text_on_the_card(make_campaign, out):
    campaign = make_campaign(name="pets", currency="<s>")
    Person(campaign, "Ann")
    campaign.workers.update(pages=1, seconds=3600)
    assert "12.00 &lt;s&gt;" in exports.card_path(out("csv")).read_text()


@pytest.mark.parametrize("format", exports.FORMATS)
def test_an_empty_campaign_exports_valid_files(out, format):
    Campaign.objects.create(name="pets")
    read = {"coco": json.loads, "cocottributes": pickle.loads}.get(format, bytes.splitlines)
    assert len(read(out(format).read_bytes())) >= 1


def test_a_place_that_cannot_be_written_is_named(pets, tmp_path):
    with pytest.raises(CommandError, match="cannot be written"):
        run("export", "--format", "csv", "--out", tmp_path)


def test_the_loader_gives_crops_labels_and_what_was_asked(pets, out, tmp_path):
    dataset = AttributeDataset(out("coco"), tmp_path, transform=np.asarray)
    assert (dataset.attributes, dataset.categories) == (NAMES, ["cat", "dog"])
    (red, labels, asked), (blue, _, _) = dataset
    assert (labels.tolist(), asked.tolist()) == ([1, 0, 0], [True, True, False])
    assert red.shape == (80, 100, 3) and red[0, 0, 0] == blue[0, 0, 2] == 255
    only_val = pickle.loads(pickle.dumps(AttributeDataset(out("coco"), tmp_path, split="val")))
    assert only_val.labels.tolist() == [[0, 1, 1]]


def test_the_loader_imports_neither_the_database_layer_nor_torch():
    code = "import sys, cocoattr.dataset; assert not {'django.db', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_export_can_go_down_a_pipe(pets):
    reading, writing = os.pipe()
    assert run("export", "--format", "shares", "--out", f"/dev/fd/{writing}")["card"] is None
    os.close(writing)
    with os.fdopen(reading) as pipe:
        assert pipe.read() == TABLE


def test_neither_an_export_nor_a_backup_replaces_the_database(pets, settings):
    database = settings.DATABASES["default"]["NAME"]
    for arguments in (["backup"], ["export", "--campaign=pets", "--format=csv", "--out"]):
        with pytest.raises(CommandError, match="own files"):
            call_command(*arguments, str(database))


def test_a_name_that_the_terminal_cannot_show_is_no_failure(pets, tmp_path):
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii")
    options = {"campaign": "pets", "format": "csv", "out": tmp_path / "é.csv"}
    call_command("export", **options, stdout=terminal)
    assert rb"\xe9.csv" in terminal.buffer.getvalue()
