import csv
import io

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from tests import needs

VOTES = "item,worker,label\nb,ann,1\nb,bo,1\nb,cy,0\n=a,ann,0\n=a,bo,0\n=a,cy,0\n"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def aggregate(tmp_path):
    def run(text, *options):
        (tmp_path / "votes.csv").write_text(text)
        out = tmp_path / "labels.csv"
        call_command(
            "aggregate", tmp_path / "votes.csv", "--out", out, *options, stdout=io.StringIO()
        )
        return [tuple(row.values()) for row in rows_of(out)]

    return run


def test_labels_keep_the_order_of_the_file_and_no_name_becomes_a_formula(aggregate):
    assert aggregate(VOTES, "--method", "majority") == [("b", "1", "0.666667"), ("'=a", "0", "0.0")]


def test_a_spreadsheets_file_in_another_order_gives_the_same_labels(aggregate):
    saved = "Votes\n\nLabel;Item;Worker\nNo;=a;cy\n0,0;=a;bo\nFALSE;=a;ann\n;;\n0;b;cy\nyes;b;bo\n"
    assert sorted(aggregate(saved + "1.0;b;ann\n")) == sorted(aggregate(VOTES))


def test_gold_overrules_the_votes_and_workers_are_scored_against_it(aggregate, tmp_path):
    (tmp_path / "gold.csv").write_text("item,truth\nb,0\n")
    labels = aggregate(VOTES, "--gold", tmp_path / "gold.csv", "--workers", tmp_path / "w.csv")
    assert labels[0] == ("b", "0", "0.0")
    rates = {row["worker"]: float(row["false_alarm_rate"]) for row in rows_of(tmp_path / "w.csv")}
    assert rates["ann"] > rates["cy"]


def test_a_third_kind_of_label_is_refused_with_its_line(aggregate, tmp_path):
    with pytest.raises(CommandError, match="line 8: label is '2'"):
        aggregate(VOTES + "c,ann,2\n")
    assert not (tmp_path / "labels.csv").exists()


def test_the_votes_are_never_overwritten(aggregate, tmp_path):
    with pytest.raises(CommandError, match="would be overwritten"):
        aggregate(VOTES, "--workers", tmp_path / "votes.csv")
    assert (tmp_path / "votes.csv").read_text() == VOTES


def test_the_model_beats_majority_on_five_sets_of_real_votes(aggregate):
    accuracy = {"model": [], "majority": []}
    for name in ("bluebird", "rte", "sp_amt", "product", "zencrowd_us"):
        votes = needs.shared(f"data/votes/{name}-votes.csv").read_text()
        truth = {
            r["item"]: r["truth"] for r in rows_of(needs.shared(f"data/votes/{name}-truth.csv"))
        }
        for method, scores in accuracy.items():
            labels = aggregate(votes, "--method", method)
            scores.append(np.mean([truth[item] == label for item, label, _ in labels]))
    assert np.mean(accuracy["model"]) >= 0.915
    assert np.min(np.subtract(accuracy["model"], accuracy["majority"])) >= -0.01


def test_votes_that_an_export_marks_as_set_aside_do_not_count(aggregate):
    header, aside = "item,worker,label,set_aside\n", "a,bo,1,1\na,cy,1,1\nb,bo,1,1\n"
    assert aggregate(f"{header}a,ann,0,0\n{aside}", "--method", "majority") == [("a", "0", "0.0")]
    with pytest.raises(CommandError, match="every vote is set aside"):
        aggregate(header + aside)
