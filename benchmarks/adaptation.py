"""Accuracy and search ranks of personal models, on real people's ratings.

python benchmarks/adaptation.py ../shared/data/perception/oasis-{ratings.csv,features.npz}
"""

import sys
from pathlib import Path

import numpy as np

from cocoattr.algorithms.adaptation.evaluation import compare
from cocoattr.algorithms.adaptation.report import METHODS
from cocoattr.algorithms.adaptation.search_evaluation import compare_searches
from cocoattr.recognition.rating_files import read_study


def main(ratings, features):
    study = read_study(Path(ratings), Path(features))
    print(f"{'':28}", *(f"{method:>15}" for method in METHODS), sep="")
    for name, options in {"yes/no": {}, "3 votes": {"votes": 3}, "pairs": {"pairs": True}}.items():
        for labels in (5, 10, 40):
            runs = [compare(study, labels, np.random.default_rng(s), **options) for s in range(3)]
            means = (f"{np.mean([run[method] for run in runs]):15.3f}" for method in METHODS)
            print(f"{f'{name}, {labels} labels':28}", *means, sep="", flush=True)
    for labels in (10, 40):
        ranks = compare_searches(study, labels, np.random.default_rng(0))
        print(f"Target's rank, {labels} labels:", *(f"{k} {v:.1f};" for k, v in ranks.items()))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
