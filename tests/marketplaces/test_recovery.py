"""A restored backup, played by rolling the database back while the sandbox remembers."""

from contextlib import contextmanager

import pytest
from django.db import transaction

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces import earnings, ledger, recovery, recruiting, settling
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import backups
from cocoattr.simulation.sandbox.faults import Fault


@contextmanager
def forgotten(market):
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    recovery.mark(Recruitment.objects.all())
    recovery.after_restore()
    with pytest.raises(UserError, match="still being read"):
        recruiting.resume(market.campaign)
    settle(market.campaign)
    market.tick(2)


def test_a_bonus_paid_since_the_backup_is_not_paid_again(launch, paid):
    market = launch(paid, quiz=True)
    visitor = market.visit("ada")
    with forgotten(market):
        market.tick()
    [row] = settling.unpaid(market.campaign)
    settling.decide(row.payment, "was_paid")
    market.wind_up()
    assert visitor.earned == [("reward", 80), ("bonus", 40)]


def test_a_bonus_that_was_never_paid_goes_out(launch, paid):
    market = launch(paid, quiz=True)
    visitor = market.visit("ada")
    with forgotten(market):
        pass
    assert visitor.earned == [("reward", 80), ("bonus", 40)]


def test_a_queued_bonus_and_a_repeated_top_up_are_held_back(launch, paid, sandbox):
    market = launch(paid, quiz=True)
    market.tick()
    visitor = market.visitor("ada").arrive().work(seconds=179).finish()
    for operation in ("SendBonus", "POST submissions/bonus-payments/"):
        sandbox.faults.plan(operation, Fault.THROTTLE)
    market.tick()
    with forgotten(market):
        earnings.top_up(market.campaign)
        market.tick(2)
    before = visitor.earned
    assert len(before) == 3
    earnings.top_up(market.campaign)
    market.tick(2)
    assert visitor.earned == before
    assert settling.unpaid(market.campaign)[0].choices == ("was_paid", "send_again")


def test_batches_posted_since_the_backup_are_found_closed_and_entered(launch, paid):
    market = launch(paid)
    with forgotten(market):
        market.visit("ada")
        market.visit("ben")
    assert not market.on_offer
    assert market.campaign.batches.get().minutes == 4
    assert ledger.spent(market.campaign) == market.wallet.spent > 0
    [row] = settling.unpaid(market.campaign)
    assert row.choices == ("pay", "refuse")
    recruiting.resume(market.campaign)
    market.visit("cleo")


@pytest.mark.django_db(transaction=True)
def test_a_restore_killed_just_after_its_commit_still_stops_recruiting(
    launch, tmp_path, monkeypatch
):
    market = launch("mturk")
    backups.backup(tmp_path / "backup.zip")
    Campaign.objects.all().delete()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(backups.home, "prepare", lambda: 1 / 0)
        backups.restore(tmp_path / "backup.zip")
    market.tick(2)
    assert market.recruitment.phase == "stopped"
    assert not market.on_offer
