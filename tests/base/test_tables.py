import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cocoattr.base import tables
from cocoattr.base.errors import UserError

CLEAN = "item,worker,label\n1,Zoë,0.5\n2,b,1\n"


def read(tmp_path, content, **options):
    path = tmp_path / "votes.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    columns = tables.read_columns(path, ("item", "worker", "label"), **options)
    return columns.ids("item"), columns.text("worker"), columns.numbers("label").tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("0.5", "０．５").replace("2", "２"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("ë", "e\u0308"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        'Votes, "March\n\n' + CLEAN + ",,\n  \n",
        'LABEL ,Note,Worker,Item,\n"5e-1",x,Zoë,1.0,\n\n1,y,b,2,\n',
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, content):
    assert read(tmp_path, content) == (["1", "2"], ["Zoë", "b"], [0.5, 1.0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "votes.csv: the file is empty"),
        ("item,worker,label\n", "line 1: there are no rows"),
        ("Title\nitem,worker\n1,a\n", "line 2: no column label"),
        ("item,worker,label,Label\n", "two columns are named 'Label'"),
        (CLEAN + "3,c\n", "line 4: .* 2 cells but the header has 3"),
        (CLEAN + "3,c,0,5\n", "line 4: .* 4 cells"),
        (CLEAN + '3,"c\nd",1\n4,e,NaN\n', "line 6: label is 'NaN'"),
        (CLEAN + '3,c,"1,234"\n', "line 4: .* could mark thousands"),
        (CLEAN + ",c,1\n", "line 4: item is empty"),
        (CLEAN + '3,c,"1\n4,d,1\n', "line 4: a quotation mark is never closed"),
        (CLEAN + "3,c\0,1\n", "line 4: has a NUL"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param("x" * 1_000_001, "line 1: longer than", id="long line"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with pytest.raises(UserError, match="the limit is"):
        read(tmp_path, CLEAN, max_bytes=10)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(UserError, match="cannot be read"):
            tables.read_columns(path, ["item"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("=+-@'\",;<a1 é"), min_size=1, max_size=8))
def test_written_text_is_never_a_formula_and_reads_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "words.csv"
    tables.write_table(path, ["n", "word"], enumerate(texts))
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(row[1].lstrip().startswith(tuple("=+-@")) for row in csv.reader(file))
    assert tables.read_columns(path, ["n", "word"]).text("word") == list(map(tables.tidy, texts))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield [1]
        raise RuntimeError

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(RuntimeError):
        tables.write_table(path, ["n"], rows())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
