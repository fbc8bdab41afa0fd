import io
import json
import tracemalloc

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from cocoattr.algorithms.adaptation.judgements import Space
from cocoattr.algorithms.votes import Votes
from cocoattr.base.errors import UserError
from cocoattr.crowd import sheets
from cocoattr.jobs.settling import settle
from cocoattr.recognition import backbone, descriptions, features, jobs, meanings, packed, training
from cocoattr.recognition.examples import gather
from tests import needs


def run(command, *arguments):
    out = io.StringIO()
    call_command(command, *arguments, "--campaign=swatches", stdout=out, stderr=io.StringIO())
    return out.getvalue()


@pytest.fixture(autouse=True)
def migrated(monkeypatch):
    monkeypatch.setattr("cocoattr.base.home.prepare", lambda: None)


@pytest.mark.parametrize("method", ["head", "svm"])
def test_classifiers_beat_chance_on_the_sources_val_images(swatches, method):
    report = json.loads(run("train", "--features=simple", f"--method={method}", "--json"))
    assert (report["train_objects"], report["test_objects"]) == (80, 40)
    assert report["mean_ap"] > 0.85 > 0.6 > report["mean_chance"]
    assert report["attributes"][-1] == {
        "name": "invisible",
        "positives": 0,
        "ap": None,
        "chance": None,
    }


def test_test_labels_never_reach_the_classifiers(trained):
    before = bytes(training.current(trained.campaign).arrays)
    with sheets.editing(trained.campaign, trained.ids[80:]) as batch:
        batch.imported = sheets.to_bytes(1.0 - trained.truth[80:])
    assert training.train(trained.campaign)["mean_ap"] < 0.5
    after = training.current(trained.campaign).arrays
    np.testing.assert_array_equal(packed.unpack(before)["weights"], packed.unpack(after)["weights"])


def test_training_changes_no_label(swatches):
    with sheets.editing(swatches.campaign, swatches.ids[:10]) as batch:
        batch.imported[:] = sheets.NOTHING
    before = list(swatches.campaign.sheets.values())
    assert training.train(swatches.campaign, feature_kind="simple")["train_objects"] == 70
    assert list(swatches.campaign.sheets.values()) == before


def test_without_named_splits_whole_images_are_held_out(make_swatches):
    feature_set = features.choose(make_swatches(splits=("a", "b")).campaign, "simple")
    features.extract_missing(feature_set)
    examples = gather(
        feature_set.campaign, features.Stored(feature_set).ids, np.random.default_rng(0)
    )
    assert examples.test.sum() == 48
    assert not set(examples.image[examples.test]) & set(examples.image[~examples.test])


def test_the_report_compares_kinds_of_label_and_is_drawn(swatches, tmp_path):
    swatches.campaign.attributes.filter(name="red").update(name=r"$\red$")
    text = run("train", "--features=simple", "--compare", f"--plot={tmp_path / 'ap.png'}")
    assert "economic labels, unasked as probability, 40 objects" in text
    assert "exhaustive labels" in text
    assert Image.open(tmp_path / "ap.png").width > 500


def test_extraction_resumes_and_repeats_only_for_a_changed_photo(swatches, monkeypatch):
    monkeypatch.setattr(features, "BLOCK", 50)
    feature_set = features.choose(swatches.campaign, "simple")

    def interrupt(share, note):
        if share:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        features.extract_missing(feature_set, interrupt)
    assert features.extract_missing(feature_set) == 70
    assert features.extract_missing(feature_set) == 0
    other = str(swatches.folder / "2.png")
    swatches.campaign.images.filter(file_name="0.png").update(path=other, digest="other")
    assert features.extract_missing(feature_set) == 2
    vectors = features.Stored(feature_set).vectors(np.arange(4))
    np.testing.assert_array_equal(vectors[:2], vectors[2:4])


def test_imported_features_need_no_backbone_and_match_by_annotation_id(swatches, tmp_path):
    order = np.random.default_rng(0).permutation(121)
    np.savez(tmp_path / "f.npz", id=order, features=np.vstack([swatches.truth, [0] * 4])[order])
    imported = json.loads(run("import_features", tmp_path / "f.npz", "--json"))
    assert imported == {"objects": 120, "dimensions": 4, "unmatched": 1}
    assert training.train(swatches.campaign)["mean_ap"] == 1
    with pytest.raises(UserError, match="cannot be computed for a new photo"):
        descriptions.describe(swatches.campaign, swatches.folder / "0.png")


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_features_are_imported_without_a_copy_and_held_in_half_their_size(
    swatches, tmp_path, monkeypatch
):
    monkeypatch.setattr(features, "BLOCK", 4)
    vectors = np.random.default_rng(0).standard_normal((120, 4096), np.float32)
    np.savez(path := tmp_path / "f.npz", id=np.arange(120), features=vectors)
    size, space = vectors.nbytes, Space.fit(vectors)
    assert peak_bytes(lambda: features.import_features(swatches.campaign, path)) < 1.5 * size
    stored = features.Stored(features.choose(swatches.campaign, None))
    assert peak_bytes(lambda: stored.rows(space)) < 0.8 * size
    np.testing.assert_allclose(stored.rows(space)[:], space.rows(vectors), atol=1e-4)


def test_search_learns_from_the_votes_on_each_attributes_own_sample(swatches, monkeypatch):
    swatches.campaign.attributes.filter(name="red").update(retired=True)
    rows, columns = np.indices(swatches.truth.shape)
    with sheets.editing(swatches.campaign, swatches.ids) as batch:
        batch.add(Votes.of(rows, columns, 1 + rows, swatches.truth))
    monkeypatch.setattr(meanings, "PER_SIDE", 10)
    fitted, fit_prior = [], meanings.fit_prior
    monkeypatch.setattr(meanings, "fit_prior", lambda *a: fitted.append(a) or fit_prior(*a))
    training.train(swatches.campaign, feature_kind="simple")
    for column, (_, votes, rater) in zip((1, 2), fitted, strict=True):
        assert sorted(rater[rater > 0] - 1) == sorted(votes.first[rater == 0])
        assert (votes.first == rater - 1).sum() == 20
        assert ((votes.sign > 0) == swatches.truth[votes.first, column]).all()


def test_an_id_that_two_files_share_needs_its_source(swatches, tmp_path):
    swatches.campaign.instances.filter(annotation_id="80").update(annotation_id="0")
    np.savez(tmp_path / "f.npz", id=[0], features=[[1]])
    with pytest.raises(UserError, match="Add an array named source"):
        features.import_features(swatches.campaign, tmp_path / "f.npz")
    np.savez(tmp_path / "f.npz", id=[0], features=[[1]], source=["val.json"])
    features.import_features(swatches.campaign, tmp_path / "f.npz")
    assert features.Stored(features.choose(swatches.campaign, None)).ids.tolist() == [
        swatches.ids[80]
    ]


def test_without_the_extra_training_says_how_to_install_it(swatches, monkeypatch):
    monkeypatch.setattr(backbone, "installed", lambda: False)
    with pytest.raises(CommandError, match=r"pip install '.\[vision\]'"):
        run("train")


def test_a_campaign_without_labels_is_refused_before_any_extraction(make_campaign):
    campaign = make_campaign()
    with pytest.raises(UserError, match="no labels yet"):
        jobs.start_training(campaign, feature_kind="simple")
    assert not campaign.feature_sets.exists()


def test_training_runs_as_a_job(swatches):
    job = jobs.start_training(swatches.campaign, feature_kind="simple")
    assert jobs.start_training(swatches.campaign, feature_kind="simple") == job
    settle(swatches.campaign)
    assert jobs.latest_training(swatches.campaign).result["mean_ap"] > 0.85


def test_a_new_photo_is_described_within_its_box(trained, tmp_path):
    pixels = np.full((48, 96, 3), (30, 60, 230), np.uint8)
    pixels[:, 48:] = (230, 60, 30)
    pixels[::6, 48:] = pixels[1::6, 48:] = 0
    Image.fromarray(pixels).save(photo := tmp_path / "new.png")
    assert run("describe", photo, "--box=0,0,48,48") == "blue tile\n"
    words = run("describe", photo, "--box=48,0,48,48", "--category=cat").split()
    assert (sorted(words[:-1]), words[-1]) == (["red", "striped"], "cat")
    for box, message in [("200,0,5,5", "covers no part"), ("1,2,x,4", "four numbers")]:
        with pytest.raises(CommandError, match=message):
            run("describe", photo, f"--box={box}")
    with pytest.raises(CommandError, match=r"val\.json is damaged"):
        run("describe", trained.folder / "val.json")


def test_models_from_a_later_release_are_refused_rather_than_misread(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(packed, "VERSION", 2)
        stored = packed.pack(weights=[1])
    with pytest.raises(UserError, match="later cocoattr"):
        packed.unpack(stored)


def test_a_backbone_is_fine_tuned_stored_and_used(swatches, tmp_path, monkeypatch):
    needs.module("torch")
    needs.module("transformers")
    import safetensors.torch
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    tiny = Dinov2Config(hidden_size=24, num_hidden_layers=1, num_attention_heads=2, patch_size=56)
    Dinov2Model(tiny).save_pretrained(tmp_path / "tiny")
    (tmp_path / "tiny/preprocessor_config.json").write_text("{}")
    monkeypatch.setattr("cocoattr.recognition.settings.BACKBONE", str(tmp_path / "tiny"))
    monkeypatch.setattr(backbone, "BACKBONE_RATE", 1e-4)

    report = training.train(swatches.campaign, method="finetune", epochs=1)
    assert report["mean_ap"] > report["mean_chance"] + 0.2
    tuned = safetensors.torch.load(bytes(training.current(swatches.campaign).network))
    original = safetensors.torch.load_file(tmp_path / "tiny/model.safetensors")
    assert not torch.equal(tuned["layernorm.weight"], original["layernorm.weight"])
    reddest = int(swatches.colours[::2, 0].argmax()) * 2
    described = descriptions.describe(
        swatches.campaign, swatches.folder / f"{reddest}.png", (0, 0, 48, 48)
    )
    assert "red" in described["description"]
