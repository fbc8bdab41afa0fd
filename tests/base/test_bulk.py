import pytest
from django.utils.safestring import SafeString

from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign, Category
from economic.models import Block

COLUMNS = ["campaign_id", "name", "supercategory", "retired", "coco"]


@pytest.fixture
def campaign(db):
    return Campaign.objects.create(name="bulk")


def test_rows_arrive_whole_and_in_order_whatever_their_types(campaign):
    # A value of another type sends the second chunk by another route than its neighbours.
    odd = {1500: SafeString("odd")}
    rows = [(campaign.pk, f"{i}\t\\\n猫", odd.get(i, ""), i % 2 == 1, "{}") for i in range(3500)]
    bulk.insert(Category, COLUMNS, rows)
    assert list(Category.objects.order_by("id").values_list(*COLUMNS)) == rows


def test_a_mistake_found_while_making_the_rows_reaches_the_caller(campaign):
    def rows():
        yield from ((campaign.pk, str(i), "", 0, "{}") for i in range(2500))
        raise UserError("Row 2501 is bad.")

    with pytest.raises(UserError, match="Row 2501"):
        bulk.insert(Category, COLUMNS, rows())


def test_bytes_of_any_value_and_length_go_in_and_come_back_joined(campaign):
    values = [b"PGCOPY\n\xff\r\n\0", b"", bytes(range(256)) * 4000, b"\\x00\t"]
    columns = ["campaign_id", "number", "rules", "wanted", "version", "records", "voters", "gold"]
    rows = [(campaign.pk, i, "", i == 1, 0, v, b"", v[::-1]) for i, v in enumerate(values)]
    bulk.insert(Block, columns, rows)

    blocks = campaign.blocks.order_by("number")
    assert [block.wanted for block in blocks] == [False, True, False, False]
    assert bulk.joined(blocks, "records", "voters", "gold") == [
        b"".join(values),
        b"",
        b"".join(value[::-1] for value in values),
    ]
    assert bulk.joined(blocks.filter(rules="it's 100%"), "records") == [b""]
