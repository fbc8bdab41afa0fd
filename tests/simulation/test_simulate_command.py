import csv
import io
import json
from collections import Counter

import pytest
from django.core.management import CommandError, call_command

from cocoattr.base.label_tables import LabelTable, read_label_table, write_label_table
from tests import needs
from tests.algorithms.worlds import world


def simulate(*arguments):
    out = io.StringIO()
    call_command("simulate", *map(str, arguments), "--json", stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue())


@pytest.fixture
def tables(tmp_path):
    shares, category, family = world(500, votes=True)
    names = [f"attribute {column}" for column in range(24)]
    for name, rows in (("seed", slice(300)), ("test", slice(300, None))):
        ids = [str(row) for row in range(len(shares[rows]))]  # The two tables share ids.
        groups = ([f"c{value}" for value in column[rows]] for column in (category, family))
        write_label_table(tmp_path / f"{name}.csv", LabelTable(ids, *groups, names, shares[rows]))
    return tmp_path / "seed.csv", tmp_path / "test.csv"


@pytest.mark.parametrize("crowd", ["replay", "noisy"])
def test_the_figures_can_be_recomputed_from_the_files(tables, tmp_path, crowd):
    figures = simulate(*tables, "--crowd", crowd, "--out", tmp_path / "out")
    labels, truth = read_label_table(tmp_path / "out/labels.csv"), read_label_table(tables[1])
    answers = list(
        csv.DictReader((tmp_path / "out/answers.csv").read_text("utf-8-sig").splitlines())
    )
    assert labels.ids == truth.ids
    assert figures["recall"] == (labels.yes & truth.yes).sum() / truth.yes.sum()
    assert figures["precision"] == (labels.yes & truth.yes).sum() / labels.yes.sum()
    assert figures["answers_per_object"] == len(answers) / 200
    sizes = Counter(answer["assignment"] for answer in answers)
    assert figures["slots_per_object"] == 50 * len(sizes) / 200
    assert max(sizes.values()) == 50
    yeses = {(answer["id"], answer["attribute"]) for answer in answers if answer["answer"] == "1"}
    assert {
        (labels.ids[r], labels.attributes[c]) for r, c in zip(*labels.yes.nonzero(), strict=True)
    } <= yeses
    assert any(answer["id"].startswith("seed:") for answer in answers) == (crowd == "noisy")


def test_a_random_seed_repeats_a_run(tables):
    first, again, other = (
        simulate(*tables, "--crowd", "noisy", "--seed", seed)["estimated_recall"]
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--questions 5", "neither --questions"),
        ("--strategy distance --questions 0", "at least 1"),
        ("--target-recall 80", "such as 0.8"),
        ("--target-recall nan", "such as 0.8"),
        ("--seed -1", "--seed must"),
    ],
)
def test_a_mistake_gets_a_message(tables, options, message):
    with pytest.raises(CommandError, match=message):
        simulate(*tables, "--crowd", "perfect", *options.split())


def test_results_never_replace_an_input(tables, tmp_path):
    seed = tables[0].rename(tmp_path / "labels.csv")
    before = seed.read_bytes()
    with pytest.raises(CommandError, match=r"would replace .*labels.csv"):
        simulate(seed, tables[1], "--crowd", "perfect", "--out", tmp_path)
    assert seed.read_bytes() == before


def test_columns_go_by_name_and_objects_by_source_and_id(tables, tmp_path):
    options = ["--crowd", "perfect", "--strategy", "category", "--questions", 2]
    expected, test = simulate(*tables, *options), read_label_table(tables[1])
    test = test.with_attributes(test.attributes[::-1], "test")
    test.ids, test.sources = test.ids[:100] * 2, ["train"] * 100 + ["val"] * 100
    write_label_table(tables[1], test)

    assert simulate(*tables, *options, "--out", tmp_path)["recall"] == expected["recall"]
    answers = csv.DictReader((tmp_path / "answers.csv").read_text("utf-8-sig").splitlines())
    assert Counter(Counter((a["source"], a["id"]) for a in answers).values()) == {6: 200}


def test_an_empty_test_cell_is_named(tables):
    table = read_label_table(tables[1])
    table.shares = table.shares.copy()
    table.shares[2, 4] = float("nan")
    write_label_table(tables[1], table)
    with pytest.raises(CommandError, match=r"test.csv, line 4: “attribute 4” is empty"):
        simulate(*tables, "--crowd", "replay")


def test_on_real_votes_it_costs_under_half_of_the_papers_sixty_answers():
    sun = [needs.shared(f"data/labels/sun-{part}.csv") for part in ("seed", "test")]
    paper = simulate(*sun, "--crowd", "replay", "--strategy", "distance", "--questions", 20)
    assert paper["answers_per_object"] == 60
    assert paper["recall"] == pytest.approx(0.8, abs=0.015)
    ours = simulate(*sun, "--crowd", "replay", "--strategy", "learned", "--target-recall", 0.8)
    assert ours["slots_per_object"] <= 30
    assert ours["recall"] >= 0.79
    assert ours["precision"] >= 0.97
    assert ours["attribute_recall"] >= 0.6
    assert ours["rounds"] <= 40
