"""One feedback step over 188,000 objects, against one float32 product over their features.

python benchmarks/search_speed.py [OBJECTS]

A step is what the page does, database included: store "more X than this", infer labels, adapt,
score, and fetch the best objects. The objects and their features are random.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import django
import numpy as np
from threadpoolctl import threadpool_limits

DIMENSIONS, ATTRIBUTES, LABELLED, STEPS, TARGET = 768, 3, 3000, 15, 3


def build(objects, folder, rng):
    from cocoattr.base import home
    from cocoattr.catalog import vocabulary
    from cocoattr.catalog.models import Campaign, Object
    from cocoattr.crowd import sheets
    from cocoattr.recognition import features, training

    home.prepare()
    campaign = Campaign.objects.create(name="speed", simulated=True)
    common = {
        "campaign": campaign,
        "source": campaign.sources.create(name="random"),
        "category": campaign.categories.create(name="thing"),
    }
    made = Object.objects.bulk_create(Object(annotation_id=i, **common) for i in range(objects))
    entries = [vocabulary.Entry(f"word {i}", "", "") for i in range(ATTRIBUTES)]
    attributes = vocabulary.add_attributes(campaign, entries)
    vectors = rng.standard_normal((objects, DIMENSIONS), np.float32)
    np.savez(folder / "features.npz", id=np.arange(objects), features=vectors)
    with sheets.editing(campaign, [one.pk for one in made[:LABELLED]]) as batch:
        batch.imported = sheets.to_bytes((vectors[:LABELLED, :ATTRIBUTES] > 0) * 1.0)
    features.import_features(campaign, folder / "features.npz")
    training.train(campaign)
    return campaign, attributes


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def main(objects, folder):
    from django.contrib.auth.models import User

    from cocoattr.recognition import index, searches, teaching

    rng = np.random.default_rng(0)
    campaign, attributes = build(objects, folder, rng)
    print(f"Loading {objects:,} objects, once: {seconds(lambda: index.of(campaign)):.1f} s")
    user, loaded = User.objects.create(username="searcher"), index.of(campaign)
    for attribute in attributes:
        for pk in rng.choice(loaded.ids, 10).tolist():
            teaching.teach(user, attribute, pk, None, int(rng.choice([-1, 1])))
    search = searches.start(campaign, user, attributes)
    shown = searches.results(search)
    plain, weights = loaded.rows[:], rng.standard_normal(loaded.rows.shape[1], np.float32)

    def step(turn):
        searches.narrow(search, attributes[turn % ATTRIBUTES], (-1) ** turn, shown[0].pk)
        shown[:] = searches.results(search)

    steps, products = [], []
    for turn in range(STEPS):
        steps.append(seconds(lambda turn=turn: step(turn)))
        # More threads would go on spinning, and count towards the next step.
        with threadpool_limits(1):
            products.append(seconds(lambda: plain @ weights))
    ratio = np.median(steps) / np.median(products)
    print(
        f"Median step {np.median(steps) * 1000:.0f} ms, product {np.median(products) * 1000:.0f} "
        f"ms of CPU: {ratio:.1f}× (target: at most {TARGET}×)"
    )
    return 0 if ratio <= TARGET else "The target was missed."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            COCOATTR_HOME=scratch, DATABASE_URL="", DJANGO_SETTINGS_MODULE="cocoattr.settings"
        )
        django.setup()
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 188_000, Path(scratch)))
