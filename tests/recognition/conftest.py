import json

import numpy as np
import pytest
from PIL import Image

from cocoattr.catalog import coco_import, vocabulary
from cocoattr.crowd import sheets
from cocoattr.pipeline import lifecycle
from cocoattr.recognition import training

OBJECTS, SIDE = 120, 48


class Swatches:
    """A campaign of coloured squares, two to a photo. Row i is the object `ids[i]`.

    "red" and "blue" mean over half of that colour. Every other square is a striped zebra.
    """

    def __init__(self, folder, owner=None, name="swatches", splits=("train", "val")):
        self.folder = folder / name
        self.folder.mkdir()
        self.colours = np.random.default_rng(0).integers(256, size=(OBJECTS, 3))
        self.campaign = lifecycle.create(name, owner, quiz=False, random_seed=1)
        for split, rows in zip(splits, np.split(np.arange(OBJECTS), [80]), strict=True):
            coco_import.import_coco(self.campaign, self._write(split, rows), images=self.folder)
        names = ["red", "blue", "striped", "invisible"]
        entries = [vocabulary.Entry(name, "", "") for name in names]
        self.red, self.blue, self.striped, self.invisible = vocabulary.add_attributes(
            self.campaign, entries
        )
        self.ids = np.array(self.campaign.instances.order_by("id").values_list("id", flat=True))
        rows = np.arange(OBJECTS)
        self.truth = np.column_stack([self.colours[:, [0, 2]] > 127, rows % 2, rows * 0])
        with sheets.editing(self.campaign, self.ids) as batch:
            batch.seed[:] = rows % 4 < 2
            batch.imported = sheets.to_bytes(self.truth * 1.0)

    def colours_of(self, objects):
        return self.colours[np.searchsorted(self.ids, [one.pk for one in objects])]

    def _write(self, split, rows):
        images, annotations = [], []
        for first in rows[::2].tolist():
            pixels = np.repeat(self.colours[first : first + 2], SIDE, axis=0)[None].repeat(SIDE, 0)
            pixels[::6, SIDE:] = pixels[1::6, SIDE:] = 0
            Image.fromarray(pixels.astype(np.uint8)).save(self.folder / f"{first}.png")
            images.append({"id": first, "file_name": f"{first}.png", "width": 96, "height": 48})
            annotations += [
                {"id": first + i, "image_id": first, "category_id": i, "area": SIDE**2}
                | {"bbox": [i * SIDE, 0, SIDE, SIDE]}
                for i in (0, 1)
            ]
        categories = [{"id": 0, "name": "tile"}, {"id": 1, "name": "zebra"}]
        content = {"images": images, "annotations": annotations, "categories": categories}
        (path := self.folder / f"{split}.json").write_text(json.dumps(content))
        return path


@pytest.fixture
def people(db, django_user_model):
    """An owner, a viewer and an outsider."""
    names = ("owner", "viewer", "outsider")
    return [django_user_model.objects.create(username=name, is_staff=True) for name in names]


@pytest.fixture
def make_swatches(tmp_path, people):
    def make(**options):
        made = Swatches(tmp_path, people[0], **options)
        made.campaign.memberships.create(user=people[1])
        return made

    return make


@pytest.fixture
def swatches(make_swatches):
    return make_swatches()


@pytest.fixture
def trained(swatches):
    training.train(swatches.campaign, feature_kind="simple")
    return swatches
