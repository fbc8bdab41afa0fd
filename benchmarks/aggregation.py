"""Accuracy of `aggregate` on real votes, and its speed on millions of simulated ones.

python benchmarks/aggregation.py ../shared/data/votes
"""

import sys
import time
from pathlib import Path

import numpy as np

from cocoattr.algorithms.aggregation import majority, worker_model
from cocoattr.crowd.vote_files import read_gold, read_votes

DRAWS = 20


def accuracies(votes, truth, kept, rng):
    """Majority (a tie counts as half right) and the worker model."""
    arrays = votes.item[kept], votes.worker[kept], votes.yes[kept]
    shares = majority(*arrays).probability
    plain = np.where(shares == 0.5, 0.5, (shares > 0.5) == truth).mean()
    return plain, np.mean(worker_model(*arrays, rng=rng).labels == truth)


def three_of_each(item, rng):
    order = np.lexsort((rng.random(len(item)), item))
    return order[np.arange(len(item)) - np.searchsorted(item[order], item[order]) < 3]


def main(folder):
    rng = np.random.default_rng(0)
    print(f"{'':14}{'majority':>10}{'model':>10}{'majority@3':>12}{'model@3':>10}")
    table = {}
    for path in sorted(folder.glob("*-votes.csv")):
        name, votes = path.name.removesuffix("-votes.csv"), read_votes(path)
        truth = read_gold(folder / f"{name}-truth.csv", votes.items)
        cut = [accuracies(votes, truth, three_of_each(votes.item, rng), rng) for _ in range(DRAWS)]
        whole = accuracies(votes, truth, slice(None), np.random.default_rng(0))
        table[name] = [*whole, *np.mean(cut, axis=0)]
    rows = np.array(list(table.values()))
    for name, row in (table | {"mean": rows.mean(axis=0)}).items():
        print("{:14}{:10.3f}{:10.3f}{:12.3f}{:10.3f}".format(name, *row))

    for items in (100_000, 1_000_000, 5_000_000):
        item = np.repeat(np.arange(items), 3)
        yes = rng.random(len(item)) < np.where(rng.random(items) < 0.1, 0.85, 0.05)[item]
        worker = rng.integers(1000, size=len(item))
        started = time.process_time()
        worker_model(item, worker, yes, rng=rng)
        print(f"{len(item):>11,} simulated votes: {time.process_time() - started:.1f} s")

    met = rows[:, 1].mean() >= 0.915 and rows[:, 3].mean() >= 0.84
    return (
        0 if met and (rows[:, [1, 3]] >= rows[:, [0, 2]] - 0.01).all() else "A target was missed."
    )


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)))
