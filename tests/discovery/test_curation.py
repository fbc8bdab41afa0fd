import pytest

from cocoattr.base.errors import UserError
from cocoattr.catalog import vocabulary
from cocoattr.catalog.models import Campaign
from discovery import candidates, curation


@pytest.fixture
def campaign(db):
    campaign = Campaign.objects.create(name="pets")
    cat = campaign.categories.create(name="cat").pk
    candidates.suggest(campaign, cat, ["sitting", "sits", "seated", "stolen", "wet"])
    candidates.suggest(campaign, cat, ["sitting"])
    return campaign


def ids(campaign, *words):
    return list(campaign.candidates.filter(word__in=words).values_list("id", flat=True))


def attributes(campaign):
    return dict(campaign.attributes.filter(retired=False).values_list("name", "type"))


def test_variants_are_listed_together_with_the_most_used_first(campaign):
    rows = curation.with_candidates(campaign, curation.groups(campaign))
    assert [c.word for c in rows[0]["candidates"]] == ["sitting", "sits"]
    assert (rows[0]["times_suggested"], len(rows), curation.pending_count(campaign)) == (3, 4, 4)
    assert [row["words"] for row in curation.groups(campaign, search="SITS")] == [2]


def test_accepting_makes_one_attribute_a_group_and_later_variants_join_it(campaign):
    curation.set_type(campaign, ids(campaign, "sitting"), "Pose")
    for _ in range(2):
        curation.accept(campaign, ids(campaign, "sits", "sitting", "wet"))
    candidates.suggest(campaign, campaign.categories.get().pk, ["sat"])
    curation.accept(campaign, ids(campaign, "sat"))
    curation.set_type(campaign, ids(campaign, "wet"), "surface")
    assert attributes(campaign) == {"sitting": "pose", "wet": "surface"}
    assert curation.pending_count(campaign) == 2


def test_merging_accepted_words_leaves_one_attribute(campaign):
    curation.accept(campaign, ids(campaign, "sits", "sitting", "seated"))
    merged = curation.merge(campaign, ids(campaign, "sitting", "seated"), "sat down", "pose")
    assert attributes(campaign) == {"sat down": "pose"}
    assert {c.word for c in merged.candidates.all()} == {"sits", "sitting", "seated"}


def test_a_rejected_word_is_no_hint_until_it_is_reopened(campaign):
    cat = campaign.categories.get().pk
    curation.reject(campaign, ids(campaign, "stolen"))
    candidates.suggest(campaign, cat, ["stolen"])
    assert sorted(candidates.hints(campaign, cat, 0)) == ["seated", "sitting", "wet"]
    curation.reopen(campaign, ids(campaign, "stolen"))
    assert "stolen" in candidates.hints(campaign, cat, 0)


def test_undoing_removes_only_the_attributes_that_accepting_made(campaign):
    vocabulary.add_attributes(campaign, [vocabulary.Entry("Wet", "surface")])
    curation.accept(campaign, ids(campaign, "sits", "sitting", "wet"))
    curation.reopen(campaign, ids(campaign, "sitting", "wet"))
    assert attributes(campaign) == {"Wet": "surface"}
    assert not campaign.candidates.exclude(state="pending").exists()


def test_an_attribute_that_is_being_labelled_is_not_removed_from_here(campaign):
    curation.accept(campaign, ids(campaign, "wet"))
    Campaign.objects.update(stage="exhaustive")
    with pytest.raises(UserError, match="being labelled"):
        curation.reject(campaign, ids(campaign, "wet"))
    assert attributes(campaign) == {"wet": ""}


def test_another_campaigns_words_cannot_be_touched(campaign):
    with pytest.raises(UserError, match="not candidates of this campaign"):
        curation.reject(Campaign.objects.create(name="other"), ids(campaign, "wet"))
