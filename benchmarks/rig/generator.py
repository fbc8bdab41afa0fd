"""A simulated campaign in the middle of its economic stage. It runs inside an installation.

At a scale of 1 it has the paper's size. Its history is written in bulk, but is what the crowd would
have left: every vote is on a counted assignment, in a paid sitting, and on its object's sheet.
"""

import hashlib
import json
from datetime import timedelta
from decimal import Decimal
from itertools import groupby
from operator import itemgetter

import numpy as np
from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.utils import timezone
from PIL import Image as Photo

from cocoattr.algorithms.planning import Page
from cocoattr.base import bulk
from cocoattr.catalog import coco_import, vocabulary
from cocoattr.crowd import counting, hits, sheets, slots
from cocoattr.crowd.models import Assignment, Hit, Sitting, Worker
from cocoattr.crowd.slots import Why
from cocoattr.jobs import queue, running
from cocoattr.marketplaces.models import Batch, LedgerEntry, Payment, Recruitment, Visit
from cocoattr.pipeline import lifecycle, stages
from economic import blocks, pages
from economic.models import Plan, Policy
from economic.rules import Rules

NAME = "paper"
# At a scale of 1.
OBJECTS, SEED, PHOTOS, WORKERS, WAITING = 188_000, 20_000, 84_000, 1000, 10_000
ATTRIBUTES, CATEGORIES, SUPERCATEGORIES = 196, 29, 4
# Per object outside the seed: questions asked so far, and how many of them were asked twice.
ASKED, ASKED_TWICE = 16, 5
PER_PAGE = 49  # The fiftieth slot is for gold.
PAGES_PER_SITTING, SITTINGS_PER_BATCH, REWARD, FEE = 8, 9, 200, 40


def build(scale, photo_folder):
    rng = np.random.default_rng(0)
    campaign = lifecycle.create(
        NAME,
        User.objects.create_superuser("researcher"),
        simulated=True,
        random_seed=1,
        marketplace="mturk",
        budget=Decimal(1_000_000),
        seed_share=0.01,
        seed_floor=0,
        quiz=False,
    )
    Policy.objects.create(campaign=campaign, seed=Policy.Seed.WHOLE)
    category = _import_objects(campaign, scale, photo_folder, rng)
    entries = [vocabulary.Entry(f"word {i}", f"type {i % 6}", "") for i in range(ATTRIBUTES)]
    vocabulary.add_attributes(campaign, entries)
    ids = np.array(campaign.instances.order_by("id").values_list("id", flat=True))
    in_seed = rng.permutation(len(ids)) < SEED * scale
    prior, truth = _truth(category, rng)
    crowd = [worker.pk for worker in _workers(campaign, round(WORKERS * scale))]

    history = [
        *_grids(ids[in_seed], crowd, rng),
        *_tiles(ids[~in_seed], prior[~in_seed], crowd, rng),
    ]
    with transaction.atomic():
        answered = _store_history(campaign, history, ids[0], truth, rng)
        _store_sheets(campaign, ids, in_seed, answered)
    _analyse()
    _start(campaign)
    _fill_pool(campaign, ids[~in_seed], prior[~in_seed], round(WAITING * scale))
    _analyse()
    return {
        "objects": len(ids),
        "photos": campaign.images.count(),
        "seed": int(in_seed.sum()),
        "votes": sum(len(answers) for _, _, answers in answered),
        "assignments": len(answered),
        "waiting": hits.waiting(campaign).count(),
    }


def _import_objects(campaign, scale, photo_folder, rng):
    """Import a COCO file, and let all its images share one photo. Returns each one's category."""
    count, photos = round(OBJECTS * scale), round(PHOTOS * scale)
    weights = 1 / np.arange(1, CATEGORIES + 1)
    category = rng.choice(CATEGORIES, count, p=weights / weights.sum())
    corners = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    circle = np.stack([np.cos(corners), np.sin(corners)], axis=1) * 80 + 80

    def annotation(i):
        x, y = 20 + 200 * (i // photos), 20 + i % 280
        outline = (circle + [x, y]).round(1).ravel().tolist()  # noqa: RUF005
        return {
            **{"id": i + 1, "image_id": i % photos, "category_id": int(category[i])},
            **{"bbox": [x, y, 160, 160], "area": 20_000, "iscrowd": 0, "segmentation": [outline]},
        }

    content = {
        "images": [
            {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in range(photos)
        ],
        "categories": [
            {"id": i, "name": f"thing {i}", "supercategory": f"family {i % SUPERCATEGORIES}"}
            for i in range(CATEGORIES)
        ],
        "annotations": [annotation(i) for i in range(count)],
    }
    path = settings.COCOATTR_HOME / "instances.json"
    path.write_text(json.dumps(content))
    coco_import.import_coco(campaign, path)

    photo = f"{photo_folder}/photo.jpg"
    blotches = Photo.fromarray(rng.integers(0, 256, (30, 40, 3), np.uint8))
    blotches.resize((640, 480), Photo.Resampling.BICUBIC).save(photo)
    campaign.images.update(status="ok", path=photo, digest=hashlib.md5(b"photo").hexdigest())
    stored = campaign.instances.order_by("id").values_list("annotation_id", flat=True)
    return category[np.array(stored, int) - 1]


def _truth(category, rng):
    """Log-odds known from the category alone, and the truth: about nine attributes an object."""
    usual = rng.normal(-5.6, 1.3, ATTRIBUTES) + rng.normal(0, 1.6, (CATEGORIES, ATTRIBUTES))
    prior = usual.astype(np.float32)[category]
    traits = rng.standard_normal((len(category), 6), np.float32)
    log_odds = prior + traits @ rng.normal(0, 0.8, (6, ATTRIBUTES)).astype(np.float32)
    return prior, rng.random(prior.shape, np.float32) < 1 / (1 + np.exp(-log_odds))


def _workers(campaign, count):
    return Worker.objects.bulk_create(
        Worker(
            campaign=campaign,
            marketplace="mturk",
            external_id=f"A{i:013}",
            simulated=True,
            qualification=Worker.Qualification.PASSED,
        )
        for i in range(count)
    )


def _grids(ids, crowd, rng):
    """The seed's HITs, as (kind, slots, workers)."""
    for objects in bulk.chunks(ids, 10):
        for columns in bulk.chunks(np.arange(ATTRIBUTES), 20):
            panel = rng.choice(len(crowd), 3, replace=False)
            yield "grid", slots.make(objects[:, None], columns, Why.SEED), [crowd[i] for i in panel]


def _questions(ids, prior, ranks):
    """Pages of (column, object ids) that ask each object its category's likeliest attributes."""
    columns = np.argsort(-prior, axis=1)[:, ranks]
    for column in range(ATTRIBUTES):
        for objects in bulk.chunks(ids[(columns == column).any(axis=1)], PER_PAGE):
            yield column, objects


def _tiles(ids, prior, crowd, rng):
    """The economic HITs so far. One half of the crowd gives first votes, and the other second."""
    for half, (most, why) in enumerate([(ASKED, Why.LIKELY), (ASKED_TWICE, Why.SECOND_OPINION)]):
        workers = crowd[half::2]
        for column, objects in _questions(ids, prior, slice(most)):
            worker = workers[rng.integers(len(workers))]
            yield "economic", slots.make(objects, column, why), [worker]


def _store_history(campaign, history, first_id, truth, rng):
    """Store HITs, sittings and assignments. Returns the pages as `counting.cast` takes them."""
    made = hits.post(
        Hit(
            campaign=campaign,
            kind=kind,
            packed_slots=page.tobytes(),
            places=0,
            closed_to=Hit.closed(workers),
        )
        for kind, page, workers in history
    )
    began = timezone.now() - timedelta(days=30)
    turns = []
    for number, (hit, (kind, page, workers)) in enumerate(zip(made, history, strict=True)):
        chance = np.where(truth[page["object"] - first_id, page["attribute"]], 0.88, 0.02)
        when = began + timedelta(days=30) * number / len(history)
        for worker in workers:
            seconds = (120 if kind == "grid" else 60) * rng.lognormal(0, 0.25)
            turns.append(
                Assignment(
                    campaign=campaign,
                    kind=kind,
                    hit=hit,
                    worker_id=worker,
                    state=Assignment.State.COUNTED,
                    packed_slots=hit.packed_slots,
                    packed_answers=(rng.random(len(page)) < chance).astype(np.int8).tobytes(),
                    touched=when,
                    deadline=when,
                    submitted=when,
                    seconds=seconds,
                    expected_seconds=seconds,
                )
            )
    _store_sittings(campaign, turns)
    Assignment.objects.bulk_create(turns, batch_size=1000)
    return [(turn.worker_id, turn.packed_slots, turn.packed_answers) for turn in turns]


def _store_sittings(campaign, turns):
    sittings = []
    by_worker = sorted(((turn.worker_id, turn) for turn in turns), key=itemgetter(0))
    for worker, pairs in groupby(by_worker, itemgetter(0)):
        theirs = [turn for _, turn in pairs]
        campaign.workers.filter(pk=worker).update(
            pages=len(theirs),
            slots=sum(len(turn.packed_answers) for turn in theirs),
            seconds=sum(turn.seconds for turn in theirs),
            last_seen=theirs[-1].submitted,
        )
        for some in bulk.chunks(theirs, PAGES_PER_SITTING):
            seconds = sum(turn.seconds for turn in some)
            sitting = Sitting(
                worker_id=worker,
                key=f"visit-{len(sittings)}",
                status=Sitting.Status.CONFIRMED,
                allowance=600,
                reward=Decimal(REWARD) / 100,
                started=some[0].submitted,
                ended=some[-1].submitted,
                end=Sitting.End.DONE,
                pages=len(some),
                seconds=seconds,
                expected_seconds=seconds,
            )
            sittings.append(sitting)
            for turn in some:
                turn.sitting = sitting
    sittings.sort(key=lambda sitting: sitting.started)
    _store_payments(campaign, Sitting.objects.bulk_create(sittings, batch_size=1000))


def _store_payments(campaign, sittings):
    price = {"cents": REWARD, "fee_cents": FEE, "currency": campaign.currency}
    paid = {"campaign": campaign, "purpose": Payment.Purpose.REWARD, **price}
    batches = Batch.objects.bulk_create(
        Batch(
            campaign=campaign,
            external_id=f"H{i}",
            **{"real_money": False, "minutes": 10, "places": len(some), "taken": len(some)},
            **{"quiz_cents": 0, "quiz_tries": 0, "quiz_reserve": 0, **price},
            **{"wanted": Batch.Wanted.CLOSED, "released": True, "settled": True},
        )
        for i, some in enumerate(bulk.chunks(sittings, SITTINGS_PER_BATCH))
    )
    visits = Visit.objects.bulk_create(
        Visit(
            batch=batches[i // SITTINGS_PER_BATCH],
            worker_id=sitting.worker_id,
            external_id=sitting.key,
            sitting=sitting,
            state=Visit.State.SUBMITTED,
            arrived=sitting.started,
            reading_seconds=20,
        )
        for i, sitting in enumerate(sittings)
    )
    payments = Payment.objects.bulk_create(
        Payment(worker_id=visit.worker_id, visit=visit, state=Payment.State.PAID, **paid)
        for visit in visits
    )
    LedgerEntry.objects.bulk_create(
        LedgerEntry(
            real_money=False,
            batch=payment.visit.batch,
            payment=payment,
            worker_id=payment.worker_id,
            total_cents=number * (REWARD + FEE),
            created=payment.visit.arrived,
            **paid,
        )
        for number, payment in enumerate(payments, start=1)
    )


def _store_sheets(campaign, ids, in_seed, answered):
    sheets.create_missing(campaign)
    for chunk, votes in counting.by_object(counting.cast(answered), ids):
        with sheets.editing(campaign, chunk, ATTRIBUTES) as batch:
            batch.seed[:] = in_seed[chunk - ids[0]]
            counting.enter(batch, votes)


def _analyse():
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def _start(campaign):
    """Let the planner fit, score and plan a round. Recruiting stays stopped."""
    campaign.state, campaign.stage, campaign.started = "running", "economic", timezone.now()
    campaign.save()
    campaign.refresh_from_db()
    Recruitment.objects.update_or_create(
        campaign=campaign,
        defaults={
            "phase": Recruitment.Phase.STOPPED,
            "marketplace": "mturk",
            "url": settings.SANDBOX_ENDPOINT,
            "currency": campaign.currency,
            "resumed": campaign.started,
        },
    )
    queue.wake(campaign)
    stages.advance(campaign)
    while due := running.take_due(long=True, most=1):
        running.run(due[0])
    if failed := campaign.jobs.exclude(error="").first():
        raise RuntimeError(f"{failed.name} failed: {failed.error}")


def _fill_pool(campaign, ids, prior, count):
    """Replace the planner's round by exactly `count` HITs, on questions not yet asked."""
    hits.waiting(campaign).delete()
    scorer = blocks.Scorer.of(campaign, Rules.of(campaign))
    contents = blocks.read(campaign, scorer)
    wanted = [
        Page(column, objects, 1, np.full(len(objects), Why.LIKELY))
        for column, objects in _questions(ids, prior, slice(ASKED, ASKED + 4))
        if len(objects) == PER_PAGE
    ]
    wanted = [wanted[i] for i in np.random.default_rng(0).permutation(len(wanted))[:count]]
    none = np.zeros(0, np.int64)
    made = pages.make(campaign, scorer.rules, wanted, contents, contents.gold, none, 1)
    pages.post(campaign, 1, made)
    Plan.objects.filter(campaign=campaign).update(places=count)
