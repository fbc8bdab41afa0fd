"""Money stays exact through failing calls, lost replies, killed workers and racing ticks."""

import json
import os
import random
from contextlib import suppress
from datetime import timedelta

from cocoattr.marketplaces import paying
from cocoattr.marketplaces.clients.mturk import MTurkClient
from cocoattr.marketplaces.clients.prolific import ProlificClient
from tests.marketplaces import ordeal

# The long form makes each page a paid visit of its own, and kills the worker more often.
THOROUGH = bool(os.environ.get("COCOATTR_TEST_THOROUGH"))
PAGES_PER_SITTING, KILLS = (1, 8) if THOROUGH else (5, 3)
MUST_BE_NONE = (
    *("duplicate_batches", "unknown_batches", "double_payments"),
    *("entries_never_paid", "worked_but_unpaid", "listed_as_unpaid"),
)


def assert_exact(facts):
    assert not any(facts[name] for name in MUST_BE_NONE), facts
    assert 0 < facts["ledger"] == facts["sandbox"]


def test_a_thousand_assignments_with_failing_calls_and_a_killed_worker(production, paid):
    production.env |= {"COCOATTR_JOB_LEASE_SECONDS": "3", "COCOATTR_CALL_LEASE_SECONDS": "3"}
    # Some Prolific participants return their place, and are paid by bonus instead.
    objects = 420 if THOROUGH and paid == "prolific" else 360
    scenario = (paid, objects, PAGES_PER_SITTING, KILLS, 1)
    facts = production.call("tests.marketplaces.ordeal:faulty_campaign", *scenario, timeout=1300)
    print(json.dumps(facts))
    assert_exact(facts)
    assert facts["assignments"] >= 1000
    assert facts["rewards"] >= (1000 if THOROUGH else 100)
    assert facts["most_exposed"] <= facts["budget"]
    assert facts["kills"] >= KILLS - 1
    assert facts["faults"] > 0.07 * facts["calls"]


def test_the_budget_holds_under_concurrent_ticks_because_of_the_lock(production):
    found = production.call("tests.marketplaces.ordeal:races")
    assert found.pop("unlocked")["promised"] > 500
    for facts in found.values():
        assert_exact(facts)
        assert 400 < facts["most_exposed"] <= facts["budget"]


def test_team_members_who_ask_at_once_cannot_share_the_last_of_the_budget(production):
    pages = production.call("tests.marketplaces.ordeal:racing_members")
    assert 1 <= pages["at_once"] <= pages["in_all"] == 2


class Killed(BaseException):
    pass


def test_a_crash_before_or_after_any_call_loses_nothing(launch, paid, sandbox, monkeypatch):
    monkeypatch.setattr(paying, "BONUS_PATIENCE", timedelta(0))
    market, rng = launch(paid, quiz=True, objects=8), random.Random(0)
    client = MTurkClient if paid == "mturk" else ProlificClient
    write, met = client.write, set()

    def fatal(self, *args, **params):
        """Die the first time just before, and the first time just after, each kind of call."""
        kind = (args[0], *(part for path in args[1:2] for part in path.split("/")[::2]))
        for moment in ("before", "after"):
            if (kind, moment) not in met:
                met.add((kind, moment))
                if moment == "after":
                    write(self, *args, **params)
                raise Killed
        return write(self, *args, **params)

    for turn in range(45):
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(client, "write", fatal)
            market.tick()
        ordeal.play_the_researcher(sandbox, market.campaign)
        if turn % 4 == 0:
            ordeal.sit_once(sandbox, market.campaign, f"worker-{turn}", rng)
    market.wind_up()
    assert len(met) >= 24
    assert_exact(ordeal.books(sandbox, market.campaign))
