import json

import pytest
from django.core.management import CommandError

from cocoattr.catalog.coco_files import PAPER_CATEGORIES
from cocoattr.catalog.models import Campaign
from discovery import candidates
from discovery.models import Candidate, Mention
from discovery.variants import group_of
from tests import needs
from tests.catalog.files import run


@pytest.fixture
def campaign(db):
    campaign = Campaign.objects.create(name="pets")
    for name in PAPER_CATEGORIES:
        campaign.categories.create(name=name)
    return campaign


def mine(tmp_path, text, name="corpus.txt"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    run("mine_words", tmp_path / name)
    return set(Mention.objects.values_list("category__name", "candidate__word", "count"))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("A FURRY cat is sleeping.", {("cat", "furry", 1), ("cat", "sleeping", 1)}),
        (
            "dirty wet on a of the cat in a of the shiny empty",
            {("cat", "wet", 1), ("cat", "shiny", 1)},
        ),
        (
            "Shiny buses. Happy people\nwet. A cat’s shiny",
            {("bus", "shiny", 1), ("person", "happy", 1), ("cat", "shiny", 1)},
        ),
        ("Two tasty hot dogs and a hotdog", {("hot dog", "tasty", 1)}),
        ("A soft teddy bear. A wet cathedral.", set()),
        ("An orange cat", {("cat", "orange", 1)}),
        ("A person surfing", {("person", "surfing", 1)}),
    ],
)
def test_adjectives_and_verbs_within_five_words_are_counted(campaign, tmp_path, text, found):
    assert mine(tmp_path, text) == found


def test_corpora_add_up_but_one_mined_twice_counts_once(campaign, tmp_path):
    captions = {"annotations": [{"caption": "A wet dog"}, {"caption": "furry"}]}
    mine(tmp_path, json.dumps(captions), "captions.json")
    mine(tmp_path, "Wet dogs. A wet cat.")
    mine(tmp_path, "\ufeffWet dogs.\r\nA wet cat.\r\n", "copy.txt")
    assert list(Candidate.objects.values_list("word", "mined")) == [("wet", 3)]


def test_a_file_that_is_no_corpus_is_refused(campaign, tmp_path):
    with pytest.raises(CommandError, match=r"annotations\[0\]: .* `caption`"):
        mine(tmp_path, '{"annotations": [{"bbox": []}]}')
    with pytest.raises(CommandError, match="is empty"):
        mine(tmp_path, "")


def test_real_captions_give_each_category_its_own_words(campaign):
    result = run("mine_words", needs.shared("data/coco/annotations/captions_val2017.json"))
    assert {"standing", "sitting", "parked", "grazing"} <= result["top"].keys()
    assert not {"is", "are", "hot"} & result["top"].keys()
    for name, word in (("zebra", "grazing"), ("airplane", "flying"), ("pizza", "sliced")):
        category = campaign.categories.get(name=name).pk
        assert any(word in candidates.hints(campaign, category, seed) for seed in range(15))


def test_spellings_and_inflections_share_a_group_and_other_words_do_not():
    families = [
        "sit,sits,sitting,sat,sittting",
        "smile,smiles,smiling,smilling",
        "striped,stripes",
        "stripped",
        "multi-coloured,multicolored,multi color",
        "grey,gray",
        "flying,flies,flew",
        "old,older",
        "sautéed,sauteed",
        "fluffy,flufy",
        "cute",
        "cutting",
        "walking",
        "talking",
        "=1+1",
        "полосатый",
    ]
    keys = [{group_of(word) for word in family.split(",")} for family in families]
    assert [family for family, key in zip(families, keys, strict=True) if len(key) > 1] == []
    assert len(set().union(*keys)) == len(families)
