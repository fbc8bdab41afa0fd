"""Scenarios that run inside an installation on PostgreSQL, with the sandbox in the same process."""

import random
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from unittest import mock

from django.db import connection
from django.utils import timezone

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hours
from cocoattr.crowd.models import Sitting
from cocoattr.jobs import queue, tasks
from cocoattr.marketplaces import (
    budget,
    cycle,
    earnings,
    ledger,
    paying,
    recruiting,
    settling,
)
from cocoattr.marketplaces.errors import MarketplaceError
from cocoattr.marketplaces.jobs import tend
from cocoattr.marketplaces.models import LATE_NEWS, Payment, Recruitment, Visit
from cocoattr.pipeline import lifecycle, stages
from cocoattr.pipeline.jobs import advance
from cocoattr.simulation import market_crowd
from cocoattr.simulation.sandbox.faults import Fault
from tests import cast

PATIENCE = 1200
READS = ("Get", "List", "GET")


def launched(marketplace, terms, **options):
    options = {"grid_objects": 1, "strategy": "exhaustive", "simulated": True} | options
    campaign = cast.make_campaign(Path.cwd(), marketplace=marketplace, **options)
    if campaign.quiz:
        cast.make_gold(campaign, "quiz")
    Recruitment.objects.create(campaign=campaign, **terms)
    lifecycle.launch(campaign)
    stages.advance(campaign)
    return campaign


def watch_exposure(sandbox, marketplace):
    """The most that the marketplace ever had spent or locked, by its own books."""
    state, most = getattr(sandbox, marketplace), [0]
    opening = state.wallet.balance

    def observe(name, request, response):
        if not name.startswith(READS):
            mturk = marketplace == "mturk"
            free = state.wallet.balance - state.on_hold() if mturk else state.available()
            most[0] = max(most[0], opening - free)

    sandbox.observers.append(observe)
    return most


def books(sandbox, campaign):
    """Facts for the test to judge. Those about the marketplace come from the sandbox alone."""
    state = getattr(sandbox, campaign.marketplace)
    if campaign.marketplace == "mturk":
        references = [hit.annotation for hit in state.hits.values()]
    else:
        references = [study.fields["internal_name"] for study in state.studies.values()]
    theirs = Counter((c.submission, c.amount, c.fee + c.tax) for c in state.wallet.charges)
    entries = campaign.ledger.values_list("payment__carrier__external_id", "cents", "fee_cents")
    ours = Counter(entries)
    rewards = Counter(c.submission for c in state.wallet.charges if c.purpose == "reward")
    paid = {(charge.submission, charge.worker) for charge in state.wallet.charges}
    worked = campaign.assignments.filter(state="counted")
    worked = set(worked.values_list("sitting__visit__external_id", "worker__external_id"))
    return {
        "batches": len(references),
        "duplicate_batches": len(references) - len(set(references)),
        "unknown_batches": len(references) - campaign.batches.exclude(external_id="").count(),
        "rewards": rewards.total(),
        "bonuses": len(state.wallet.charges) - rewards.total(),
        "double_payments": (theirs - ours).total() + rewards.total() - len(rewards),
        "entries_never_paid": (ours - theirs).total(),
        "worked_but_unpaid": len(worked - paid) + len(state.undecided),
        "listed_as_unpaid": len(settling.unpaid(campaign)),
        "ledger": ledger.spent(campaign),
        "sandbox": state.wallet.spent,
    }


class Worker:
    """A Celery worker that is killed at a random moment, or just as a write takes effect."""

    def __init__(self, sandbox, rng):
        self.rng, self.kills, self.writes_left = rng, 0, None
        self.process = self.start()
        sandbox.observers.append(self.observe)

    def start(self):
        # One process in our own group, so that nothing outlives the test.
        options = [
            "--pool",
            "threads",
            "--concurrency",
            "4",
            "--without-mingle",
            "--without-gossip",
        ]
        return subprocess.Popen(["celery", "-A", "cocoattr", "worker", *options], stdout=2)

    def doom(self):
        if self.kills % 3 == 2:
            threading.Timer(self.rng.random(), self.process.kill).start()
        else:
            self.writes_left = self.rng.randrange(1, 30)

    def observe(self, name, request, response):
        if self.writes_left and not name.startswith(READS):
            self.writes_left -= 1
            if not self.writes_left:
                self.process.kill()

    def revive(self):
        if self.process.poll() is not None:
            assert self.process.returncode == -9
            self.process, self.kills = self.start(), self.kills + 1


def sit_once(sandbox, campaign, name, rng, page_seconds=120):
    worker = market_crowd.marketplace_id(campaign, name)
    url = market_crowd.take_place(sandbox, campaign, worker)
    visit = None
    while url:
        with suppress(MarketplaceError):  # The page reloads itself.
            visit = market_crowd.arrive(sandbox, url)
            break
    if not visit:
        return 0

    def answer(sitting, assignment):
        careless = name.endswith("7")
        return cast.ticks(
            cast.truth(assignment.slots) * (not careless)
        ), page_seconds * rng.uniform(0.8, 1.1)

    market_crowd.sit(visit.sitting_id, answer)
    if campaign.marketplace == "prolific" and rng.random() < 0.02:
        with sandbox.lock:
            sandbox.prolific.give_back(worker)
    else:
        market_crowd.hand_back(sandbox, visit)
    return 1


def play_the_researcher(sandbox, campaign):
    """Resume after the pilot, and look up on the marketplace each bonus of unknown outcome."""
    if Recruitment.of(campaign).phase == "review":
        recruiting.resume(campaign)
    bonuses = campaign.payments.exclude(purpose="reward")
    sent = bonuses.filter(state="sending", sent__lt=timezone.now() - timedelta(seconds=5))
    sent.update(sent=timezone.now() - paying.BONUS_PATIENCE)  # Half an hour goes by.
    # And so does the day for which a submission that was returned might still show.
    lost = list(Visit.awaited(campaign).values_list("sitting", flat=True))
    Sitting.objects.filter(pk__in=lost).update(ended=timezone.now() - LATE_NEWS)
    for payment in bonuses.filter(state=Payment.State.UNKNOWN):
        shown = sandbox.prolific.submissions[payment.carrier.external_id].bonuses
        there = shown.count(payment.cents) > payment.lookalikes
        settling.decide(payment, "was_paid" if there else "send_again")


def faulty_campaign(marketplace, objects, pages_per_sitting, kills, seed):
    rng, until = random.Random(seed), time.monotonic() + PATIENCE
    names = [f"worker-{number}" for number in range(110 // pages_per_sitting + 10)]
    # Rendering and the dashboard's figures would only slow the run.
    for name, entry in list(queue.registry.items()):
        if entry.every and entry.function not in (tend, advance):
            del queue.registry[name]
    with market_crowd.rehearsal() as sandbox:
        terms = {"sitting_minutes": 1, "open_places": len(names)}
        campaign = launched(marketplace, terms, objects=objects, quiz=True, budget=Decimal(450))
        exposure = watch_exposure(sandbox, marketplace)
        sandbox.faults.rates = {Fault.THROTTLE: 0.02, Fault.ERROR: 0.03, Fault.LOST_REPLY: 0.05}
        worker, visits, doomed = Worker(sandbox, rng), 0, 0

        def tick_until(condition):
            while not condition():
                assert time.monotonic() < until, (visits, recruiting.problems(campaign))
                worker.revive()
                play_the_researcher(sandbox, campaign)
                queue.wake(campaign, tend)
                tasks.tick()
                time.sleep(1)

        def labelled():
            nonlocal visits, doomed
            for name in rng.sample(names, len(names)):
                visits += sit_once(sandbox, campaign, name, rng, 60 / pages_per_sitting)
            if (
                doomed == worker.kills < kills
                and visits * pages_per_sitting > doomed * objects * 2 / kills
            ):
                worker.doom()
                doomed += 1
            return Campaign.objects.get(pk=campaign.pk).stage == "done"

        def settled():
            return not (campaign.batches.filter(settled=False) or settling.unpaid(campaign))

        try:
            tick_until(labelled)
            tick_until(settled)
            earnings.top_up(campaign)
            tick_until(settled)
        finally:
            worker.process.kill()
        return books(sandbox, campaign) | {
            "assignments": campaign.assignments.filter(state="counted", kind="grid").count(),
            "budget": 45_000,
            "most_exposed": exposure[0],
            "kills": worker.kills,
            "calls": sandbox.calls.total(),
            "faults": sandbox.faults.injected.total(),
        }


def racing_ticks(marketplace, locking):
    """Four ticks at once, each held up just after it has read how much of the budget is left."""
    read_room = budget.room

    def slow_room(recruitment):
        room = read_room(recruitment)
        time.sleep(0.1 if locking else 1)
        return room

    def tick(_):
        try:
            cycle.run(Campaign.objects.get(pk=campaign.pk))
        finally:
            connection.close()

    def answer(sitting, assignment):
        return cast.ticks(cast.truth(assignment.slots)), 120

    lock = Recruitment.lock if locking else lambda c: Recruitment.objects.get(campaign=c)
    with market_crowd.rehearsal() as sandbox, ThreadPoolExecutor(4) as pool:
        terms = {"sitting_minutes": 2, "open_places": 6}
        campaign = launched(marketplace, terms, objects=20, budget=Decimal(5))
        Recruitment.objects.update(phase="open", pilot_cap=None)
        exposure = watch_exposure(sandbox, marketplace)
        with mock.patch.object(budget, "room", slow_room):
            with mock.patch.object(Recruitment, "lock", lock):
                list(pool.map(tick, range(4)))
            if not locking:
                return {"promised": read_room(Recruitment.of(campaign)).promised}
            for turn in range(4):
                market_crowd.work(sandbox, campaign, [f"w{turn}-{n}" for n in range(6)], answer)
                list(pool.map(tick, range(4)))
        return books(sandbox, campaign) | {"budget": 500, "most_exposed": exposure[0]}


def races():
    return {
        "unlocked": racing_ticks("mturk", locking=False),
        **{name: racing_ticks(name, locking=True) for name in ("mturk", "prolific")},
    }


def racing_members():
    """Six take a page at once, each held up after reading the clocks. Two pages fit."""
    read_use = hours._use

    def slow_use(campaign):
        use = read_use(campaign)
        time.sleep(0.2)
        return use

    def take(person):
        try:
            return any(person.take() for _ in range(3))
        finally:
            connection.close()

    campaign = launched("team", {}, objects=20, budget_hours=Decimal("0.2"))
    people = [cast.Person(campaign, name) for name in "abcdef"]
    with mock.patch.object(hours, "_use", slow_use), ThreadPoolExecutor(6) as pool:
        at_once = sum(pool.map(take, people))
    return {"at_once": at_once, "in_all": sum(bool(person.take()) for person in people)}
