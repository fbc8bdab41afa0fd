from collections import Counter

import pytest
from playwright.sync_api import expect

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Object
from cocoattr.crowd import submissions, tokens
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from discovery import candidates, planning
from tests.cast import Person


@pytest.fixture
def started(make_campaign):
    def start(**options):
        campaign = make_campaign(attributes=0, quiz=True, **options)
        lifecycle.start(campaign)
        settle(campaign)
        return campaign

    return start


def words(campaign):
    return dict(campaign.candidates.values_list("word", "suggested"))


def test_each_category_gets_its_pages_of_distinct_pairs_once(started):
    campaign = started(objects=7, discovery_pages=2)
    assert not planning.advance(campaign)
    pairs = [hit.payload["objects"] for hit in campaign.hits.all()]
    kinds = [{Object.objects.get(pk=pk).category.name for pk in pair} for pair in pairs]
    assert Counter(kind for (kind,) in kinds) == {"cat": 2, "dog": 1, "bus": 1}
    assert len({frozenset(pair) for pair in pairs if pair[0] != pair[1]}) == 4


def test_typed_words_become_candidates_once_and_need_no_quiz(started):
    campaign = started(discovery_pages=1)
    ann = Person(campaign, "ann")
    while assignment := ann.take():
        form = {"left": [" Furry,wet ; furry."], "right": ['=1+1, a,"b"']}
        for _ in range(2):
            submissions.submit(ann.sitting.pk, assignment.pk, form)
    assert words(campaign) == {"furry": 3, "wet": 3, "=1+1": 3, 'a,"b"': 3}
    assert planning.advance(campaign) and planning.progress(campaign) == (3, 3)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"left": [" , "]}, "at least one word"),
        ({"left": ["wet"], "right": ["Wet"]}, "under both"),
        ({"left": ["x" * 41]}, "too long"),
        ({"left": [",".join("abcdefghijk")]}, "best 10"),
        ({"left": ["a\0b"]}, "cannot be stored"),
    ],
)
def test_a_bad_answer_is_sent_back_and_can_be_mended(started, form, message):
    campaign = started()
    ann = Person(campaign, "ann")
    assignment = ann.take()
    with pytest.raises(UserError, match=message):
        submissions.submit(ann.sitting.pk, assignment.pk, form)
    assert submissions.submit(ann.sitting.pk, assignment.pk, {"alike": ["1"]}).state == "counted"
    assert words(campaign) == {}


def test_the_page_works_by_keyboard_and_keeps_words_as_text(site, started, page, accessible):
    campaign = started()
    hostile = "<script>alert(1)</script>"
    candidates.suggest(campaign, campaign.categories.get(name="cat").pk, [hostile, "calm", "wet"])
    page.goto(site + tokens.work_url(Person(campaign, "ann").sitting).removeprefix(site))
    expect(page.locator("#submit")).to_be_enabled()
    accessible(page)
    page.keyboard.type("furry, round")
    page.keyboard.press("Enter")
    page.get_by_role("button", name=hostile).click()
    page.reload()
    expect(page.get_by_label("left cat")).to_have_value("furry, round")
    expect(page.get_by_label("right cat")).to_have_value(f"{hostile}, ")
    expect(page.locator("#submit")).to_be_enabled()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading")).to_contain_text("dog")
    assert words(campaign) == {hostile: 2, "calm": 1, "wet": 1, "furry": 1, "round": 1}
