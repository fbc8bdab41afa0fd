import numpy as np
import pytest

from cocoattr.base.errors import UserError
from cocoattr.base.label_tables import LabelTable, read_label_table, write_label_table

HEADER = "id,category,supercategory,furry,wet\n"


def read(tmp_path, text):
    path = tmp_path / "labels.csv"
    path.write_text(text, encoding="utf-8")
    return read_label_table(path)


def test_unasked_is_neither_yes_nor_no(tmp_path):
    table = read(tmp_path, HEADER + "1,cat,animal,0.67,\n2,Cat,animal,0.33,1\n")
    assert table.categories == ["cat", "cat"]
    assert table.asked.tolist() == [[True, False], [True, True]]
    assert table.yes.tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [("1,", "decided"), ("TRUE,no", "decided"), ("0.333,1", "thirds"), ("0.33,0.5", "shares")],
)
def test_a_table_knows_whether_votes_stand_behind_it(tmp_path, cells, kind):
    assert read(tmp_path, f"{HEADER}1,cat,animal,{cells}\n").kind == kind


def test_column_order_decimal_commas_and_notes_do_not_matter(tmp_path):
    table = read(tmp_path, "Wet;Notes;CATEGORY;Furry;ID\n0,33;seen;cat;1;7.0\n;later;dog;0;8\n")
    assert table.ignored_columns == ["Notes"]
    table = table.with_attributes(["furry", "wet"], "test.csv")
    assert table.ids == ["7", "8"]
    np.testing.assert_allclose(table.shares, [[1, 0.33], [0, np.nan]])
    with pytest.raises(UserError, match="lacks 'dry', adds 'wet'"):
        table.with_attributes(["furry", "dry"], "test.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,cat,animal,0,33\n", "line 3: column 'wet' has '33'"),
        ("2,cat,animal,n/a,1\n", "line 3: column 'furry' has 'n/a'"),
        ("2,cat,animal,0,NaN\n", "line 3: column 'wet' has 'NaN'"),
        ("1,dog,animal,0,1\n", "line 3: id '1' is also on line 2"),
        ("Total,,,1,0\n", "line 3: category is empty"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, HEADER + "1,cat,animal,1,0\n" + rows)


def test_awkward_names_survive_writing_and_reading(tmp_path):
    shares = np.array([[1, 2 / 3, np.nan], [0, 0.5, 1]], dtype=np.float32)
    names = ["<script>", "=1+1", 'a,"b"']
    written = LabelTable(["1", "1"], ["@cat", "ç;"], ["-", ""], names, shares, ["a.json", "b.json"])
    write_label_table(tmp_path / "out.csv", written)
    table = read_label_table(tmp_path / "out.csv")
    for part in ("ids", "categories", "supercategories", "attributes", "sources"):
        assert getattr(table, part) == getattr(written, part)
    np.testing.assert_allclose(table.shares, shares, atol=0.001)


def test_the_row_numbers_that_pandas_and_r_save_are_no_attribute(tmp_path):
    table = read(tmp_path, f',{HEADER}"1",7,cat,animal,1.0,\n"2",8,dog,animal,0.0,1.0\n')
    assert (table.ids, table.attributes) == (["7", "8"], ["furry", "wet"])
    assert table.yes.tolist() == [[True, False], [False, True]]
