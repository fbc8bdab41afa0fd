import pickle

import numpy as np
import pytest
from django.core.management import CommandError

from cocoattr.catalog.models import Attribute, Campaign, Object
from cocoattr.crowd import counting, sheets
from tests import needs
from tests.catalog.files import annotation, photo_entry, run, write

pytestmark = pytest.mark.django_db
HEADER = "id,category,supercategory,furry,wet,calm\n"


def load(tmp_path, text, *options):
    (tmp_path / "labels.csv").write_text(text)
    return run("import_labels", tmp_path / "labels.csv", *options)


def stored():
    return sheets.load(Campaign.objects.get(), list(Object.objects.values_list("id", flat=True)))


def test_thirds_become_three_votes_a_cell_once(tmp_path):
    for _ in range(2):
        result = load(tmp_path, HEADER + "1,cat,animal,0.67,0.33,\n2,dog,animal,,,1\n")
        assert (result["objects"], result["attributes"], result["seed"]) == (2, 3, 1)
        batch = stored()
        assert batch.labels.tolist() == [[1, 0, -1], [-1, -1, 1]]
        assert [c.tolist() for c in batch.counts()] == [
            [[2, 1, 0], [0, 0, 3]],
            [[1, 2, 0], [0] * 3],
        ]
        assert batch.seed.tolist() == [True, False]
    assert counting.rebuild(Campaign.objects.get(), repair=False) == 0


@pytest.mark.parametrize(("cells", "labels"), [("1,0,", [1, 0, -1]), ("0.501,0.5,0", [1, 0, 0])])
def test_no_votes_are_invented_for_other_tables(tmp_path, cells, labels):
    load(tmp_path, f"{HEADER}1,cat,animal,{cells}\n")
    assert (stored().labels.tolist(), len(stored().votes)) == ([labels], 0)


def test_a_corrected_table_replaces_what_it_says_and_keeps_the_rest(tmp_path):
    load(tmp_path, HEADER + "1,cat,animal,0.67,1,1\n")
    load(tmp_path, "id,category,CALM,Furry\n1,cat,,0\n")
    assert (stored().labels.tolist(), len(stored().votes)) == ([[0, 1, 1]], 6)


def test_a_row_joins_its_annotation_or_stands_alone(tmp_path):
    run("import_coco", write(tmp_path))
    result = load(tmp_path, HEADER + "5,cat,animal,0,0,0\n1,Cat,animal,1,1,1\n")
    assert (result["joined"], result["without_photo"]) == (1, 1)
    assert stored().labels.tolist() == [[1, 1, 1], [0, 0, 0]]


def test_a_source_column_settles_a_clash(tmp_path):
    run("import_coco", write(tmp_path, "one.json"))
    run("import_coco", write(tmp_path, "two.json", images=[photo_entry(1, "b.png")]))
    with pytest.raises(CommandError, match=r"line 2: id '1' .* says one.json or two.json"):
        load(tmp_path, HEADER + "1,cat,animal,1,1,1\n")
    assert not Attribute.objects.exists()
    load(tmp_path, "id,category,source,wet\n1,cat,two.json,1\n1,cat,one,0\n")
    assert stored().labels.tolist() == [[0], [1]]


def test_another_datasets_ids_never_label_the_wrong_object(tmp_path):
    run("import_coco", write(tmp_path))
    with pytest.raises(CommandError, match="is a 'horse' here but a 'cat' in the campaign"):
        load(tmp_path, HEADER + "1,horse,animal,1,1,1\n")
    for _ in range(2):
        load(tmp_path, HEADER + "1,horse,animal,1,1,1\n", "--stand-alone")
        assert stored().labels.tolist() == [[-1, -1, -1], [1, 1, 1]]


def test_a_bad_table_leaves_no_campaign(tmp_path):
    for text in (HEADER + "1,cat,animal,2,0,0\n", f"id,category,{'x' * 101}\n1,cat,1\n"):
        with pytest.raises(CommandError, match=r"labels\.csv"):
            load(tmp_path, text)
    assert not Campaign.objects.exists()


def test_a_file_name_that_is_not_utf8_is_no_obstacle(tmp_path):
    (path := tmp_path / "pel\udce9.csv").write_text(HEADER + "1,cat,animal,1,1,1\n")
    run("import_labels", path)
    assert Object.objects.get().source.name == "pel\ufffd.csv"


def test_real_votes_import():
    result = run("import_labels", needs.shared("data/labels/sun-test.csv"))
    assert (result["objects"], result["attributes"], result["kind"]) == (2000, 102, "thirds")
    assert len(stored().votes) == 2000 * 102 * 3


def released(**changes):
    return {
        "attributes": [
            {"id": 9, "name": "wet", "supercategory": "surface"},
            {"id": 2, "name": "calm", "supercategory": None},
        ],
        "ann_vecs": {10: np.array([2 / 3, -1]), np.int64(11): [0, 1]},
        "patch_id_to_ann_id": {10: 1, 11: np.int32(77)},
        "split": {10: "train2014", 11: "val2014"},
        **changes,
    }


@pytest.mark.parametrize("protocol", range(6))
def test_the_released_layout_labels_the_campaigns_own_objects(tmp_path, protocol):
    run("import_coco", write(tmp_path, annotations=[annotation(1)]))
    (tmp_path / "seed.pkl").write_bytes(pickle.dumps(released(), protocol))
    result = run("import_labels", tmp_path / "seed.pkl")
    assert (result["objects"], result["left_out"]) == (1, 1)
    assert list(Attribute.objects.values_list("name", "type")) == [("calm", ""), ("wet", "surface")]
    assert stored().labels.tolist() == [[1, -1]]


def test_a_pickle_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    for content, message in [
        (pickle.dumps(released(split=Touch())), "only plain containers and arrays"),
        (pickle.dumps(released(split=np.array([None]))), "other than numbers"),
        (pickle.dumps(released())[:60], "cannot be read as a pickle"),
        (pickle.dumps(released(ann_vecs={10: [0.5, 7]})), "patch 10"),
        (pickle.dumps([]), 'lacks "attributes"'),
    ]:
        (tmp_path / "seed.pkl").write_bytes(content)
        with pytest.raises(CommandError, match=message):
            run("import_labels", tmp_path / "seed.pkl")
    assert not (tmp_path / "touched").exists()
