import pytest

from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign, Category

COLUMNS = ["campaign_id", "name", "supercategory", "retired", "coco"]


@pytest.fixture
def campaign(db):
    return Campaign.objects.create(name="bulk")


def test_rows_arrive_whole_and_in_order_whatever_their_types(campaign):
    # Booleans send the middle chunk by another route than its neighbours.
    rows = [(campaign.pk, f"{i}\t\\\n猫", "", i // 1000 == 1 or 0, "{}") for i in range(3500)]
    bulk.insert(Category, COLUMNS, rows)
    assert list(Category.objects.order_by("id").values_list(*COLUMNS)) == rows


def test_a_mistake_found_while_making_the_rows_reaches_the_caller(campaign):
    def rows():
        yield from ((campaign.pk, str(i), "", 0, "{}") for i in range(2500))
        raise UserError("Row 2501 is bad.")

    with pytest.raises(UserError, match="Row 2501"):
        bulk.insert(Category, COLUMNS, rows())
