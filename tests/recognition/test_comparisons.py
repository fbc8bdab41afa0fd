from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import kinds, tokens, workers
from cocoattr.jobs.settling import settle
from cocoattr.recognition import comparisons, index, jobs, training
from tests.cast import Person


@pytest.fixture
def running(swatches):
    Campaign.objects.filter(pk=swatches.campaign.pk).update(state="running", stage="done")
    return swatches


def greener(swatches, assignment):
    """The form of someone who looks at the page and picks the greener of each pair."""
    page = kinds.registry["comparison"].context(assignment, lambda pk, category: pk)
    green = swatches.colours[np.searchsorted(swatches.ids, page["pairs"]), 1]
    return {
        f"pair{at}": ["equal" if abs(left - right) < 10 else "left" if left > right else "right"]
        for at, (left, right) in enumerate(green)
    }


def test_comparisons_teach_a_ranker_what_labels_never_said(running):
    assert comparisons.request(running.invisible, 150) == {"pairs": 150, "assignments": 45}
    for name in "abc":
        person = Person(running.campaign, name)
        while assignment := person.take():
            person.submit(assignment, **greener(running, assignment))
    assert comparisons.status(running.campaign) == {"answered": 45, "waiting": 0}
    assert training.train(running.campaign, feature_kind="simple")["rankers"] == 1
    scores = index.of(running.campaign).scores(running.invisible, relative=True)
    assert np.corrcoef(scores, running.colours[:, 1])[0, 1] > 0.85


def test_a_pair_is_asked_once_however_often_more_are_requested(running):
    running.campaign.images.exclude(file_name__in=["0.png", "2.png"]).update(status="withdrawn")
    assert comparisons.request(running.red, 4)["pairs"] == 4
    assert comparisons.request(running.red, 50)["pairs"] == 2
    with pytest.raises(UserError, match="No new pair"):
        comparisons.request(running.red, 1)


def test_comparisons_on_a_retired_attribute_are_no_longer_bought(running):
    for attribute in (running.red, running.blue):
        comparisons.request(attribute, 10)
    running.campaign.attributes.filter(name="red").update(retired=True)
    jobs.withdraw_retired(running.campaign)
    jobs.repost_dropped(running.campaign)
    assert comparisons.status(running.campaign)["waiting"] == 3
    assert Person(running.campaign, "a").take().hit.payload["attribute"] == running.blue.pk


def drop_the_page(running):
    """One worker answers a page, a photo on it is withdrawn, and a second worker finds no work.

    Returns the pairs without that photo.
    """
    comparisons.request(running.red, 10)
    first = Person(running.campaign, "a")
    assignment = first.take()
    first.submit(assignment, **greener(running, assignment))
    pairs = assignment.hit.payload["pairs"]
    photo = running.campaign.images.filter(instances=pairs[0][0])
    gone = set(photo.get().instances.values_list("id", flat=True))
    photo.update(status="withdrawn")
    assert Person(running.campaign, "early").take() is None
    return [pair for pair in pairs if gone.isdisjoint(pair)]


def test_a_withdrawn_photo_costs_only_its_own_pairs(running):
    kept = drop_the_page(running)
    settle(running.campaign)
    jobs.repost_dropped(running.campaign)
    assert comparisons.status(running.campaign)["waiting"] == 2
    assert Person(running.campaign, "a").take() is None
    for name in "bc":
        person = Person(running.campaign, name)
        assignment = person.take()
        assert assignment.hit.payload["pairs"] == kept
        person.submit(assignment, **greener(running, assignment))
    rows = comparisons.answers(running.campaign)[running.red.pk]
    times = Counter(map(tuple, rows[:, :2].tolist()))
    assert [list(pair) for pair, count in times.items() if count == 3] == kept
    assert len(kept) > 5


def test_what_a_researcher_withdrew_is_never_posted_again(running):
    drop_the_page(running)
    comparisons.request(running.blue, 10)
    comparisons.withdraw(running.campaign)
    jobs.repost_dropped(running.campaign)
    assert comparisons.status(running.campaign)["waiting"] == 0


def test_every_pair_needs_an_answer_unless_an_image_is_reported(running):
    comparisons.request(running.red, 1)
    person = Person(running.campaign, "a")
    assignment = person.take()
    with pytest.raises(UserError, match="Pair 1 has no answer"):
        person.submit(assignment, pair0=["both"])
    person.submit(assignment, broken=[str(assignment.hit.payload["pairs"][0][0])])
    assert comparisons.answers(running.campaign) == {}


def test_a_discarded_workers_comparisons_are_set_aside(running):
    comparisons.request(running.red, 1)
    person = Person(running.campaign, "a")
    person.submit(person.take(), pair0=["left"])
    assert len(comparisons.answers(running.campaign)[running.red.pk]) == 1
    workers.discard(person.worker)
    workers.recount(running.campaign, person.worker.pk)
    assert comparisons.answers(running.campaign) == {}
    assert comparisons.status(running.campaign)["waiting"] == 2


def test_a_worker_compares_by_keyboard(running, site, page, accessible):
    comparisons.request(running.red, 3)
    page.goto(site + tokens.work_url(Person(running.campaign, "a").sitting).removeprefix(site))
    expect(page.locator("#submit")).to_be_enabled()
    accessible(page)
    left = int(page.locator(".picture").first.get_attribute("data-object"))
    for key in ("a", "Enter", "s", "Enter", "d", "Control+Enter"):
        page.keyboard.press(key)
    expect(page.locator(".pair")).to_have_count(0)
    first, second, _ = comparisons.answers(running.campaign)[running.red.pk]
    assert first[0 if first[2] > 0 else 1] == left
    assert second[2] == 0
