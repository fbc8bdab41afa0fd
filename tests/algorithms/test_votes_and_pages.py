import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cocoattr.algorithms import packing
from cocoattr.algorithms.scoring import quality
from cocoattr.algorithms.votes import Votes, majority

vote = st.tuples(st.integers(0, 4), st.integers(0, 6), st.integers(0, 2**32 - 1), st.integers(0, 1))


@given(st.lists(vote, max_size=40))
def test_packing_keeps_each_objects_votes_in_order(entries):
    votes = Votes.of(*np.array(entries, np.int64).reshape(-1, 4).T)
    back = Votes.unpack(votes.pack(5))
    assert [*zip(*back.columns, strict=True)] == sorted(entries, key=lambda entry: entry[0])
    yes, no = back.counts(5, 7)
    assert (Votes.from_counts(yes, no).counts(5, 7)[0] == yes).all()
    assert yes.sum() == sum(entry[3] for entry in entries) == len(entries) - no.sum()


@pytest.mark.parametrize(
    ("yes", "no", "needed", "label"),
    [
        *[(0, 0, 3, -1), (1, 0, 3, -1), (1, 1, 3, -1), (2, 0, 3, 1), (0, 2, 3, 0), (2, 1, 3, 1)],
        *[(1, 0, 1, 1), (1, 1, 2, 0), (2, 2, 3, 0), (2, 3, 3, 0), (2, 0, 5, -1)],
    ],
)
def test_majority(yes, no, needed, label):
    assert majority(np.array([yes]), np.array([no]), needed)[0] == label


def pages_of(attribute, category, voters, size):
    rows = np.arange(len(attribute))
    records = np.zeros(len(rows), packing.IDENTITY)
    records["id"], records["category"] = rows + 100, category
    ones = np.ones_like(rows)
    questions = packing.Questions(rows, np.array(attribute), ones, np.array(voters), rows, ones)
    return packing.pack(questions, records, size, siblings_only=True)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=60), st.integers(1, 7))
def test_every_question_is_on_one_of_the_fewest_pages(entries, size):
    attribute, category, voters = np.array(entries).T
    pages = pages_of(attribute, category, voters, size)
    assert sorted(np.concatenate([page.objects for page in pages])) == [
        *range(100, 100 + len(entries))
    ]
    assert all((attribute[page.objects - 100] == page.attribute).all() for page in pages)
    assert max(len(page.objects) for page in pages) <= size
    assert len(pages) == np.ceil(np.bincount(attribute) / size).sum()


@pytest.mark.parametrize("by", ["category", "voters"])
def test_only_leftovers_are_mixed(by):
    groups, same = np.random.default_rng(0).permutation([0] * 13 + [1] * 17), np.zeros(30, int)
    pages = pages_of(same, *((groups, same) if by == "category" else (same, groups)), 10)
    assert sorted(len(set(groups[page.objects - 100])) for page in pages) == [1, 1, 2]


def test_unasked_counts_as_missed():
    shares = np.array([[1, 1], [1, 0], [1, 0], [0, 0.34]])
    labels = np.array([[1, -1], [1, 0], [-1, -1], [0, 1]])
    expected = {"precision": 2 / 3, "recall": 0.5, "object_recall": 0.5, "attribute_recall": 2 / 3}
    assert quality(labels, shares) == pytest.approx(expected)
