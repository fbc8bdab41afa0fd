"""Feed damaged files to every reader, then draw, export or evaluate whatever they let in.

    python benchmarks/fuzz_readers.py [--seconds 60] [--seed 0] [--only ratings.csv study.npz]

A finding is any exception but `UserError`; its input is saved in a temporary folder. Set
DATABASE_URL to a scratch PostgreSQL database too, since that refuses more than SQLite does.
"""

import argparse
import copy
import io
import json
import os
import pickle
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import django
import numpy as np
from PIL import Image

OURS = tuple(
    str(Path(__file__).resolve().parents[1] / name)
    for name in ("cocoattr", "discovery", "benchmarks")
)
ODD_VALUES = [
    *(None, True, 0, -1, 0.5, 1e308, -1e308, 1e-320, 2**31, 2**63, 10**30, -(10**400)),
    *("", " ", "nan", "\0", "\ud800", "x" * 300, "=1+1", "../a.png", "a/" * 400, "id", "\n"),
    *([], {}, [[]], [1e308] * 4, [0, 0, 1e-9, 1e-9], [[1e308] * 8], {"id": []}, [{"id": {}}]),
]
ODD_BYTES = [b'"', b",", b";", b"\t", b"\r", b"\n", b"\0", b"\xff", b"'", b"-", b"1e999", b"\\"]
COCO = {
    "info": {"description": "pets"},
    "licenses": [{"id": 1, "name": "open"}],
    "images": [{"id": 1, "file_name": "a.png", "width": 80, "height": 60, "license": 1}],
    "categories": [{"id": 1, "name": "cat", "supercategory": "animal"}],
    "annotations": [
        {"id": n, "image_id": 1, "category_id": 1, "area": 2000, "iscrowd": 0} | fields
        for n, fields in enumerate(
            [
                {"bbox": [5, 5, 50, 40], "segmentation": [[5, 5, 55, 5, 55, 45]], "attributes": {}},
                {"segmentation": {"size": [60, 80], "counts": [600, 2400, 1800]}},
                {"bbox": [9, 0, 40, 60], "segmentation": {"size": [60, 80], "counts": "hb0P[2Xh1"}},
            ]
        )
    ],
}
RELEASED = {
    "attributes": [{"id": 1, "name": "wet", "supercategory": "surface"}, {"id": 2, "name": "old"}],
    "ann_vecs": {1: np.array([1 / 3, -1]), 2: [0, 1]},
    "patch_id_to_ann_id": {1: 1, 2: 2},
    "split": {1: "train", 2: "val"},
}
VECTORS = np.random.default_rng(0).normal(size=(30, 3))
ODD_ARRAYS = [
    *(np.zeros((30, 3), kind) for kind in ("f2", "i1", "u8", "?", "c8", "U2", "M8[s]", "i1,i1")),
    *(np.ones(30, kind) for kind in ("f4", "?", "c8", "S2", "V4", "m8[s]", "i1,f4", "O")),
    *(VECTORS * 1e14, VECTORS * 1e-300, VECTORS.astype(">f4"), np.asfortranarray(VECTORS)),
    *(np.array([b"\xff%d" % n for n in range(30)]), np.zeros((30, 0)), np.zeros((30, 3, 1))),
]
RATINGS = "".join(
    f"{rater},{image},{5 + rater % 3 - 1 + 2 * VECTORS[image, 0]:.0f}\n"
    for rater, image in np.ndindex(7, 30)
)
SAMPLES: dict[str, Any] = {
    "coco.json": COCO,
    "released.pkl": RELEASED,
    "captions.json": {"annotations": [{"caption": "A wet cat is sleeping"}]},
    "corpus.txt": b"A wet cat is sleeping.\nTwo furry cats' paws.\n",
    "labels.csv": b'id,category,supercategory,source,wet,"a,b"\n1,cat,pet,x,0.33,\n2,cat,,,1,0\n',
    "vocabulary.csv": b"name,type,definition\nwet,surface,Has water.\nold,,\n",
    "votes.csv": b"item,worker,label\n1,a,1\n1,b,no\n",
    "ratings.csv": f"rater,image,rating\n{RATINGS}".encode(),
    "study.npz": {"image": list(range(30)), "features": VECTORS.tolist()},
    "features.npz": {"id": [0, 1], "features": [[0.5, 1], [2, 3]], "source": ["coco.json"] * 2},
}


def changed(value: Any, rng: random.Random) -> Any:
    """`value` with one part, at any depth, replaced or removed."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.08:
        return copy.deepcopy(rng.choice(ODD_VALUES))
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = changed(value[key], rng)
    return value


def archive(arrays: Any, rng: random.Random) -> bytes:
    """A .npz of those parts that NumPy can save, sometimes with an odd array among them."""
    saved = {}
    for name, value in arrays.items() if isinstance(arrays, dict) else ():
        with suppress(ValueError):
            saved[name] = rng.choice(ODD_ARRAYS) if rng.random() < 0.15 else np.array(value)
    file = io.BytesIO()
    rng.choice([np.savez, np.savez_compressed])(file, **saved)
    return file.getvalue()


def thinned(table: bytes, rng: random.Random) -> bytes:
    """The table without some of its rows, since sparse ratings are valid and hard to evaluate."""
    header, *rows = table.splitlines(keepends=True)
    return header + b"".join(rng.sample(rows, rng.randint(20, len(rows))))


def damaged(name: str, sample: Any, rng: random.Random) -> bytes:
    if name == "ratings.csv" and rng.random() < 0.3:
        return thinned(sample, rng)
    structured = not isinstance(sample, bytes) and rng.random() < 0.7
    for _ in range(rng.randint(1, 2) * structured):
        sample = changed(sample, rng)
    if name.endswith(".pkl"):
        sample = pickle.dumps(sample, rng.randrange(6))
    elif name.endswith(".npz"):
        sample = archive(sample, rng)
    data = bytearray(sample if isinstance(sample, bytes) else json.dumps(sample).encode())
    for _ in range(0 if structured else rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        if name.endswith(".npz"):  # A change of length would only ever break the zip's offsets.
            data[at : at + 1] = rng.randbytes(1)
        else:
            data[at : at + rng.choice([0, 1, 5])] = rng.choice([*ODD_BYTES, rng.randbytes(1), b""])
    return bytes(data)


def exercise(path: Path) -> None:
    from cocoattr.algorithms.adaptation import report
    from cocoattr.catalog import coco_import, crops, vocabulary
    from cocoattr.catalog.models import Campaign
    from cocoattr.crowd import label_import, released_files, vote_files
    from cocoattr.pipeline import exports
    from cocoattr.recognition import features, rating_files
    from discovery import mining

    campaign, folder = Campaign.objects.create(name="fuzz"), path.parent
    match path.stem:
        case "coco" | "a":
            coco_import.import_coco(campaign, folder / "coco.json", images=folder)
            for pk in campaign.instances.values_list("id", flat=True):
                with suppress(crops.PhotoUnavailable):
                    crops.crop_bytes(pk, "tile")
            exports.export(campaign, "coco", folder / "out")
            json.loads((folder / "out").read_bytes())
        case "released":
            table, types = released_files.read_released(path)
            label_import.import_table(campaign, table, path.name, types=types)
        case "labels":
            label_import.import_labels(campaign, path)
            exports.export(campaign, "votes", folder / "out")
        case "vocabulary":
            vocabulary.import_vocabulary(campaign, path)
        case "votes":
            vote_files.read_votes(path)
        case "ratings" | "study":
            study = rating_files.read_study(folder / "ratings.csv", folder / "study.npz", crowd=5)
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                json.dumps(report.evaluate(study, 2, search=True), allow_nan=False)
        case "features":
            coco_import.import_coco(campaign, folder / "coco.json")
            features.import_features(campaign, path)
            features.Stored(features.choose(campaign, None)).vectors(np.arange(1))
        case _:
            campaign.categories.create(name="cat")
            mining.mine(campaign, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=[*SAMPLES, "a.png"], help="these samples")
    options = parser.parse_args()
    folder, rng = Path(tempfile.mkdtemp(prefix="cocoattr-fuzz-")), random.Random(options.seed)
    os.environ.update(COCOATTR_HOME=str(folder), DJANGO_SETTINGS_MODULE="cocoattr.settings")
    django.setup()
    from django.db import transaction

    from cocoattr.base import home
    from cocoattr.base.errors import UserError

    home.prepare()
    Image.radial_gradient("L").resize((80, 60)).save(folder / "a.png", "JPEG")
    samples = {**SAMPLES, "a.png": (folder / "a.png").read_bytes()}
    outcomes: Counter[str] = Counter()
    findings = set()
    until = time.process_time() + options.seconds
    while time.process_time() < until:
        (folder / "a.png").write_bytes(samples["a.png"])
        (folder / "coco.json").write_text(json.dumps(COCO))
        (folder / "ratings.csv").write_bytes(samples["ratings.csv"])
        np.savez(folder / "study.npz", **samples["study.npz"])
        name = rng.choice(options.only or [*samples, *["coco.json"] * 5])
        (path := folder / name).write_bytes(damaged(name, samples[name], rng))
        try:
            with transaction.atomic():
                exercise(path)
                transaction.set_rollback(True)
            outcomes["accepted"] += 1
        except UserError:
            outcomes["refused"] += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if frame.filename.startswith(OURS)][-1]
            if (place := f"{ours.filename}:{ours.lineno}") not in findings:
                findings.add(place)
                saved = path.rename(folder / f"{len(findings)}-{name}")
                print(f"{saved}: {error!r:.150} at {place}")
    print(f"{dict(outcomes)}, {len(findings)} findings")
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
