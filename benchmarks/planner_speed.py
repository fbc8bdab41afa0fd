"""The planners alone, on a made-up campaign of the paper's shape, in one process.

python -m benchmarks.planner_speed [OBJECTS]
"""

import resource
import sys
import time

import numpy as np

from cocoattr.algorithms import planners
from cocoattr.algorithms.ela import Ela
from cocoattr.algorithms.planning import Objects, Settings
from cocoattr.algorithms.simulator import Scenario
from tests.algorithms.plain_ela import PlainEla

SEED, ATTRIBUTES, QUESTIONS = 20_000, 196, 20


def table(objects, rng):
    """29 categories in 4 supercategories, with about nine correlated positives an object."""
    category = rng.choice(29, objects, p=np.r_[0.3, np.full(28, 0.7 / 28)])
    family = np.r_[0, np.arange(28) % 3 + 1]
    means = rng.normal(-5.3, 1.5, (4, ATTRIBUTES))[family] + rng.normal(0, 1, (29, ATTRIBUTES))
    factors = rng.standard_normal((objects, 6), np.float32) @ rng.normal(0, 0.7, (6, ATTRIBUTES))
    truth = rng.logistic(size=factors.shape) < means[category] + factors
    return truth.astype(np.int8), category, family[category]


def timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def distance(rng):
    labels, category, family = table(SEED + 5000, rng)
    seed, truth = (labels[:SEED], category[:SEED], family[:SEED]), labels[SEED:]
    category, family = category[SEED:], family[SEED:]
    ela, plain, history = Ela(*seed), PlainEla(*seed), np.zeros((len(truth), 0), int)
    batched = single = 0.0
    for _ in range(QUESTIONS):
        everything = np.ones(ATTRIBUTES, bool)
        (asked, _), seconds = timed(
            ela.next_questions, category, family, history, everything, "distance"
        )
        batched += seconds / len(truth)
        for row in range(100):
            so_far = category[row], family[row], history[row] >> 1, history[row] & 1
            question, seconds = timed(plain.next_question, *so_far, "distance")
            assert question == asked[row]
            single += seconds / 100
        history = np.column_stack([history, 2 * asked + truth[np.arange(len(truth)), asked]])
    print(
        f"Distance, decisions a CPU second: batched {QUESTIONS / batched:,.0f}, "
        f"per object {QUESTIONS / single:,.0f}, ratio {single / batched:.1f} (at least 10)"
    )
    return single / batched >= 10


def learned(objects, rng):
    settings = Settings()
    planner, seconds = timed(
        planners.fit, Scenario.build(*table(SEED, rng), SEED, "noisy").seed, settings
    )
    print(f"Learned, fit on {SEED:,} x {ATTRIBUTES}: {seconds:.1f} s")
    _, category, family = table(objects, rng)
    blank = Objects.blank(np.arange(objects), category, family, ATTRIBUTES)
    parts = [timed(lambda c: planner.score(c, settings).records, c) for c in blank.chunks(4000)]
    print(f"Score {objects:,} objects: {sum(seconds for _, seconds in parts):.1f} s")
    records, state = np.concatenate([part for part, _ in parts]), {}
    for name in ("first round", "later round"):
        plan, seconds = timed(planner.choose, records, settings, state)
        state = plan.state
        print(f"Choose and pack, {name}: {seconds:.1f} s for {len(plan.pages):,} pages")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    fast_enough = distance(np.random.default_rng(0))
    learned(int(sys.argv[1]) if len(sys.argv) > 1 else 168_000, np.random.default_rng(0))
    sys.exit(not fast_enough)
