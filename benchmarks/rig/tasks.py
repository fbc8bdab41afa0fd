"""Background jobs, duties and heavy actions, each run once inside an installation."""

import time
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.core.files import File

from cocoattr.catalog import coco_import
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import workers
from cocoattr.jobs import queue, running
from cocoattr.marketplaces import earnings
from cocoattr.pipeline import changes, exports, lifecycle, removal, stages, transfers
from economic import planning

FEATURES = 768


def _queued(campaign, function):
    """Run the jobs of this function that are waiting, as a worker would."""
    jobs = list(queue.unfinished(function, campaign))
    assert jobs, f"Nothing has asked for {queue.name_of(function)}"
    for job in jobs:
        function(campaign, **job.arguments)
        job.delete()


def _export(campaign):
    transfers.start_export(campaign, "csv")
    _queued(campaign, transfers.run_export)


def _import(campaign):
    with open("home/instances.json", "rb") as file:  # noqa: PTH123
        transfers.start_import(campaign, "coco", File(file))
    _queued(campaign, transfers.run_import)


def _discard(campaign):
    workers.discard(campaign.workers.order_by("-slots").first())
    _queued(campaign, workers.recount)


def _score_all(campaign):
    campaign.blocks.update(rules="")
    planning.relabel(campaign)
    _queued(campaign, planning.score)


def _plan(campaign):
    campaign.hits.filter(places__gt=0).update(places=0, withdrawn=True)
    planning.plan_round(campaign)


def _top_up(campaign):
    """At this wage every worker is short."""
    lifecycle.configure(campaign, hourly_wage=20)
    earnings.start_top_up(campaign, User.objects.create(username="payer"))
    _queued(campaign, earnings.run_top_up)


def _import_and_purge(_):
    draft = lifecycle.create("draft")
    coco_import.import_coco(draft, Path("home/instances.json"))
    removal.purge(draft)


def _change(action, among, count, **more):
    def apply(campaign):
        ids = list(getattr(campaign, among).order_by("id").values_list("id", flat=True)[:count])
        changes.apply(campaign, changes.Change(action, ids, **more))

    return apply


# In this order, after all the other jobs and duties. None: a command does the same work.
SPECIAL = {
    "cocoattr.pipeline.transfers.run_attach": None,
    "cocoattr.recognition.jobs.train": None,
    "cocoattr.pipeline.forecast.rehearse": None,
    "cocoattr.pipeline.transfers.run_export": _export,
    "cocoattr.pipeline.transfers.run_import": _import,
    "economic.planning.fit": planning.fit,
    "economic.planning.score": _score_all,
    "economic.planning.plan_round": _plan,
    "cocoattr.pipeline.stages.withdraw_pages": stages.withdraw_pages,
    "cocoattr.marketplaces.earnings.run_top_up": _top_up,
    "cocoattr.pipeline.removal.purge": _import_and_purge,
    "cocoattr.crowd.workers.recount": _discard,
    "export votes": lambda campaign: exports.export(campaign, "votes", "votes.csv"),
    "tick": lambda campaign: (running.add_duties(), running.take_due(False, 16)),
    "merge two categories": _change("merge_categories", "categories", 2),
    "merge two attributes": _change("merge_attributes", "attributes", 2, ask_again=False),
    "add an attribute": _change("add_attribute", "attributes", 0, name="new"),
}


def names():
    plain = [name for name in queue.registry if name not in SPECIAL]
    return plain + [name for name, function in SPECIAL.items() if function]


def run(name):
    """Write the seconds that it took to a file, as the process's own time includes start-up."""
    function, campaign = SPECIAL.get(name) or queue.registry[name].function, Campaign.objects.get()
    started = time.perf_counter()
    function(campaign)
    with open("seconds", "w") as file:  # noqa: PTH123
        print(time.perf_counter() - started, file=file)


def write_features():
    """Random features for every object, as `import_features` reads them."""
    ids = list(Campaign.objects.get().instances.values_list("annotation_id", flat=True))
    features = np.random.default_rng(0).standard_normal((len(ids), FEATURES), np.float32)
    np.savez("features.npz", id=ids, features=features.astype(np.float16))
