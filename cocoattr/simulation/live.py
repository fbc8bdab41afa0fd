"""`simulate --live`: a scenario as a real campaign, with the ticks and pages that people use."""

import secrets
import time

import numpy as np
from django.db import transaction
from django.utils import timezone

from cocoattr.algorithms.planning import Estimate, Settings
from cocoattr.algorithms.simulator import Outcome, Scenario
from cocoattr.algorithms.votes import ANONYMOUS, Array, Votes
from cocoattr.base import bulk
from cocoattr.base.errors import UserError
from cocoattr.base.label_tables import LabelTable
from cocoattr.base.progress import Progress, silent
from cocoattr.base.tables import fold
from cocoattr.catalog import imports, vocabulary
from cocoattr.catalog.categories import ensure_categories
from cocoattr.catalog.models import BOX_FIELDS, Campaign, Object
from cocoattr.crowd import counting, kinds, sheets, slots
from cocoattr.crowd.models import Assignment, Hit, Sitting
from cocoattr.jobs.settling import settle
from cocoattr.pipeline import lifecycle, outlook
from cocoattr.simulation import team_crowd
from economic import estimates
from economic.models import KIND, Plan, Policy

# A crowd of recorded votes has no workers of its own, so this many share them out.
STAND_INS = 60
MOST_IDLE_TURNS = 10


def run(
    scenario: Scenario, settings: Settings, table: LabelTable, progress: Progress = silent
) -> Outcome:
    """`table` has the seed's rows and then the test's. The simulated campaign is kept."""
    progress(0, "Storing the seed")
    campaign, object_ids, team = prepare(scenario, settings, table)
    answer = team_crowd.Ticking(scenario.crowd, object_ids)
    answer.cast = {member.worker_id: turn for turn, member in enumerate(team)}
    lifecycle.start(campaign)
    planner_seconds, idle = 0.0, 0
    while campaign.stage != Campaign.Stage.DONE:
        started = time.perf_counter()
        settle(campaign)
        planner_seconds += time.perf_counter() - started
        plan = Plan.of(campaign)
        progress(plan.slots / max(plan.slots + plan.slots_to_go, 1), "Labelling")
        idle = 0 if team_crowd.work(team, answer) else idle + 1
        if idle > MOST_IDLE_TURNS:
            raise UserError(f'In "{campaign}", no worker is left who may answer the waiting pages.')
        campaign.refresh_from_db()
    return _outcome(campaign, scenario, answer, object_ids, planner_seconds)


@transaction.atomic
def prepare(
    scenario: Scenario, settings: Settings, table: LabelTable
) -> tuple[Campaign, Array, list[Sitting]]:
    """A draft campaign with the scenario's seed, its objects' ids by row, and its crowd."""
    settings = scenario.fitting(settings)
    campaign = lifecycle.create(
        f"Simulation of {timezone.now():%Y-%m-%d %H:%M} ({secrets.token_hex(3)})",
        simulated=True,
        quiz=False,
        random_seed=settings.random_seed,
        strategy=settings.strategy,
        hybrid=settings.hybrid,
        votes_needed=settings.votes_needed,
        target_recall=settings.target_recall,
        questions=settings.questions,
        page_size=settings.page_size,
    )
    outlook.configure(
        campaign,
        seed=Policy.Seed.IMPORTED,
        target_precision=settings.target_precision,
        most_votes=settings.votes_cap,
        hidden_gold=settings.gold,
    )
    vocabulary.add_attributes(campaign, map(vocabulary.Entry, table.attributes))
    object_ids = _add_objects(campaign, table, len(scenario.seed))
    people = np.count_nonzero(scenario.crowd.workers != ANONYMOUS) or STAND_INS
    team = team_crowd.hire(campaign, [f"Simulated worker {n + 1}" for n in range(people)])
    _store_seed(campaign, scenario, object_ids, team)
    sheets.create_missing(campaign)
    return campaign, object_ids, team


def _add_objects(campaign: Campaign, table: LabelTable, seed_rows: int) -> Array:
    names = [name or "unknown" for name in table.categories]
    pairs = dict.fromkeys(zip(names, table.supercategories, strict=True))
    known = ensure_categories(campaign, [(name, group, "{}") for name, group in sorted(pairs)])
    category = {name: known[fold(name)].pk for name, _ in pairs}
    sources = [imports.new_source(campaign, name).pk for name in ("seed", "test")]
    rows = (
        (campaign.pk, sources[row >= seed_rows], category[name], table.ids[row][:100], 0, 0, 0, 0)
        for row, name in enumerate(names)
    )
    columns = ["campaign_id", "source_id", "category_id", "annotation_id", *BOX_FIELDS]
    return np.array(imports.insert_for_ids(Object, campaign, columns, rows))


def _store_seed(
    campaign: Campaign, scenario: Scenario, object_ids: Array, team: list[Sitting]
) -> None:
    """Votes with a known worker also become that worker's grids, so labels can be rebuilt."""
    worker_ids = np.array([ANONYMOUS, *(member.worker_id for member in team)])
    for part in scenario.seed.chunks(1000):
        votes = part.votes
        with sheets.editing(campaign, object_ids[part.ids]) as batch:
            batch.seed[:] = True
            batch.imported = sheets.to_bytes(np.where(part.decided >= 0, part.decided, np.nan))
            batch.votes = Votes.of(
                votes.object, votes.attribute, worker_ids[votes.worker], votes.answer
            )
    votes, grids = scenario.seed.votes, []
    hit = Hit.objects.create(campaign=campaign, kind="grid", places=0)
    for number, member in enumerate(team, 1):
        theirs = votes[votes.worker == number]
        asked = slots.make(object_ids[theirs.object], theirs.attribute, slots.Why.SEED)
        size = campaign.grid_objects * campaign.grid_attributes
        grids += [
            Assignment(
                campaign=campaign,
                kind=hit.kind,
                hit=hit,
                worker_id=member.worker_id,
                sitting=member,
                state=Assignment.State.COUNTED,
                packed_slots=page.tobytes(),
                packed_answers=answers.tobytes(),
                deadline=hit.created,
                submitted=hit.created,
                seconds=kinds.registry[hit.kind].typical_seconds,
            )
            for page, answers in zip(
                bulk.chunks(asked, size), bulk.chunks(theirs.answer, size), strict=True
            )
        ]
    Assignment.objects.bulk_create(grids, batch_size=500)


def _outcome(
    campaign: Campaign,
    scenario: Scenario,
    answer: team_crowd.Ticking,
    object_ids: Array,
    planner_seconds: float,
) -> Outcome:
    pages = list(counting.counted(campaign, kind=KIND))
    asked = slots.unpack(b"".join(page[1] for page in pages))
    sizes, people = [len(page[2]) for page in pages], scenario.crowd.workers
    answers = Votes.of(
        np.searchsorted(object_ids, asked["object"]),
        asked["attribute"],
        np.repeat([people[answer.cast[page[0]] % len(people)] for page in pages], sizes),
        np.frombuffer(b"".join(page[2] for page in pages), np.int8),
    )
    found, plan = estimates.report(campaign), Plan.of(campaign)
    return Outcome(
        labels=sheets.load(campaign, object_ids[scenario.objects.ids]).labels,
        answers=answers,
        assignment=np.repeat(np.arange(len(pages)), sizes),
        slots=len(pages) * campaign.page_size,
        rounds=plan.round,
        planner_seconds=planner_seconds,
        estimate=Estimate(found.recall, (found.low, found.high), found.precision, found.reference)
        if found
        else None,
        finished=plan.finished,
    )
