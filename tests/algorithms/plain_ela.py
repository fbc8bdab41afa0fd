"""The ELA for one object at a time, as the paper describes it: the batched one's yardstick."""

import numpy as np


class PlainEla:
    def __init__(self, labels, category, supercategory):
        self.population = (labels == 1).sum(axis=0) / np.maximum((labels >= 0).sum(axis=0), 1)
        self.complete = (labels >= 0).all()
        self.everything = labels, category
        self.families = {
            family: (labels[supercategory == family], category[supercategory == family])
            for family in np.unique(supercategory)
        }

    def rates(self, rows):
        asked = len(rows) if self.complete else (rows >= 0).sum(axis=0)
        return (rows == 1).sum(axis=0) / np.maximum(asked, 1)

    def next_question(
        self, category, supercategory, asked, answers, strategy, hybrid=False, luck=0
    ):
        seed, categories = self.families.get(supercategory, self.everything)
        own = categories == category
        own = own if own.any() else ~own
        unasked = np.ones(seed.shape[1], bool)
        unasked[asked] = False
        mismatches = seed[:, asked] == 1 - np.asarray(answers, np.int8)

        def blended(depth):
            agreeing = ~mismatches[:, :depth].any(axis=1)
            within = self.rates(seed[agreeing & own])
            if depth and ((agreeing & own).sum() < 5 or not within[unasked].any()):
                return None
            return (within + self.rates(seed[agreeing])) / 2

        if hybrid and len(asked) < 10:
            scores = self.population
        elif strategy == "category":
            scores = self.rates(seed[own]) + 1e-9 * self.rates(seed)
        elif (scores := blended(len(asked))) is not None:
            pass
        elif strategy == "distance":
            distance = mismatches.sum(axis=1) + ~own
            last = min(100, len(seed)) - 1
            scores = self.rates(seed[distance <= np.partition(distance, last)[last]])
        elif strategy == "backoff":
            earlier = (blended(depth) for depth in reversed(range(len(asked))))
            scores = next(rates for rates in earlier if rates is not None)
        else:
            scores = luck if strategy == "random" else self.population
        candidates = np.flatnonzero(unasked)
        return candidates[np.lexsort((-self.population[candidates], -scores[candidates]))[0]]
