import pytest
from django.core.management import CommandError

from cocoattr.base.errors import UserError
from cocoattr.catalog import vocabulary
from cocoattr.catalog.models import Attribute, Campaign
from tests import needs
from tests.catalog.files import run

pytestmark = pytest.mark.django_db


def load(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8", newline="")
    run("import_vocabulary", tmp_path / name)
    return list(Attribute.objects.values_list("name", "type", "definition"))


@pytest.mark.parametrize(
    "text",
    [
        "name,type,definition\nfurry,surface,Has fur.\nwet\n",
        "\ufeffWords\r\n\r\nDefinition;Attribute;TYPE\r\nHas fur.;furry;Surface\r\n;wet;\r\n;;\r\n",
        "name\tsupercategory\tdescription\nfurry\tsurface\tHas fur.\nwet\t\t\nWet\t\t\n",
    ],
)
def test_a_table_gives_names_types_and_definitions(tmp_path, text):
    assert load(tmp_path, "words.csv", text) == [("furry", "surface", "Has fur."), ("wet", "", "")]


def test_a_list_has_one_name_a_line_whatever_is_in_it(tmp_path):
    text = (
        '# Words\r\n- furry\r\n\r\n2. name\r\nname\r\n=1+1\r\na,"b"\r\n"open\r\n<script>\r\nFURRY'
    )
    names = [row[0] for row in load(tmp_path, "words.txt", text)]
    assert names == ["furry", "name", "=1+1", 'a,"b"', '"open', "<script>"]


def test_importing_again_keeps_columns_and_fills_in_details(tmp_path):
    load(tmp_path, "a.txt", "furry\nwet\n")
    rows = load(tmp_path, "b.csv", "name,type\ndry,\nWET,surface\n")
    assert rows == [("furry", "", ""), ("wet", "surface", ""), ("dry", "", "")]
    with pytest.raises(UserError, match="already has"):
        vocabulary.edit_attribute(Attribute.objects.get(name="dry"), name="Furry")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no attributes"),
        ("furry,surface\n", "line 1: a table needs a header"),
        ("name,type\nwet,surface\n,action\n", "line 3: An attribute needs a name"),
        ("name,type\nwet,surface\nwet,state\n", "line 3: 'wet' is also on line 2"),
        ("wet\nCategory\n", "line 2: 'Category' names a column"),
        ("wet\n" + "x" * 101, "line 2: .* over 100 characters"),
    ],
)
def test_a_bad_vocabulary_changes_nothing(tmp_path, text, message):
    with pytest.raises(CommandError, match=message):
        load(tmp_path, "words.csv", text)
    assert not Campaign.objects.exists()


def test_every_starter_attribute_has_a_type_and_a_definition():
    assert run("import_vocabulary", "--starter")["added"] > 50
    assert not Attribute.objects.filter(definition="").exists()
    assert set(Attribute.objects.values_list("type", flat=True)) == set(vocabulary.TYPES)


def test_the_released_datasets_names_import():
    names = needs.shared("data/coco-attributes-names.txt")
    assert run("import_vocabulary", names) == {"added": 204, "attributes": 204}


@pytest.mark.parametrize("header", ["Attributes", "Attribute Name", "word"])
def test_a_spreadsheets_heading_is_no_attribute(tmp_path, header):
    (tmp_path / "words.csv").write_text(f"{header}\nfurry\nwet\n")
    entries = vocabulary.read_vocabulary(tmp_path / "words.csv", "words.csv")
    assert [entry.name for entry in entries] == ["furry", "wet"]


def test_a_line_of_several_names_is_not_taken_for_one(tmp_path):
    (tmp_path / "words.txt").write_text("# Cats, dogs, cows\nfurry, wet, asleep\n")
    with pytest.raises(UserError, match=r"line 2: .* several names"):
        vocabulary.read_vocabulary(tmp_path / "words.txt", "words.txt")
