import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from cocoattr.algorithms.adaptation.evaluation import compare
from cocoattr.algorithms.adaptation.search_evaluation import compare_searches
from cocoattr.recognition.feature_files import read_features
from cocoattr.recognition.rating_files import read_study
from tests import needs


@pytest.fixture(scope="module")
def study():
    folder = needs.shared("data/perception")
    return read_study(folder / "oasis-ratings.csv", folder / "oasis-features.npz")


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(60, 4))
    ratings = 4 + rng.normal(size=(16, 1)) + 2 * features[:, 0]
    lines = [f"{r},{i},{value:.0f}" for (r, i), value in np.ndenumerate(ratings)]
    (tmp_path / "ratings.csv").write_text("\n".join(["rater,image,rating", *lines, ""]))
    np.savez(tmp_path / "features.npz", image=np.arange(60), features=features)
    return tmp_path / "ratings.csv", tmp_path / "features.npz"


def adapt_eval(*arguments):
    out = io.StringIO()
    call_command("adapt_eval", *arguments, stdout=out, stderr=io.StringIO())
    return out.getvalue()


def test_on_real_ratings_adaptation_beats_the_baselines_and_the_default_needs_fewer_labels(study):
    few, many = (compare(study, labels, np.random.default_rng(0)) for labels in (10, 40))
    for run in (few, many):
        assert run["adapted"] > max(run["generic"], run["generic_plus"], run["user_exclusive"])
    assert few["default"] >= many["adapted"]


def test_three_votes_an_image_are_enough_for_the_default(study):
    run = compare(study, 10, np.random.default_rng(0), votes=3)
    assert run["default"] >= run["adapted"]


def test_real_raters_find_their_targets_sooner_under_personal_models(study):
    ranks = compare_searches(study, 10, np.random.default_rng(0))
    assert ranks["personal"] < ranks["generic"]
    assert ranks["implicit"] < ranks["generic"]


def test_settings_do_not_depend_on_users_or_test_images(files):
    study = read_study(*files, crowd=12)
    scrambled = replace(
        study, users=8 - study.users, crowd=np.where(study.training, study.crowd, 8 - study.crowd)
    )
    one, other = (compare(s, 5, np.random.default_rng(0)) for s in (study, scrambled))
    assert (one["delta"], one["cost"]) == (other["delta"], other["cost"])
    assert one["generic"] > 0.7 > other["generic"]


def test_the_command_reports_labels_pairs_and_searches(files):
    result = json.loads(adapt_eval(*files, "--crowd=12", "--labels=0", "--search", "--json"))
    assert result["users"] == 4
    assert result["default"] > 0.7
    assert result["pairs"]["generic"] > 0.9
    assert result["search"]["generic"] < result["search"]["images"] / 2
    assert "user_exclusive" in adapt_eval(*files, "--crowd=12", "--labels=2")


@pytest.mark.parametrize(
    ("row", "option", "message"),
    [
        ("", "--crowd=400", "has 16 raters"),
        ("", "--threshold=50", "one side of 50"),
        ("", "--labels=-1", "--labels must be"),
        ("0,99,4", "--seed=0", "line 962: image '99' is not in"),
        ("0,1,99", "--seed=0", "rates image '1' twice"),
    ],
)
def test_mistakes_are_named(files, row, option, message):
    files[0].write_text(files[0].read_text() + row)
    with pytest.raises(CommandError, match=message):
        adapt_eval(*files, "--crowd=12", option)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": np.ones((2, 2))}, "no array named image"),
        ({"image": [1], "features": np.ones((2, 2))}, "one entry for each row"),
        ({"image": [1, 1], "features": np.ones((2, 2))}, "'1' appears twice"),
        ({"image": [1, 2], "features": [[0], [np.nan]]}, "image '2' hold NaN"),
        ({"image": np.array([{}]), "features": [[0]]}, "plain arrays"),
        ({"image": np.ones(1, "i1,f4"), "features": [[0]]}, "image must hold numbers or UTF-8"),
        ({"image": [b"\xff"], "features": [[0]]}, "image must hold numbers or UTF-8"),
        ({"image": [1, 2], "features": [[0, 1], [1, -np.inf]]}, "image '2' hold NaN or a huge"),
    ],
)
def test_a_bad_feature_file_is_explained(files, arrays, message):
    np.savez(files[1], **arrays)
    with pytest.raises(CommandError, match=message):
        adapt_eval(*files)


@pytest.mark.parametrize(
    ("offset", "value"),
    [(6, 154), (8, 1), (8, 32), (8, 64), (10, 99)],
    ids=["version", "encrypted", "patched", "strongly encrypted", "compression"],
)
def test_an_archive_that_zipfile_cannot_open_is_explained(files, offset, value):
    data = bytearray(files[1].read_bytes())
    data[data.index(b"PK\1\2") + offset] = value
    files[1].write_bytes(data)
    with pytest.raises(CommandError, match="plain arrays"):
        adapt_eval(*files)


def test_an_array_with_a_damaged_header_is_explained(files):
    np.save(array := io.BytesIO(), [1])
    with zipfile.ZipFile(files[1], "w") as archive:
        for name in ("image.npy", "features.npy"):
            archive.writestr(name, array.getvalue().replace(b"}", b"("))
    with pytest.raises(CommandError, match="plain arrays"):
        adapt_eval(*files)


def test_ids_may_be_bytes_as_hdf5_gives_them(tmp_path):
    np.savez(tmp_path / "f.npz", image=["café".encode(), b"12"], features=[[0], [1]])
    assert read_features(tmp_path / "f.npz", "image").ids == ["café", "12"]
