"""`import_coco --categories paper` against pycocotools only loading the same file.

    python benchmarks/import_coco.py [--annotations 860000]

The file is generated with the proportions of COCO's train2017: 450 MB at the default size, two
fifths of its objects small, and over half in the paper's categories. Each side runs in a process
of its own, and ours starts from an empty, migrated database (DATABASE_URL is honoured).
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import numpy as np

from cocoattr.catalog.coco_files import PAPER_CATEGORIES


def generate(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    names = [*PAPER_CATEGORIES, *(f"thing {n}" for n in range(51))]
    weights = [0.305, *[0.255 / 28] * 28, *[0.44 / 51] * 51]
    images = [
        {"license": 1, "file_name": f"{n:012}.jpg", "height": 480, "width": 640, "id": n}
        | {"coco_url": f"http://images.example/train2017/{n:012}.jpg"}
        | {"flickr_url": f"http://farm.example/{n:010}_4e622c8349_z.jpg"}
        | {"date_captured": "2013-11-14 11:18:45"}
        for n in range(max(1, count * 118 // 860))
    ]
    header = {
        "licenses": [{"id": 1, "name": "A licence"}],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "images": images,
    }

    def polygons(points: int) -> list[str]:
        sizes = rng.poisson(points, 500) + 3
        return [json.dumps([rng.uniform(0, 480, 2 * n).round(2).tolist()]) for n in sizes]

    small, large = polygons(8), polygons(26)
    columns = (
        rng.integers(len(images), size=count),
        rng.choice(len(names), count, p=weights),
        rng.uniform(0, 300, (count, 2)).round(2),
        rng.lognormal(3.72, 1.1, count).clip(2, 400).round(2),
    )
    with path.open("w") as file:
        file.write(json.dumps(header)[:-1] + ', "annotations": [')
        for n, (image, category, (x, y), side) in enumerate(zip(*columns, strict=True)):
            file.write(
                f'{"," if n else ""}{{"segmentation": {(large if side > 32 else small)[n % 500]},'
                f'"area": {side * side},"iscrowd": {int(n % 100 == 0)},"image_id": {image},'
                f'"bbox": [{x},{y},{side},{side}],"category_id": {category},"id": {n}}}'
            )
        file.write("]}")


def measure(*arguments: str) -> tuple[float, float, float, bytes]:
    """Wall seconds, CPU seconds, peak megabytes and output of a Python process."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    wall = time.perf_counter() - started
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--annotations", type=int, default=860_000)
    count = parser.parse_args().annotations
    with tempfile.TemporaryDirectory() as folder:
        os.environ["COCOATTR_HOME"] = f"{folder}/home"
        path, campaign = Path(folder, "instances_train.json"), f"--campaign={uuid.uuid4()}"
        generate(path, count)
        measure("-m", "cocoattr", "import_vocabulary", "--starter", campaign)
        ours = measure(
            "-m", "cocoattr", "import_coco", str(path), campaign, "--categories=paper", "--json"
        )
        load = "import sys; from pycocotools.coco import COCO; COCO(sys.argv[1])"
        theirs = measure("-c", load, str(path))
        added = json.loads(ours[3])["objects"]
        print(f"{path.stat().st_size / 1e6:.0f} MB, {count:,} annotations, {added:,} imported")
    for name, (wall, cpu, memory, _) in (("cocoattr", ours), ("pycocotools", theirs)):
        print(f"{name:12} {wall:6.1f} s {cpu:6.1f} s of CPU {memory:6.0f} MB")
    print(
        f"{theirs[0] / ours[0]:.1f} times as fast ({theirs[1] / ours[1]:.1f} by CPU time), "
        f"in {ours[2] / theirs[2]:.0%} of the memory"
    )


if __name__ == "__main__":
    main()
