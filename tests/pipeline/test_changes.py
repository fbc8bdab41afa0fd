"""Attributes and categories change in mid-campaign, at a price that is known beforehand."""

import numpy as np
import pytest

from cocoattr.base.errors import UserError
from cocoattr.catalog.coco_import import import_coco
from cocoattr.crowd import counting, hits, sheets
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import changes, lifecycle
from cocoattr.pipeline.changes import Change
from tests.cast import Person, work_until_idle


class Study:
    def __init__(self, make_campaign):
        self.campaign = make_campaign(
            objects=60, attributes=4, strategy="distance", questions=2, page_size=11
        )
        lifecycle.start(self.campaign)
        self.people = [Person(self.campaign, name) for name in "abc"]
        self.words = list(self.campaign.attributes.values_list("id", flat=True))
        self.kinds = dict(self.campaign.categories.values_list("name", "id"))

    def work(self):
        work_until_idle(self.campaign, self.people)
        assert self.campaign.stage == "done"
        assert counting.rebuild(self.campaign, repair=False) == 0
        return sheets.load(self.campaign, self.campaign.sheets.values_list("pk", flat=True))

    def halfway(self):
        settle(self.campaign)
        for person in self.people:
            person.work()
        settle(self.campaign)
        assert hits.waiting(self.campaign, "economic").exists()

    def active(self):
        return list(self.campaign.attributes.filter(retired=False).values_list("name", "column"))


@pytest.fixture
def study(make_campaign):
    return Study(make_campaign)


def test_a_redefined_attribute_is_asked_anew_and_its_old_votes_stay(study):
    campaign, before = study.campaign, study.work()
    change = Change("redefine_attribute", study.words[:1], definition="Stricter.")
    quote = changes.quote(campaign, change)
    assert campaign.attributes.count() == 4 and not hits.waiting(campaign).exists()
    assert quote.cost > 0 and "word 0" in quote.summary

    changes.apply(campaign, change)
    after = study.work()

    assert study.active()[-1] == ("word 0", 4)
    assert campaign.attributes.get(column=0).name == "word 0 (version 1)"
    assert (after.labels[after.seed, 4] >= 0).all()
    assert np.array_equal(after.counts()[0][:, 0], before.counts()[0][:, 0])
    assert 0.7 < quote.answers / (len(after.votes) - len(before.votes)) < 2


def test_an_added_attribute_reopens_a_finished_campaign(study):
    study.work()
    changes.apply(study.campaign, Change("add_attribute", name="shiny", type="surface"))
    batch = study.work()
    assert (batch.labels[batch.seed, 4] >= 0).all()


@pytest.mark.parametrize(
    ("ask_again", "last"), [(True, ("damp", 4)), (False, ("word 3", 3))], ids=["anew", "synonyms"]
)
def test_merged_attributes_become_one(study, ask_again, last):
    change = Change("merge_attributes", study.words[:2], name="damp", ask_again=ask_again)
    assert (changes.apply(study.campaign, change).cost > 0) == ask_again
    assert len(study.active()) == 3 and study.active()[-1] == last
    assert "damp" in dict(study.active())


def test_a_retired_attribute_and_category_leave_the_pool_at_once(study):
    study.halfway()
    column = int(hits.waiting(study.campaign)[0].slots["attribute"][0])
    for change in [
        Change("retire_attribute", [study.words[column]]),
        Change("retire_category", [study.kinds["bus"]]),
    ]:
        assert changes.apply(study.campaign, change).cost == 0
    batch = study.work()

    buses = np.isin(
        batch.ids, study.campaign.instances.filter(category__name="bus").values_list("id")
    )
    assert (batch.labels[~batch.seed, column] == -1).all()
    assert (batch.labels[~batch.seed & buses] == -1).all()
    assert ((batch.labels[~batch.seed & ~buses] >= 0).sum(axis=1) == 2).all()

    assert changes.apply(study.campaign, Change("restore_category", [study.kinds["bus"]])).cost > 0
    assert ((study.work().labels >= 0).sum(axis=1) >= 2).all()


def test_merging_categories_keeps_every_label_and_asks_nothing(study):
    before = study.work()
    ids = [study.kinds["cat"], study.kinds["dog"]]
    changes.apply(study.campaign, Change("merge_categories", ids, name="pet"))
    after = study.work()
    assert study.campaign.instances.filter(category__name="pet").count() == 40
    assert np.array_equal(after.labels, before.labels)
    assert study.campaign.fits.count() == 2


@pytest.mark.parametrize("names", [["cat"], ["cat", "dog"]], ids=["renamed", "merged"])
def test_a_file_imported_again_adds_nothing_after_its_categories_changed(study, tmp_path, names):
    action = "merge_categories" if names[1:] else "redefine_category"
    changes.apply(study.campaign, Change(action, [study.kinds[n] for n in names], name="pet"))
    [file] = tmp_path.glob(f"photos-{study.campaign.pk}/*.json")
    assert import_coco(study.campaign, file)["skipped"] == {"already_imported": 60}
    assert study.campaign.categories.count() == len(study.kinds)


def test_more_objects_are_priced_like_those_so_far(study):
    study.work()
    assert changes.quote_objects(study.campaign, 600).answers > 600 * 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: Change("explode"), "is no change"),
        (lambda s: Change("add_attribute", name="WORD 1"), "Merge with it"),
        (lambda s: Change("add_attribute"), "needs a name"),
        (lambda s: Change("retire_attribute", s.words), "at least one attribute"),
        (lambda s: Change("retire_attribute", [10**6]), "no such attribute"),
        (lambda s: Change("restore_attribute", s.words[:1]), "is not retired"),
        (lambda s: Change("merge_attributes", s.words[:1] * 2), "at least two"),
        (lambda s: Change("redefine_attribute", s.words[:1]), "Nothing would change"),
        (lambda s: Change("redefine_category", [s.kinds["cat"]], name="Dog"), "Merge into it"),
    ],
)
def test_a_bad_change_is_refused_with_its_cause(study, change, message):
    for action in (changes.quote, changes.apply):
        with pytest.raises(UserError, match=message):
            action(study.campaign, change(study))
    assert len(study.active()) == 4
