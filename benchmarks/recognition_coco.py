"""The whole training path on real crops, with COCO's categories as stand-ins for attributes.

python benchmarks/recognition_coco.py ../shared/data/coco

Needs the vision extra. It shows that the path works, not how well attributes are recognised.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import django
import numpy as np


def main(folder):
    from cocoattr.base import home
    from cocoattr.catalog import coco_import, vocabulary
    from cocoattr.catalog.models import Campaign
    from cocoattr.crowd import sheets
    from cocoattr.recognition import training

    home.prepare()
    campaign = Campaign.objects.create(name="stand-in")
    for path in sorted(folder.glob("annotations/instances_*.json")):
        coco_import.import_coco(campaign, path, images=folder, categories="paper")
    ids, category = zip(
        *campaign.instances.order_by("id").values_list("id", "category__name"), strict=True
    )
    names = sorted({name for name in category if category.count(name) >= 8})
    vocabulary.add_attributes(campaign, [vocabulary.Entry(name, "", "") for name in names])
    with sheets.editing(campaign, ids) as batch:
        batch.seed[:] = True
        batch.imported = sheets.to_bytes((np.array(category)[:, None] == names) * 1.0)

    print(f"{len(ids)} objects, {len(names)} categories with 8 or more")
    for method, kind in [
        ("head", "simple"),
        ("head", "backbone"),
        ("svm", "backbone"),
        ("finetune", "backbone"),
    ]:
        started = time.process_time()
        report = training.train(campaign, method=method, feature_kind=kind, epochs=1)
        print(
            f"{method:9}{kind:9} mean AP {report['mean_ap']:.3f}, chance "
            f"{report['mean_chance']:.3f}, {time.process_time() - started:.0f} s of CPU",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            COCOATTR_HOME=scratch, DATABASE_URL="", DJANGO_SETTINGS_MODULE="cocoattr.settings"
        )
        django.setup()
        main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
