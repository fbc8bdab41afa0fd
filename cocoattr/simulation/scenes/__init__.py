"""Drawn scenes whose true attributes are known, as COCO files with photos."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from cocoattr.algorithms.votes import Array
from cocoattr.base.progress import Progress, silent
from cocoattr.simulation.scenes import traits
from cocoattr.simulation.scenes.figures import Figure
from cocoattr.simulation.scenes.traits import ATTRIBUTES, CATEGORIES

WIDTH, HEIGHT, HORIZON = 480, 280, 170
PER_SCENE = 2
VAL_EVERY = 3


@dataclass(frozen=True)
class Scenes:
    folder: Path  # Holds the photos.
    files: list[Path]  # The train and val instance files.
    truth: Array  # Bool (objects, ATTRIBUTES). Row i has annotation id i + 1.


def draw(folder: Path, objects: int, seed: int = 0, progress: Progress = silent) -> Scenes:
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    names = list(CATEGORIES)
    categories = [{"id": i, "name": n, "supercategory": CATEGORIES[n]} for i, n in enumerate(names)]
    splits: dict[str, Any] = {
        split: {"categories": categories, "images": [], "annotations": []}
        for split in ("train", "val")
    }
    truth = np.zeros((objects, len(ATTRIBUTES)), bool)
    for number, first in enumerate(range(0, objects, PER_SCENE), start=1):
        progress(first / objects, "Drawing scenes")
        split = splits["train" if number % VAL_EVERY else "val"]
        setting = traits.weather(rng)
        scene = _backdrop(setting, rng)
        for place, row in enumerate(range(first, min(first + PER_SCENE, objects))):
            category = int(rng.integers(len(names)))
            true = traits.sample(names[category], setting, rng)
            truth[row] = [name in true for name in ATTRIBUTES]
            outline = _place(scene, Figure(names[category], true, rng), place, rng)
            ids = {"id": row + 1, "image_id": number, "category_id": category, "iscrowd": 0}
            split["annotations"].append(ids | outline)
        name = f"scene-{number:05}.jpg"
        scene.save(folder / name, quality=90)
        split["images"].append({"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT})
    files = [folder / f"instances_{split}.json" for split in splits]
    for path, content in zip(files, splits.values(), strict=True):
        path.write_text(json.dumps(content))
    return Scenes(folder, files, truth)


def _backdrop(setting: set[str], rng: np.random.Generator) -> Image.Image:
    night, rain, snow = (name in setting for name in ("at night", "in the rain", "in the snow"))
    sky = np.array((24, 32, 72) if night else (128, 142, 160) if rain or snow else (120, 186, 232))
    ground = np.array((208, 218, 232) if snow else (126, 176, 104)) * (0.5 if night else 1)
    scene = Image.new("RGB", (WIDTH, HEIGHT), tuple((sky + rng.integers(-8, 9, 3)).tolist()))
    pen = ImageDraw.Draw(scene)

    def scatter(count: int, height: int) -> list[list[int]]:
        return rng.integers(0, (WIDTH, height), (count, 2)).tolist()

    for x, y in scatter(70 if night else 0, HORIZON):
        pen.ellipse((x, y, x + 2, y + 2), (255, 240, 170))
    for x, y in scatter(3, 40):
        hill = (x - 150, HORIZON - 10 - y, x + 150, HORIZON + 90)
        pen.ellipse(hill, tuple((ground * 0.86).astype(int).tolist()))
    pen.rectangle((0, HORIZON, WIDTH, HEIGHT), tuple(ground.astype(int).tolist()))
    for x, y in scatter(170 if rain else 0, HEIGHT):
        pen.line((x, y, x - 5, y + 14), (190, 220, 255), 2)
    for x, y in scatter(150 if snow else 0, HEIGHT):
        pen.ellipse((x, y, x + 5, y + 5), (255, 255, 255))
    return scene


def _place(
    scene: Image.Image, figure: Figure, place: int, rng: np.random.Generator
) -> dict[str, Any]:
    """Paste the figure into its half of the scene, and return its box, area and mask."""
    from pycocotools import mask as masks

    side = int(rng.integers(180, WIDTH // PER_SCENE - 10))
    left = place * WIDTH // PER_SCENE + int(rng.integers(WIDTH // PER_SCENE - side))
    corner = (left, HEIGHT - side - int(rng.integers(4, 30)))
    flip = rng.random() < 0.5 and "parked" not in figure.traits
    layers = [
        layer.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if flip else layer
        for layer in (Image.alpha_composite(figure.aura, figure.body), figure.body.getchannel("A"))
    ]
    whole, shape = (layer.resize((side, side)) for layer in layers)
    scene.paste(whole, corner, whole)
    covered = Image.new("L", scene.size)
    covered.paste(shape, corner)
    rle = masks.encode(np.asfortranarray(np.asarray(covered) > 127, np.uint8))
    return {
        "bbox": masks.toBbox(rle).tolist(),
        "area": int(masks.area(rle)),
        "segmentation": {"size": rle["size"], "counts": rle["counts"].decode()},
    }
