import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cocoattr.algorithms import classifiers
from cocoattr.algorithms.adaptation.judgements import Space
from cocoattr.algorithms.compact import CompactRows


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(400, 8))
    truth = features[:, :2] + rng.normal(0, 0.5, (400, 2)) > 0.5
    return Space.fit(features).rows(features), truth, rng


@pytest.mark.parametrize(
    ("unasked", "expected"),
    [("no", [1, 0, 0, 0]), ("mask", [1, 0, np.nan, np.nan]), ("probability", [1, 0, 0.25, 0])],
)
def test_only_unasked_questions_follow_the_policy(unasked, expected):
    targets = classifiers.targets(np.array([1, 0, -1, -1]), [0.5, 0.5, 0.25, np.nan], unasked)
    np.testing.assert_array_equal(targets, expected)


def test_the_head_is_a_logistic_regression_on_the_questions_that_are_not_masked(
    problem, monkeypatch
):
    rows, truth, rng = problem
    monkeypatch.setattr(classifiers, "PENALTIES", (0.1,))
    wanted = truth.astype(np.float32)
    wanted[200:, 0] = np.nan
    weights = classifiers.fit_head(rows, np.arange(400), wanted, np.arange(400), rng)
    reference = LogisticRegression(C=10).fit(rows[:200, :-1], truth[:200, 0])
    probability = 1 / (1 + np.exp(-rows @ weights[:, 0]))
    assert probability == pytest.approx(reference.predict_proba(rows[:, :-1])[:, 1], abs=0.02)


def test_compact_rows_act_as_the_matrix_whatever_each_rows_size():
    rng = np.random.default_rng(0)
    plain = (rng.normal(size=(2500, 9)) * 10 ** rng.uniform(-6, 6, (2500, 1))).astype(np.float32)
    plain[0], plain[1] = 0, np.nextafter(np.float32(2), np.float32(0))
    compact, order = CompactRows(plain.shape), rng.permutation(2500)
    compact[order] = plain[order]
    assert (np.abs(compact[:] - plain) <= np.abs(plain).max(axis=1, keepdims=True) / 16_384).all()
    for weights in (np.eye(9, dtype=np.float32)[3], np.eye(9, 4, dtype=np.float32)):
        np.testing.assert_array_equal((compact @ weights)[order], compact[order] @ weights)


def test_the_papers_rows_have_200_signed_roots_at_unit_length():
    sampled = classifiers.sample_dimensions(768, np.random.default_rng(0))
    assert len(set(sampled)) == 200
    rows = classifiers.power_rows(np.array([[9.0, 100, -16]]), np.array([0, 2]))
    assert rows[0] == pytest.approx([0.6, -0.8, 1])


def test_an_attribute_that_nothing_has_is_predicted_no_and_left_unscored(problem):
    rows, truth, _ = problem
    truth[:, 1] = False
    scores = rows @ classifiers.fit_svms(rows, truth * 1.0)
    precision = classifiers.average_precisions(scores, truth)
    assert precision[0] > 0.8
    assert np.isnan(precision[1])
    assert (scores[:, 1] < 0).all()


def test_no_image_is_on_both_sides_of_a_split():
    images = np.random.default_rng(0).integers(50, size=400)
    held = classifiers.held_out(images, 0.4, np.random.default_rng(1))
    assert len(set(images[held])) == 20
    assert not set(images[held]) & set(images[~held])
