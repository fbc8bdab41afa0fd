"""Figures turned into the lengths and shades that templates draw."""

from collections.abc import Sequence
from typing import Any

from cocoattr.pipeline.attribute_figures import Cooccurrence
from cocoattr.pipeline.forecast import Forecast


def scaled(rows: Sequence[Any], name: str) -> list[tuple[Any, float]]:
    """Each row with its value as a share of the largest."""
    values = [float(getattr(row, name) or 0) for row in rows]
    top = max(values, default=0) or 1
    return [(row, value / top) for row, value in zip(rows, values, strict=True)]


def heat(matrix: Cooccurrence) -> list[tuple[str, list[tuple[str, float | None]]]]:
    """For each row's attribute, the share of its objects that have each column's too."""
    return [
        (
            name,
            [(other, None if i == j else row[j] / row[i]) for j, other in enumerate(matrix.names)],
        )
        for i, (name, row) in enumerate(zip(matrix.names, matrix.objects, strict=True))
    ]


def plot(forecast: Forecast) -> dict[str, Any] | None:
    """Recall against cost, as positions in a 100 by 100 box whose origin is at the top left."""
    curves = [
        (row, row.curve or [(float(row.cost), row.recall)])
        for row in forecast.rows
        if row.recall is not None
    ]
    most = max((cost for _, curve in curves for cost, _ in curve), default=0) * 1.05
    if not most or not any(row.curve for row in forecast.rows):
        return None

    def place(cost: float, recall: Any) -> tuple[str, str]:
        return f"{100 * cost / most:.2f}", f"{100 - 100 * recall:.2f}"

    return {
        "lines": [
            (row, " ".join(",".join(place(*p)) for p in curve), place(float(row.cost), row.recall))
            for row, curve in curves
        ],
        "ticks": [most * quarter / 4 for quarter in range(5)],
    }
