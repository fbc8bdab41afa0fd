import numpy as np
import pytest

from cocoattr.base.errors import UserError
from cocoattr.recognition import features, index, searches, teaching, training
from cocoattr.recognition.models import PersonalLabel


def near(trained, red):
    return int(trained.ids[np.abs(trained.colours[:, 0] - red).argmin()])


def test_results_have_every_wanted_attribute_and_no_unwanted_one(trained, people):
    search = searches.start(trained.campaign, people[0], [trained.red], [trained.blue])
    colours = trained.colours_of(searches.results(search, count=10))
    assert (colours[:, 0] > 127).all()
    assert (colours[:, 2] <= 127).all()


def test_feedback_narrows_from_both_sides_and_implies_a_pair(trained, people):
    search = searches.start(trained.campaign, people[0], [trained.striped])
    low, high = near(trained, 40), near(trained, 215)
    searches.narrow(search, trained.red, 1, low)
    assert not PersonalLabel.objects.exists()
    searches.narrow(search, trained.red, -1, high)
    found = searches.results(search, count=10)
    assert np.abs(trained.colours_of(found)[:, 0] - 127).mean() < 45
    assert list(PersonalLabel.objects.values_list("first", "second", "sign")) == [(high, low, 1)]

    searches.retract(search, search.wishes.last().pk)
    assert not PersonalLabel.objects.exists()


def test_impossible_feedback_moves_the_users_model_towards_it(trained, people):
    search = searches.start(trained.campaign, people[0], [trained.striped])
    low, high = near(trained, 70), near(trained, 190)
    searches.narrow(search, trained.red, 1, high)
    searches.narrow(search, trained.red, -1, low)
    assert teaching.taught(people[0], trained.campaign) == {"given": 0, "inferred": 7}
    objects = index.of(trained.campaign)
    generic, personal = (objects.scores(trained.red, True, user) for user in (None, people[0]))
    low, high = objects.row(low), objects.row(high)
    assert personal[high] - personal[low] < generic[high] - generic[low]


def test_a_user_for_whom_yellow_is_not_red_gets_purer_reds_until_forgotten(trained, people):
    user, other = people[:2]
    asked = []
    for _ in range(10):
        (one,) = teaching.next_question(user, trained.red)
        asked.append(one.pk)
        ((red, green, _),) = trained.colours_of([one])
        teaching.teach(user, trained.red, one.pk, None, 1 if red > 127 > green else -1)
    assert len(set(asked)) == 10

    def greenness(who, **options):
        search = searches.start(trained.campaign, who, [trained.red])
        return trained.colours_of(searches.results(search, **options))[:, 1].mean()

    generic = greenness(user, personal=False)
    assert greenness(user) < generic - 30
    assert greenness(other) == generic
    assert searches.spectrum(trained.red, user) != searches.spectrum(trained.red)
    training.train(trained.campaign)
    assert greenness(user) < generic - 30

    teaching.forget(user, trained.campaign)
    assert list(trained.campaign.searches.values_list("user", flat=True)) == [other.pk]
    assert greenness(user) == generic


def test_a_second_answer_about_a_pair_replaces_the_first(trained, people):
    one, other = (o.pk for o in teaching.next_question(people[0], trained.red, pair=True))
    teaching.teach(people[0], trained.red, one, other, 1)
    teaching.teach(people[0], trained.red, other, one, 1)
    assert list(PersonalLabel.objects.values_list("first", "sign")) == [(one, -1)]


def test_the_spectrum_runs_from_least_to_most(trained):
    red = trained.colours_of(searches.spectrum(trained.red))[:, 0]
    assert len(red) == searches.SPECTRUM
    assert np.corrcoef(red, np.arange(len(red)))[0, 1] > 0.8


def test_a_withdrawn_photo_leaves_the_results_at_once(trained, people):
    search = searches.start(trained.campaign, people[0], [trained.red])
    first = searches.results(search)[0]
    trained.campaign.images.filter(pk=first.image_id).update(status="withdrawn")
    found = searches.results(search)
    assert len(found) == searches.RESULTS
    assert first not in found


def test_mistakes_are_named_and_store_nothing(trained, people, make_swatches):
    campaign, user = trained.campaign, people[0]
    with pytest.raises(UserError, match="no model of “invisible”"):
        searches.start(campaign, user, [trained.invisible])
    with pytest.raises(UserError, match="both have and lack"):
        searches.start(campaign, user, [trained.red], [trained.red])
    elsewhere = make_swatches(name="elsewhere")
    with pytest.raises(UserError, match="not among those that can be searched"):
        teaching.teach(user, trained.red, int(elsewhere.ids[0]), None, 1)
    with pytest.raises(UserError, match="no classifiers yet"):
        searches.start(elsewhere.campaign, user, [elsewhere.red])
    assert not user.searches.exists()
    assert not PersonalLabel.objects.exists()


def test_imported_features_are_searched_without_photos(swatches, people, tmp_path):
    swatches.campaign.images.update(status="waiting")
    np.savez(tmp_path / "f.npz", id=np.arange(len(swatches.ids)), features=swatches.colours)
    features.import_features(swatches.campaign, tmp_path / "f.npz")
    training.train(swatches.campaign)
    found = searches.results(searches.start(swatches.campaign, people[0], [swatches.red]))
    assert len(found) == searches.RESULTS
    assert (swatches.colours_of(found)[:, 0] > 127).all()
