"""A forecast as a picture: cost against recall."""

from pathlib import Path

from cocoattr.base.errors import UserError
from cocoattr.base.files import replacing
from cocoattr.pipeline.forecast import Forecast

FORMATS = ("png", "svg", "pdf")


def format_of(path: Path) -> str:
    if (suffix := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise UserError(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    return suffix


def draw(forecast: Forecast, target: float, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.axhline(target, color="0.6", linestyle=":", label="Target recall")
    for row, colour in zip(forecast.rows, ("0.35", "#d97706", "#0f766e"), strict=True):
        label = f"{row.label}: {row.cost:,.0f} {forecast.currency}, {row.hours:,.0f} hours"
        if row.curve:
            axes.plot(*zip(*row.curve, strict=True), color=colour)
        axes.plot(float(row.cost), row.recall or target, "o", color=colour, label=label)
    basis = "simulated on the seed" if forecast.basis == "seed" else "by arithmetic"
    axes.set(
        title=f"{forecast.objects:,} objects × {forecast.attributes} attributes, {basis}",
        xlabel=f"Cost of the whole campaign, seed included ({forecast.currency})",
        ylabel="Recall outside the seed",
        xlim=(0, None),
        ylim=(0, 1.03),
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.2)
    axes.legend(loc="lower right")
    with replacing(path) as file:
        figure.savefig(file, format=format_of(path), dpi=150)
