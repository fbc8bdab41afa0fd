from decimal import Decimal

import pytest
from django.db import IntegrityError, connection, transaction

from cocoattr.base import prepared
from cocoattr.catalog.models import Campaign, Category
from cocoattr.crowd.models import Hit

pytestmark = pytest.mark.django_db


@prepared.query
def named(text, ids, *, retired):
    found = Category.objects.filter(name__contains=text, id__in=ids, retired=retired)
    return found.select_related("campaign").order_by("id")


@prepared.query
def wages(pk):
    return Campaign.objects.filter(pk=pk, name__startswith="100%").values_list("hourly_wage")


@pytest.fixture
def campaign():
    return Campaign.objects.create(name="100% 'sure'", hourly_wage=Decimal("12.50"))


def test_a_query_gives_what_the_orm_gives_for_any_arguments(campaign):
    names = ["cat", "c_t", "50%", "o'clock; --", "$1 %s", "猫"]
    ids = [
        campaign.categories.create(name=f"{name}{retired:d}", retired=retired).pk
        for name in names
        for retired in (False, True)
    ]
    for text in [*names, "", "%", "none"]:
        for among in (ids, ids[:5], []):
            for retired in (False, True):
                expected = list(named.__wrapped__(text, among, retired=retired))
                assert named(text, among, retired=retired) == expected


def test_rows_come_with_their_relations_and_python_values(campaign, django_assert_num_queries):
    pk = campaign.categories.create(name="cat").pk
    [found] = named("cat", [pk], retired=False)
    with django_assert_num_queries(0):
        assert found.retired is False
        assert found.campaign.created == campaign.created
    assert [tuple(row) for row in wages(campaign.pk)] == [(Decimal("12.50"),)]


def test_saving_adds_a_whole_row_and_then_changes_only_the_named_fields(campaign):
    hit = Hit(campaign=campaign, kind="a", places=3, packed_slots=b"\0'\xff", payload={"k": ["%s"]})
    prepared.save(hit)
    hit.kind, hit.places = "b", 2
    prepared.save(hit, "places")
    stored = Hit.objects.get()
    assert (stored.pk, stored.kind, stored.places) == (hit.pk, "a", 2)
    assert (bytes(stored.packed_slots), stored.payload) == (b"\0'\xff", {"k": ["%s"]})
    assert stored.created == hit.created


@pytest.mark.django_db(transaction=True)
def test_statements_outlive_a_rollback_and_a_new_connection(campaign):
    campaign.categories.create(name="cat")
    with pytest.raises(IntegrityError), transaction.atomic():
        prepared.save(Category(campaign=campaign, name="cat"))
    prepared.save(Category(campaign=campaign, name="dog"))
    connection.close()
    prepared.save(Category(campaign=campaign, name="bus"))
    assert campaign.categories.count() == 3
