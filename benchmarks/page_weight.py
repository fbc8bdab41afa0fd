"""What a first visit to each kind of HIT downloads, on real photos.

    python -m benchmarks.page_weight COCO_FOLDER

The folder is laid out as COCO's own: annotations/instances_val2017.json, and the photos in val2017.
"""

import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from urllib.parse import urljoin

from tests import services

MOST_MB = 1.5
NO_DIFFERENCE = {"alike": ["on"]} | {f"pair{at}": ["equal"] for at in range(100)}
# What a browser fetches by itself: images, style sheets, scripts, and the modules they import.
LINKED = re.compile(r'(?:<img src|<script[^>]* src|<link[^>]* href)="([^"]+)"|from "(\./[^"]+)"')


def weigh(client, address, seen):
    """Bytes in the bodies of this address and all that it links to, with nothing cached."""
    seen.add(address)
    response = client.get(address)
    body = b"".join(response.streaming_content) if response.streaming else response.content
    assert response.status_code == 200, address
    assert len(seen) == 1 or "max-age" in response["Cache-Control"], address
    is_text = not response["Content-Type"].startswith("image/")
    links = {urljoin(address, a or b) for a, b in LINKED.findall(body.decode() if is_text else "")}
    return len(body) + sum(weigh(client, link, seen) for link in links if link not in seen)


def measure(folder):
    """Runs inside an installation: a team goes through every stage, and each page is weighed."""
    from django.test import Client

    from cocoattr.catalog import coco_import, vocabulary
    from cocoattr.crowd import submissions, tokens
    from cocoattr.jobs.settling import settle
    from cocoattr.pipeline import lifecycle
    from cocoattr.recognition import comparisons
    from tests import cast

    small = {"seed_floor": 1, "seed_share": 0.03, "votes_needed": 1, "discovery_pages": 1}
    campaign = lifecycle.create("weight", strategy="population", questions=3, **small)
    for split in ("train2017", "val2017"):
        if (path := Path(folder, "annotations", f"instances_{split}.json")).exists():
            coco_import.import_coco(campaign, path, images=Path(folder, split), categories="paper")
    vocabulary.import_vocabulary(campaign)
    client, weights = Client(HTTP_HOST="127.0.0.1"), defaultdict(list)

    def work(most):
        settle(campaign)
        for _ in range(most):
            if (page := person.take()) is None:
                return
            weights[page.kind].append(weigh(client, tokens.work_url(person.sitting), set()))
            form = cast.ticks(cast.truth(page.slots)) | NO_DIFFERENCE
            submissions.submit(person.sitting.pk, page.pk, form)

    lifecycle.start(campaign, discover=True)
    person = cast.Person(campaign, "Ann")
    work(20)
    cast.make_gold(campaign, "quiz")
    lifecycle.finish_discovery(campaign)
    work(1000)
    work(1000)
    comparisons.request(campaign.attributes.first(), 20)
    work(20)
    return weights


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        site = services.Installation(scratch, COCOATTR_WORKER_REQUESTS_PER_MINUTE="100000")
        weights = site.call("benchmarks.page_weight:measure", str(Path(folder).resolve()))
    for kind, sizes in weights.items():
        mean, most = sum(sizes) / len(sizes) / 1e6, max(sizes) / 1e6
        print(f"{kind}: {len(sizes)} pages, {mean:.2f} MB on average, {most:.2f} MB at most")
    return 0 if max(map(max, weights.values())) <= MOST_MB * 1e6 else "The target was missed."


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
