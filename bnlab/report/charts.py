"""Charts of a comparison's and a study's results."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from bnlab.evaluation.result import Comparison
from bnlab.loaders.files import FilePath
from bnlab.report import figures
from bnlab.report.figures import WHOLE_WORDS, finish, new_figure, styled

BASELINE_COLOURS = {"majority": "#C8C8C8", "true-refit": "#888888", "true": "#505050"}
FLOOR: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.2}
LEAST_ROWS = 10  # a calibration bin with fewer is noise
AXIS_LABELS = {"error": "error", "shd": "SHD", "kl": "KL divergence", "rows": "training rows"}


def _styles(models: Iterable[str]) -> dict[str, dict[str, Any]]:
    colours = itertools.cycle(
        [
            figures.ORANGE,
            figures.BLUE,
            figures.GREEN,
            figures.PINK,
            figures.VERMILION,
            figures.SKY,
            figures.YELLOW,
        ]
    )
    markers = itertools.cycle("os^Dv<>PX")
    return {
        model: {"color": BASELINE_COLOURS.get(model) or next(colours), "marker": next(markers)}
        for model in dict.fromkeys(models)
    }


def _legend(figure: Figure, handles: dict[str, Any]) -> None:
    columns = max(1, int(figure.get_figwidth() / (0.65 + 0.08 * max(map(len, handles)))))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)


def _panels(count: int) -> tuple[Figure, Iterator[Axes]]:
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = new_figure(max(6, 3.7 * columns), 3.1 * rows + 0.9)
    return figure, (figure.add_subplot(rows, columns, i + 1) for i in range(count))


@styled
def plot_errors(result: Comparison, path: FilePath | None = None) -> Figure:
    """Bars of error, grouped by target, with 95% intervals and the Bayes floor."""
    table = result.table
    targets, styles = list(dict.fromkeys(table["target"])), _styles(table["model"])
    figure = new_figure(min(40, max(6.5, 1.5 + 0.3 * len(table))), 4.2)
    axes, width = figure.add_subplot(), 0.8 / len(styles)
    handles: dict[str, Any] = {}
    for i, (model, style) in enumerate(styles.items()):
        own = table[table["model"] == model]
        places = np.arange(len(own)) - 0.4 + width * (i + 0.5)
        spread = [own["error"] - own["error_low"], own["error_high"] - own["error"]]
        handles[model] = axes.bar(
            places, own["error"], width * 0.92, yerr=spread, color=style["color"], capsize=2
        )
        if len(targets) == 1:
            axes.bar_label(handles[model], [f"{own['error'].iloc[0]:.3f}"], padding=2, fontsize=9)
    for place, target in enumerate(targets):
        if (floor := result.floors.get(target)) is not None:
            label = "Bayes floor" + " (estimated)" * (not floor.exact)
            (handles[label],) = axes.plot([place - 0.45, place + 0.45], [floor.value] * 2, **FLOOR)
    axes.set_xticks(
        range(len(targets)), [textwrap.fill(str(target), 22, **WHOLE_WORDS) for target in targets]
    )
    axes.set_ylabel("error, with 95% interval")
    axes.margins(y=0.1)
    axes.grid(axis="y", alpha=0.3)
    _legend(figure, handles)
    return finish(figure, path)


@styled
def plot_calibration(result: Comparison, path: FilePath | None = None) -> Figure:
    """Confidence against accuracy. Below the diagonal, a model is overconfident."""
    bins, styles, handles = result.calibration, _styles(result.table["model"]), {}
    targets = list(dict.fromkeys(result.table["target"]))
    figure, panels = _panels(len(targets))
    figure.set_figheight(figure.get_figheight() + 0.6)
    for axes, target in zip(panels, targets, strict=True):
        own = bins[(bins["target"] == target) & (bins["rows"] >= LEAST_ROWS)]
        own = own[own["model"] != "majority"]
        low = own["confidence"].min() - 0.05 if len(own) else 0
        (handles["calibrated"],) = axes.plot([low, 1], [low, 1], **FLOOR)
        for model, line in own.groupby("model", sort=False):
            (handles[model],) = axes.plot(
                line["confidence"], line["accuracy"], ms=4, **styles[model]
            )
        axes.set(
            title=str(target), xlabel="confidence in the predicted class", ylabel="share right"
        )
    _legend(figure, handles)
    return finish(figure, path)


@styled
def plot_curves(table: pd.DataFrame, x: str, y: str) -> Figure:
    """A study's `y` against `x`: the mean over seeds, in a band from their lowest to highest."""
    styles, handles = _styles(table["model"]), {}
    left_out = {
        "error": ["true", "majority"],
        "shd": list(BASELINE_COLOURS),
        "kl": ["true", "majority"],
    }
    groups = table[table[y].notna()].groupby(["source", "target"], sort=False)
    figure, panels = _panels(groups.ngroups)
    for axes, ((source, target), panel) in zip(panels, groups, strict=True):
        for model, own in panel[~panel["model"].isin(left_out[y])].groupby("model", sort=False):
            line = own[np.isfinite(own[y])].groupby(x)[y].agg(["mean", "min", "max"])
            (handles[model],) = axes.plot(line["mean"], ms=4, **styles[model])
            colour = styles[model]["color"]
            axes.fill_between(line.index, line["min"], line["max"], color=colour, alpha=0.15, lw=0)
        if y == "error" and panel["bayes_error"].notna().any():
            (handles["Bayes floor"],) = axes.plot(panel.groupby(x)["bayes_error"].mean(), **FLOOR)
        if y == "kl" and panel["kl"].between(0, np.inf, "neither").any():
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_locator(NullLocator())
        if x == "rows":
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
            sizes = sorted(set(panel[x]))
            sizes = sizes[:: math.ceil(len(sizes) / 6)]
            axes.set_xticks(sizes, [f"{n // 1000}k" if n % 1000 == 0 else str(n) for n in sizes])
        axes.set_title(textwrap.fill(f"{source}: {target}", 36))
        axes.set(xlabel=AXIS_LABELS.get(x, "share of evidence hidden"), ylabel=AXIS_LABELS[y])
        axes.grid(alpha=0.3)
    if handles:
        _legend(figure, handles)
    return figure
