"""Small campaigns, and people to work in them."""

import json
import uuid

import numpy as np
from PIL import Image, ImageDraw

from cocoattr.catalog import coco_import, vocabulary
from cocoattr.crowd import handout, sittings, submissions, workers
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle
from exhaustive import gold_grids

CATEGORIES = {"cat": "animal", "dog": "animal", "bus": "vehicle"}
TYPES = ["action", "emotion", "surface"]


def write_coco(folder, objects=12, categories=CATEGORIES):
    """A COCO file with one drawn photo for every ten objects. Annotation ids count from 1."""
    folder.mkdir(parents=True, exist_ok=True)
    photo = Image.new("RGB", (640, 256), "steelblue")
    boxes = [[8 + 126 * (i % 5), 8 + 124 * (i // 5), 100, 100] for i in range(10)]
    for i, (x, y, width, height) in enumerate(boxes):
        ImageDraw.Draw(photo).ellipse([x, y, x + width, y + height], (25 * i, 200 - 15 * i, 60))
    images = [
        {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 256}
        for i in range(-(-objects // 10))
    ]
    for image in images:
        photo.putpixel((0, 0), (image["id"] % 256, image["id"] // 256, 0))
        photo.save(folder / image["file_name"], comment=image["file_name"])
    content = {
        "images": images,
        "categories": [
            {"id": i, "name": name, "supercategory": parent}
            for i, (name, parent) in enumerate(categories.items())
        ],
        "annotations": [
            {"id": i + 1, "image_id": i // 10, "category_id": i % len(categories)}
            | {"bbox": boxes[i % 10], "area": 10_000, "iscrowd": 0, "segmentation": []}
            for i in range(objects)
        ],
    }
    (folder / "instances.json").write_text(json.dumps(content))
    return folder / "instances.json"


def make_campaign(folder, objects=12, attributes=6, owner=None, name=None, **settings):
    """A draft campaign with photos and a vocabulary. There is no quiz unless asked for."""
    name = name or f"campaign {uuid.uuid4().hex[:6]}"
    campaign = lifecycle.create(name, owner, **{"quiz": False, "random_seed": 1, **settings})
    photos = folder / f"photos-{campaign.pk}"
    coco_import.import_coco(campaign, write_coco(photos, objects), images=photos)
    entries = [vocabulary.Entry(f"word {i}", TYPES[i % 3], "") for i in range(attributes)]
    if entries:
        vocabulary.add_attributes(campaign, entries)
    return campaign


def truth(slots):
    """What a careful person answers: a fixed pattern with a yes in every three questions."""
    return ((slots["object"] + slots["attribute"]) % 3 == 0).astype(np.int8)


def ticks(answers):
    return {"yes": [str(position) for position in np.flatnonzero(answers)]}


def make_gold(campaign, pool=None):
    grid = gold_grids.propose(campaign, pool)
    gold_grids.save(campaign, grid, truth(grid.slots))
    return grid


class Person:
    """A team member who works through the same functions as the pages do."""

    def __init__(self, campaign, name, answer=truth, **terms):
        self.answer = answer
        self.worker = workers.join(campaign, "team", name, name)
        self.sitting = sittings.begin(self.worker, uuid.uuid4().hex, **{"confirmed": True, **terms})

    def take(self):
        self.sitting, assignment = handout.current(self.sitting.pk)
        self.worker = self.sitting.worker
        return assignment

    def submit(self, assignment, **more):
        form = ticks(self.answer(assignment.slots)) | more
        return submissions.submit(self.sitting.pk, assignment.pk, form)

    def work(self, most=10_000):
        """Do pages until there is none, and say how many."""
        for done in range(most):
            if (assignment := self.take()) is None:
                return done
            self.submit(assignment)
        return most


def work_until_idle(campaign, people):
    """Tick and work in turns until nobody gets a page."""
    idle = 0
    while idle < 2:
        settle(campaign)
        idle = 0 if sum(person.work() for person in people) else idle + 1
    campaign.refresh_from_db()
