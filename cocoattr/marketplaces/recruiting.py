"""Deciding how many places to offer: few at a time, only for work that exists, within budget."""

import math
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, Sum
from django.utils import timezone

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd import hits, kinds
from cocoattr.crowd.models import Assignment, Worker
from cocoattr.jobs import queue
from cocoattr.marketplaces import adapters, budget, pay
from cocoattr.marketplaces.models import UNSETTLED, Batch, Payment, Recruitment, Visit

Phase, Wanted = Recruitment.Phase, Batch.Wanted
# A batch that nobody has come to for this long is closed. On MTurk, those who would come may
# all have had their one turn at it.
STALE = timedelta(minutes=15)
# So many paid visits in a row that bring no work mean that something is wrong.
MOST_FRUITLESS = 15
NO_QUIZ = "Workers need a quiz. Answer a gold grid to make one, or turn the quiz off."
OUT_OF_MONEY = "The budget cannot pay for another place. Raise it to carry on."


def _live(campaign: Campaign) -> Any:
    return Batch.objects.filter(campaign=campaign, settled=False, released=False, invitee=None)


def _shift(recruitment: Recruitment, phase: str, note: str, user: Any = None) -> None:
    recruitment.phase, recruitment.note = phase, note
    recruitment.save(update_fields=["phase", "note", "resumed", "pilot_cap"])
    if not recruitment.recruiting:
        _live(recruitment.campaign).update(wanted=Wanted.CLOSED)
    recruitment.campaign.log(note or "Resumed recruiting", user)
    queue.wake(recruitment.campaign)


def _launched(campaign: Campaign) -> Recruitment:
    Recruitment.of(campaign)
    recruitment = Recruitment.lock(campaign)
    if recruitment.phase == Phase.DRAFT:
        raise UserError(f'"{campaign}" has not been launched.')
    return recruitment


@transaction.atomic
def stop(campaign: Campaign, user: Any = None, why: str = "Recruiting was stopped.") -> None:
    """Let nobody new in. Those at work finish and are paid, and no queued place is opened."""
    _shift(_launched(campaign), Phase.STOPPED, why, user)


@transaction.atomic
def resume(campaign: Campaign, user: Any = None) -> None:
    """Carry on after the pilot or a stop. A pilot that was cut short is still a pilot."""
    recruitment = _launched(campaign)
    if recruitment.recruiting:
        return
    if recruitment.behind:
        raise UserError("The marketplace is still being read after the restore. Try again shortly.")
    if recruitment.phase == Phase.REVIEW or not _pilot_places_left(recruitment, []):
        recruitment.pilot_cap = None
    recruitment.resumed = timezone.now()
    _shift(recruitment, Phase.PILOT if recruitment.pilot_cap else Phase.OPEN, "", user)


@transaction.atomic
def replace(batch: Batch, why: str) -> None:
    """Close one batch. The next plan offers its unused places in a new one."""
    Recruitment.lock(batch.campaign)
    row = Batch.objects.filter(pk=batch.pk).exclude(wanted=Wanted.CLOSED)
    if row.update(wanted=Wanted.CLOSED):
        batch.campaign.log(why)


def problems(campaign: Campaign) -> list[str]:
    """What needs the researcher's attention, in words."""
    recruitment = Recruitment.of(campaign)
    stuck = campaign.batches.filter(settled=False).exclude(problem="")
    found = [recruitment.note, recruitment.problem, *stuck.values_list("problem", flat=True)]
    failing = campaign.payments.filter(state__in=UNSETTLED).exclude(problem="")
    found += failing.values_list("problem", flat=True).order_by().distinct()[:3]
    waiting = campaign.payments.filter(state__in=["unknown", "review", "held"])
    for state, count in waiting.values_list("state").annotate(Count("id")).order_by():
        found.append(f"Payments that need you ({Payment.State(state).label.lower()}): {count}.")
    return list(dict.fromkeys(filter(None, found)))


def plan(campaign: Campaign) -> None:
    """Record which places should be on offer. `batches.steer` then makes the calls."""
    quizless = [name for name, kind in kinds.registry.items() if not kind.needs_quiz]
    blocked = hits.waiting(campaign).exclude(kind__in=quizless).exists() and lacks_quiz(campaign)
    work = hits.open_work(campaign, *(quizless if blocked else ()))
    with transaction.atomic():
        recruitment = Recruitment.lock(campaign)
        campaign = recruitment.campaign
        _review(recruitment)
        live = list(_live(campaign))
        room = budget.room(recruitment)
        done = campaign.stage == Campaign.Stage.DONE and not work.seconds
        over = done or not recruitment.recruiting
        for batch in live:
            # People already owed come before people not yet recruited.
            if over or room.held or room.left < 0 or _is_spent(recruitment, batch):
                _want(batch, Wanted.CLOSED)
        if over:
            return
        seconds = work.seconds if campaign.state == Campaign.State.RUNNING else 0
        spare, note = seconds - _booked(live), NO_QUIZ if blocked else ""
        for batch in reversed(live):
            surplus = not seconds or spare <= -max(batch.seconds, seconds / 3)
            if batch.wanted == Wanted.OPEN and surplus and (batch.free or not seconds):
                _want(batch, Wanted.PAUSED)
                spare += batch.free * batch.seconds
        if spare > 0:
            note = _offer(recruitment, live, spare, work, room) or note
        if note != recruitment.note:
            recruitment.note = note
            recruitment.save(update_fields=["note"])


def lacks_quiz(campaign: Campaign) -> bool:
    return campaign.quiz and not kinds.quiz().can_compose(campaign, Worker(campaign=campaign))


def _want(batch: Batch, wanted: str) -> None:
    if batch.wanted != wanted:
        batch.wanted = wanted
        batch.save(update_fields=["wanted"])


def _is_spent(recruitment: Recruitment, batch: Batch) -> bool:
    adapter, campaign = adapters.paid(recruitment), recruitment.campaign
    idle = not batch.working and not batch.problem and timezone.now() - batch.active > STALE
    return (
        batch.taken >= adapter.most_places
        or (idle and (adapter.once_per_batch or batch.wanted == Wanted.PAUSED or not batch.free))
        or batch.passers_only != recruitment.passers_only
        or batch.cents != pay.for_time(campaign, batch.seconds)
        # The quiz has since been turned on or given more tries, which these places do not pay for.
        or (campaign.quiz and (not batch.quiz_cents or batch.quiz_tries < campaign.quiz_attempts))
    )


def _in_use(batch: Batch) -> int:
    """Places that are on offer or being worked."""
    return batch.working + (batch.free if batch.wanted == Wanted.OPEN else 0)


def _booked(live: list[Batch]) -> float:
    """Seconds of the open work that people at work, and places on offer, will still take."""
    in_hand = Q(sitting__assignments__state=Assignment.State.OPEN)
    here = Visit.objects.filter(batch__in=live, state=Visit.State.HERE).annotate(
        held=Sum("sitting__assignments__expected_seconds", filter=in_hand, default=0.0)
    )
    rows = list(here.values_list("batch", "sitting__ended", "sitting__expected_seconds", "held"))
    booked = 0.0
    for batch in live:
        done = [
            batch.seconds if ended else min(batch.seconds, (seconds or 0) + held)
            for pk, ended, seconds, held in rows
            if pk == batch.pk
        ]
        booked += max(0, _in_use(batch) * batch.seconds - sum(done))
    return booked


def _over(campaign: Campaign) -> Any:
    """Visits that have ended and cost something."""
    visits = Visit.objects.filter(batch__campaign=campaign, batch__invitee=None)
    return visits.filter(Q(state="submitted") | Q(state="left", sitting__status="confirmed"))


def _pilot_places_left(recruitment: Recruitment, live: list[Batch]) -> float:
    if recruitment.pilot_cap is None:
        return math.inf
    used = _over(recruitment.campaign).count() + sum(map(_in_use, live))
    return max(0, recruitment.pilot_cap - used)


def _review(recruitment: Recruitment) -> None:
    """Pause for the researcher when the pilot is over, or when money buys no work."""
    if not recruitment.recruiting:
        return
    if not _pilot_places_left(recruitment, []):
        note = "The pilot is over. Look at the pace and the new forecast, then resume."
        _shift(recruitment, Phase.REVIEW, note)
        return
    recent = _over(recruitment.campaign).filter(arrived__gte=recruitment.resumed).order_by("-id")
    pages = list(recent.values_list("sitting__pages", flat=True)[:MOST_FRUITLESS])
    if len(pages) == MOST_FRUITLESS and not any(pages):
        note = (
            f"The last {MOST_FRUITLESS} visits brought no work, so recruiting is paused. "
            "Check that the pages load and that the quiz can be passed, then resume."
        )
        _shift(recruitment, Phase.REVIEW, note)


def _offer(
    recruitment: Recruitment,
    live: list[Batch],
    spare: float,
    work: hits.OpenWork,
    room: budget.Room,
) -> str:
    """Add places for `spare` seconds of work. Returns a note if money is what prevents it."""
    lengths = pay.lengths(recruitment.sitting_minutes, work.longest_page)
    fitting = [minutes for minutes in lengths if minutes * 60 <= min(spare, work.each)]
    in_use = sum(map(_in_use, live))
    if spare < lengths[-1] * 60 and in_use:
        return ""
    options = [pay.new_batch(recruitment, minutes) for minutes in fitting or lengths[-1:]]
    # The last of the budget may still buy a shorter sitting.
    model = next((o for o in options if o.place_cost <= room.for_places), options[-1])
    wanted = int(
        min(
            max(1, spare // model.seconds),
            recruitment.open_places - in_use,
            _pilot_places_left(recruitment, live),
        )
    )
    if wanted <= 0:
        return ""
    available, most = room.for_places, adapters.paid(recruitment).most_places
    for batch in live:
        if batch.wanted == Wanted.PAUSED:
            fits = batch.minutes == model.minutes and batch.free <= wanted
            wanted -= batch.free * fits
            _want(batch, Wanted.OPEN if fits else Wanted.CLOSED if batch.free else Wanted.PAUSED)
    alike = [b for b in live if b.wanted == Wanted.OPEN and _same_terms(b, model)]
    while wanted > 0:
        batch = alike.pop(0) if alike else pay.new_batch(recruitment, model.minutes)
        more = min(wanted, most - batch.places, available // batch.place_cost)
        if more > 0:
            batch.places += more
            batch.active = timezone.now()
            batch.save(update_fields=["places", "active"] if batch.pk else None)
            live.append(batch)
            wanted, available = wanted - more, available - more * batch.place_cost
        elif not batch.pk:
            freeing = any(_in_use(b) or (b.free and b.wanted == Wanted.CLOSED) for b in live)
            return "" if freeing else OUT_OF_MONEY
    return ""


def _same_terms(batch: Batch, model: Batch) -> bool:
    # The quiz's measured time drifts. Only a marked change is worth a new study.
    same_quiz = abs(batch.quiz_cents - model.quiz_cents) <= model.quiz_cents / 4
    return batch.minutes == model.minutes and same_quiz
