"""Small COCO files, and the commands that read them."""

import io
import json

from django.core.management import call_command
from PIL import Image


def annotation(id=1, **fields):
    return {"id": id, "image_id": 1, "category_id": 1, "bbox": [50, 40, 100, 80], **fields}


def photo_entry(id=1, file_name="a.png", **fields):
    return {"id": id, "file_name": file_name, "width": 200, "height": 160, **fields}


def write(folder, name="instances.json", **parts):
    content = {
        "images": [photo_entry()],
        "categories": [{"id": 1, "name": "cat", "supercategory": "animal"}],
        "annotations": [annotation()],
        **parts,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(content, indent=1))
    return folder / name


def paint(path, colour="navy", size=(200, 160)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path)
    return path


def run(command, *arguments, campaign="pets"):
    out = io.StringIO()
    arguments = [*map(str, arguments), "--campaign", campaign, "--json"]
    call_command(command, *arguments, stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue())
