"""Pictures of graphs. Graphviz places boxes and curves, without seeing a name; matplotlib draws."""

import textwrap
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pygraphviz
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from bnlab import limits
from bnlab.errors import BnlabError
from bnlab.evaluation.difference import Difference
from bnlab.loaders.files import FilePath
from bnlab.loaders.models import Name
from bnlab.loaders.spelling import resolve
from bnlab.loaders.structures import Structure, as_graph
from bnlab.report import figures
from bnlab.report.columns import printable
from bnlab.report.figures import WHOLE_WORDS, finish, new_figure, styled

FONT_SIZE = 10
MARGIN = 10  # all lengths are in points
TARGET, BLANKET, OTHER = "#F5C869", "#C6E4F7", "white"
KINDS: dict[str, dict[str, Any]] = {
    "correct": {"color": figures.GREY, "linestyle": "-", "linewidth": 1.0},
    "missing": {"color": figures.BLUE, "linestyle": (0, (4, 2.5)), "linewidth": 1.7},
    "extra": {"color": figures.VERMILION, "linestyle": (0, (1, 1.2)), "linewidth": 2.1},
    "reversed": {"color": figures.GREEN, "linestyle": (0, (5, 1.5, 1, 1.5)), "linewidth": 2.1},
}


class Line(NamedTuple):
    """An edge that is laid out from `tail` to `head`, with its arrow at `pointed`, if anywhere."""

    tail: Name
    head: Name
    pointed: Name | None
    style: dict[str, Any]


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",")[-2:] for point in text.split()], dtype=float)


def _layout(sizes: Mapping[Name, np.ndarray], lines: list[Line]) -> tuple[Any, np.ndarray]:
    """Top to bottom or left to right, whichever fits a page better, and the size it takes."""
    number, layouts = {name: i for i, name in enumerate(sizes)}, []
    gap = min(1.2, 0.4 + len(lines) / 150)  # inches between layers; many edges need room
    for direction in ("TB", "LR"):
        graph = pygraphviz.AGraph(directed=True, rankdir=direction, nodesep=0.16, ranksep=gap)
        graph.graph_attr.update(nslimit=20, mclimit=1 if len(lines) < 300 else 0.1)
        for name, (width, height) in sizes.items():
            graph.add_node(
                number[name], label="", shape="box", width=width / 72, height=height / 72
            )
        for tail, head, pointed, _ in lines:
            arrow = "none" if pointed is None else "forward" if pointed == head else "back"
            graph.add_edge(number[tail], number[head], dir=arrow, arrowsize=0.7)
        graph.layout("dot")
        layouts.append((graph, _points(graph.graph_attr["bb"])[0]))
    return min(layouts, key=lambda layout: max(layout[1][0], layout[1][1] * 1.1, 500))


def _draw_line(axes: Any, position: str, style: dict[str, Any]) -> None:
    """`position` is a Graphviz spline: Bézier points, after "s,x,y" or "e,x,y" for an arrow."""
    points, arrow = _points(position), position[0] in "se"
    curve = points[1:] if arrow else points
    path = Path(curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1))
    axes.add_artist(PathPatch(path, fill=False, **style))
    if arrow:
        base = curve[0 if position[0] == "s" else -1]
        side = (points[0] - base)[::-1] * [1, -1] * (0.3 + 0.07 * style["linewidth"])
        axes.add_artist(
            Polygon([points[0], base + side, base - side], color=style["color"], lw=0.5)
        )


def _draw(graph: Any, lines: list[Line], target: Name | None, legend: dict[str, Any]) -> Figure:
    remedy = "Print it as text instead."
    limits.check("Too many variables to draw", len(graph), limits.DRAWN_VARIABLES, remedy)
    if not len(graph):
        raise BnlabError("The graph has no variables to draw.")
    fills = {}
    if target is not None:
        target = resolve("target", target, graph)
        fills = {**dict.fromkeys(graph.get_markov_blanket(target), BLANKET), target: TARGET}
        legend["target"] = Patch(facecolor=TARGET, edgecolor="black", linewidth=2)
        legend["Markov blanket"] = Patch(facecolor=BLANKET, edgecolor="black")
    labels = {
        name: textwrap.wrap(printable(str(name)), 24, **WHOLE_WORDS) or [""] for name in graph
    }
    font, sizes = FontProperties(size=FONT_SIZE), {}
    for name, label in labels.items():
        widest = max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in label)
        sizes[name] = np.array([widest * 1.05 + 12, 12.5 * len(label) + 7])
    layout, extent = _layout(sizes, lines)
    width = max(extent[0], 440 if legend else 0) + 2 * MARGIN
    columns = 4 if width > 620 else 3
    foot = MARGIN + (8 + 17 * -(-len(legend) // columns)) * bool(legend)
    figure = new_figure(width / 72, (extent[1] + foot + MARGIN) / 72, layout=None)
    axes, left = figure.add_axes((0, 0, 1, 1)), (extent[0] - width) / 2
    axes.set(xlim=(left, left + width), ylim=(-foot, extent[1] + MARGIN))
    axes.set_axis_off()
    number = {name: i for i, name in enumerate(sizes)}
    for tail, head, _, style in lines:
        _draw_line(axes, layout.get_edge(number[tail], number[head]).attr["pos"], style)
    for name, size in sizes.items():
        x, y = _points(layout.get_node(number[name]).attr["pos"])[0]
        box = FancyBboxPatch(
            (x - size[0] / 2, y - size[1] / 2), size[0], size[1], "round,pad=0,rounding_size=4"
        )
        box.set(facecolor=fills.get(name, OTHER), linewidth=2 if name == target else 0.8)
        axes.add_artist(box)
        axes.text(x, y, "\n".join(labels[name]), ha="center", va="center", fontsize=FONT_SIZE)
    if legend:
        figure.legend(
            legend.values(), legend, loc="lower center", ncols=columns, handlelength=3, fontsize=9
        )
    return figure


def _weighted(confidence: float) -> dict[str, Any]:
    return {"color": "#444444", "linewidth": 0.3 + 2.7 * confidence}


@styled
def plot_network(
    structure: Structure,
    path: FilePath | None = None,
    *,
    target: Name | None = None,
    confidence: pd.DataFrame | None = None,
) -> Figure:
    """A layered graph. `confidence`, from `bootstrap`, sets the edges' widths."""
    graph, legend = as_graph(structure), {}
    lines = [Line(a, b, b, _weighted(0.3)) for a, b in graph.edges()]
    if confidence is not None:
        if not {"from", "to", "confidence"} <= set(confidence.columns):
            raise BnlabError("Edge confidence needs the columns from, to and confidence.")
        shares = {
            frozenset(resolve("variable in the edge confidence:", v, graph) for v in ends): float(
                share
            )
            for *ends, share in confidence[["from", "to", "confidence"]].itertuples(index=False)
        }
        lines = [e._replace(style=_weighted(shares.get(frozenset(e[:2]), 0))) for e in lines]
        legend = {f"confidence {s:.0%}": Line2D([], [], **_weighted(s)) for s in (0.1, 0.5, 1)}
    return finish(_draw(graph, lines, target, legend), path)


@styled
def plot_diff(difference: Difference, path: FilePath | None = None) -> Figure:
    """Both CPDAGs on one layout. Arrows are the learned graph's, and the true one's if missing."""
    lines, legend = [], {}
    marks = {**difference.true_marks, **difference.learned_marks}
    for kind, style in KINDS.items():
        edges = getattr(difference, kind)
        legend[f"{kind} ({len(edges)})"] = Line2D([], [], **style)
        lines += [Line(a, b, (marks[frozenset((a, b))] or [None])[-1], style) for a, b in edges]
    legend["no arrow: either way"] = Line2D([], [], linestyle="")
    return finish(_draw(difference.true, lines, difference.target, legend), path)
