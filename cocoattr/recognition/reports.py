"""How good classifiers are: average precision against chance, as figures and as a chart."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocoattr.algorithms import classifiers
from cocoattr.algorithms.compact import Rows
from cocoattr.algorithms.votes import YES
from cocoattr.base.progress import Progress
from cocoattr.recognition.examples import Examples

CHARTED = 100


def quality(
    examples: Examples, training: NDArray, test: NDArray, scores: NDArray
) -> dict[str, Any]:
    """AP of `scores`, which has a row per test object, most common attribute first.

    As in the paper, an unasked test question counts as no. `seed_mean_ap` has no such bias: it
    is measured on the exhaustively labelled test objects alone.
    """
    truth = examples.labels[test] == YES
    precision, means = _precisions(examples, test, scores)
    chance = np.where(np.isnan(precision), np.nan, truth.sum(axis=0) / max(len(truth), 1))
    positives = (examples.labels == YES).sum(axis=0)
    return {
        "split": examples.split,
        "train_objects": int(training.sum()),
        "test_objects": int(test.sum()),
        "seed_test_objects": int(examples.seed[test].sum()),
        **means,
        "mean_chance": _mean(chance),
        "attributes": [
            {
                "name": examples.attributes[i].name,
                "positives": int(positives[i]),
                "ap": _mean(precision[[i]]),
                "chance": _mean(chance[[i]]),
            }
            for i in np.argsort(-positives, kind="stable")
        ],
    }


def comparison(
    examples: Examples, rows: Rows, rng: np.random.Generator, progress: Progress
) -> list[dict[str, Any]]:
    """Heads trained on each reading of unasked, then on equally many seed and economic objects."""
    training, test = examples.labelled & ~examples.test, examples.labelled & examples.test
    everything = np.flatnonzero(training)
    runs = [("all", unasked, everything) for unasked in classifiers.UNASKED_POLICIES]
    sides = {"exhaustive": training & examples.seed, "economic": training & ~examples.seed}
    if size := min(int(side.sum()) for side in sides.values()):
        for name, side in sides.items():
            runs.append(
                (name, classifiers.DEFAULT_UNASKED, rng.permutation(np.flatnonzero(side))[:size])
            )
    results = []
    for done, (name, unasked, chosen) in enumerate(runs):
        progress(done / len(runs), "Comparing kinds of label")
        weights = classifiers.fit_head(
            rows, chosen, examples.targets(chosen, unasked), examples.image, rng
        )
        run = {"labels": name, "unasked": unasked, "train_objects": len(chosen)}
        results.append(run | _precisions(examples, test, (rows @ weights)[test])[1])
    return results


def chart(report: dict[str, Any], file_format: str = "png") -> bytes:
    """The paper's Fig. 6: AP and chance for up to 100 attributes, most common first."""
    from matplotlib.figure import Figure

    scored = [entry for entry in report["attributes"] if entry["ap"] is not None]
    spread = np.linspace(0, len(scored) - 1, min(len(scored), CHARTED)).round().astype(int)
    shown, places = [scored[i] for i in spread], np.arange(len(spread))
    figure = Figure(figsize=(max(8, len(shown) * 0.15), 4), layout="constrained")
    axes = figure.subplots()
    axes.bar(places, [entry["chance"] for entry in shown], color="#b6bcc6", label="Chance")
    marker, colour = ("s", "#b8860b") if report["method"] == "svm" else ("^", "#2456c4")
    axes.plot(places, [entry["ap"] for entry in shown], marker, color=colour, label="Classifier")
    names = [entry["name"][:30] for entry in shown]
    axes.set_xticks(places, names, rotation=90, fontsize=8, parse_math=False)
    title = "Average precision against chance" + " (simulated crowd)" * report["simulated"]
    axes.set(ylim=(0, 1.04), ylabel="Average precision", title=title)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=130)
    return buffer.getvalue()


def _precisions(
    examples: Examples, test: NDArray, scores: NDArray
) -> tuple[NDArray, dict[str, Any]]:
    """AP per attribute, and the report's two means."""
    truth, seed = examples.labels[test] == YES, examples.seed[test]
    precision = classifiers.average_precisions(scores, truth)
    on_seed = classifiers.average_precisions(scores[seed], truth[seed])
    return precision, {"mean_ap": _mean(precision), "seed_mean_ap": _mean(on_seed)}


def _mean(values: NDArray) -> float | None:
    return None if np.isnan(values).all() else round(float(np.nanmean(values)), 4)
