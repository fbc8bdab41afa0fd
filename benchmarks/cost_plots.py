"""The plots of benchmarks/cost.py, and the numbers behind them."""

import numpy as np
from matplotlib.figure import Figure

from cocoattr.algorithms.ela import Ela
from cocoattr.algorithms.fixed import asking_order
from cocoattr.algorithms.planning import PAPER_STRATEGIES, Settings

TITLES = {"sun": "SUN Attributes", "apascal": "aPascal"}
COLOURS = dict(zip((*PAPER_STRATEGIES, "category"), ("C7", "C1", "C2", "C0", "C4"), strict=True))
ORDERS = {}


def order_of(data, strategy, hybrid=False):
    """The step at which each of the test's positives is asked about, with NaN for negatives.

    Three votes give the table's label, so this is what `replay` and `perfect` runs find.
    """
    if (key := (data.name, strategy, hybrid)) not in ORDERS:
        scenario, positive = data.scenario("perfect", 0), data.truth > 0.5
        seed = scenario.seed
        ela = Ela(seed.majority(3), seed.category, seed.supercategory)
        steps = asking_order(ela, scenario.objects, positive, Settings(strategy, hybrid))
        ORDERS[key] = np.where(positive, steps, np.nan)
    return ORDERS[key]


def recall(order, questions, axis=None):
    """Overall, per attribute (axis 0) or per object (axis 1)."""
    with np.errstate(invalid="ignore"):
        return (order <= questions).sum(axis=axis) / (order > 0).sum(axis=axis)


def panels(sets, rows=1, columns=2, size=(10, 4)):
    figure = Figure(figsize=size, layout="constrained")
    return figure, zip(figure.subplots(rows, columns), sets.values(), strict=True)


def finish(axes, title, xlabel, ylabel):
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)


def cost_against_recall(sets, crowds, path):
    figure, parts = panels(sets)
    for axes, data in parts:
        questions = np.arange(1, 41)
        for strategy, colour in COLOURS.items():
            recalls = [recall(order_of(data, strategy), count) for count in questions]
            axes.plot(3 * questions, recalls, colour, label=f"{strategy} (answers)")
            cost = np.interp(0.8, recalls, 3 * questions, right=np.nan)
            print(f"{data.name}, {strategy}: {cost:.1f} answers an object at recall 0.8")
        simulation, runs = data.start(crowds[data.name], Settings()), []
        for target in (0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95):
            runs.append(simulation.run(Settings(target_recall=target)).figures(data.truth))
        slots, recalls = ([run[key] for run in runs] for key in ("slots_per_object", "recall"))
        axes.plot(slots, recalls, "C3o-", linewidth=2.5, label="learned (all paid slots)")
        axes.set(xlim=(0, 120), ylim=(0.3, 1))
        finish(axes, f"{TITLES[data.name]}, {crowds[data.name]} crowd", "Cost per object", "Recall")
    figure.savefig(path, dpi=90)


def paper_figures(sets, folder):
    figure, parts = panels(sets)
    for axes, data in parts:
        questions = np.arange(1, len(data.attributes) + 1)
        for strategy in PAPER_STRATEGIES:
            for hybrid in (False, True):
                order = order_of(data, strategy, hybrid)
                means = np.array([np.nanmean(recall(order, count, 1)) for count in questions])
                label = strategy + " hybrid" * hybrid
                axes.plot(questions, means, COLOURS[strategy] + "-" * (1 + hybrid), label=label)
                print(
                    f"{data.name}, {label}: mean recall at 5, 10, 20, 40:",
                    means[[4, 9, 19, 39]].round(3),
                )
        finish(axes, TITLES[data.name], "Questions per object", "Mean recall over objects")
    figure.savefig(folder / "ela-fallbacks.png", dpi=90)

    figure, parts = panels(sets, 2, 1, (10, 8))
    for axes, data in parts:
        order = order_of(data, "distance")
        positives = (order > 0).sum(axis=0)
        shown = np.random.default_rng(0).permutation(np.flatnonzero(positives >= 3))[:50]
        shown = shown[np.argsort(positives[shown])]
        for count in (10, 20, 40):
            axes.plot(recall(order, count, 0)[shown], ".-", label=f"{count} questions")
        at_twenty, chance = recall(order, 20, 0)[positives >= 3], 20 / len(positives)
        axes.axhline(chance, color="k", linestyle=":", label="chance at 20")
        axes.set_xticks(
            range(len(shown)), [data.attributes[a] for a in shown], rotation=90, fontsize=7
        )
        finish(axes, f"{TITLES[data.name]}, distance", "Attributes, rarest first", "Recall")
        print(f"{data.name}: {(at_twenty > chance).sum()} of {len(at_twenty)} beat chance at 20")
    figure.savefig(folder / "ela-attributes.png", dpi=90)
