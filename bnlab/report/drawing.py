"""Draw boxes and arrows with matplotlib. All lengths are in points."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from bnlab.core import limits
from bnlab.core.errors import BnlabError
from bnlab.core.names import Name
from bnlab.report import figures
from bnlab.report.figures import folded, new_figure
from bnlab.report.layout import arrange

FONT_SIZE = 10
SMALL_FONT = 8
MARGIN = 10
LINE_HEIGHT = 12.5
BAR_HEIGHT = 11
BAR_LENGTH = 46
ARROW = 7
MANY_LINES = 300  # past this, lines of one stroke are drawn as one path


class Stroke(NamedTuple):
    colour: str
    width: float
    dashes: Literal["-"] | tuple[int, tuple[float, ...]] = "-"

    def sample(self) -> Line2D:
        return Line2D([], [], color=self.colour, linewidth=self.width, linestyle=self.dashes)


class Line(NamedTuple):
    """An edge that is laid out from `tail` to `head`, with its arrow at `pointed`, if anywhere."""

    tail: Name
    head: Name
    pointed: Name | None
    stroke: Stroke
    label: str = ""


class Box(NamedTuple):
    fill: str = "white"
    bold: bool = False
    dashed: bool = False
    bars: Mapping[str, float] = {}


def _width(text: str, size: float) -> float:
    font = FontProperties(size=size)
    lines = text.split("\n")
    return max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines) * 1.05


def _size(title: str, box: Box) -> tuple[float, float]:
    width = _width(title, FONT_SIZE)
    if box.bars:
        width = max(width, _width(max(box.bars, key=len), SMALL_FONT) + 34 + BAR_LENGTH)
    return width + 12, LINE_HEIGHT * (title.count("\n") + 1) + BAR_HEIGHT * len(box.bars) + 7


def _draw_box(axes: Axes, title: str, box: Box, centre: np.ndarray, size: np.ndarray) -> None:
    left, bottom = centre - size / 2
    patch = FancyBboxPatch((left, bottom), size[0], size[1], "round,pad=0,rounding_size=4")
    patch.set(facecolor=box.fill, linewidth=2 if box.bold else 0.8, zorder=2)
    patch.set_linestyle("--" if box.dashed else "-")
    axes.add_artist(patch)
    middle = centre[1] + BAR_HEIGHT * len(box.bars) / 2
    axes.text(centre[0], middle, title, ha="center", va="center", fontsize=FONT_SIZE)
    start = left + size[0] - BAR_LENGTH - 5
    bars = []
    for place, (state, share) in enumerate(reversed(list(box.bars.items()))):
        y = bottom + 3 + BAR_HEIGHT * (place + 0.5)
        text = f"{state}  {100 * share:5.1f}".replace("  ", "\u2007")  # a digit's width
        axes.text(start - 3, y, text, ha="right", va="center", fontsize=SMALL_FONT)
        end = start + BAR_LENGTH * share
        bars.append([(start, y - 4), (end, y - 4), (end, y + 4), (start, y + 4)])
    if bars:
        axes.add_artist(PolyCollection(bars, facecolors=figures.BLUE, linewidths=0, zorder=3))


def _with_arrow(curve: np.ndarray, stroke: Stroke) -> tuple[np.ndarray, np.ndarray]:
    """The curve, cut short at its end, and the arrowhead that finishes it."""
    tip = curve[-1]
    towards = tip - next((p for p in curve[::-1] if math.dist(p, tip) > ARROW), curve[0])
    step = ARROW * towards / (math.hypot(*towards) or 1)
    side = step[::-1] * [1, -1] * (0.3 + 0.07 * stroke.width)
    near = np.hypot(*(curve - tip).T) < ARROW
    base = tip - step
    return np.where(near[:, None], base, curve), np.array([tip, base + side, base - side])


def _draw_lines(axes: Axes, lines: list[Line], curves: list[np.ndarray]) -> None:
    paths = defaultdict(list)
    arrows = []
    colours = []
    for number, (line, curve) in enumerate(zip(lines, curves, strict=True)):
        if line.label:
            x, y = (curve[(len(curve) - 1) // 2] + curve[len(curve) // 2]) / 2
            plate = {"facecolor": "white", "linewidth": 0, "pad": 0.8}
            axes.text(x, y, line.label, ha="center", va="center", fontsize=SMALL_FONT, bbox=plate)
        if line.pointed is not None:
            forwards = curve if line.pointed == line.head else curve[::-1]
            curve, arrow = _with_arrow(forwards, line.stroke)
            arrows.append(arrow)
            colours.append(line.stroke.colour)
        path = Path(curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1))
        paths[line.stroke, number if len(lines) < MANY_LINES else number // MANY_LINES].append(path)
    for (stroke, _), own in paths.items():
        patch = PathPatch(Path.make_compound_path(*own), fill=False, color=stroke.colour)
        patch.set(linewidth=stroke.width, linestyle=stroke.dashes)
        axes.add_artist(patch)
    axes.add_artist(PolyCollection(arrows, color=colours, linewidths=0.5))


def draw(boxes: Mapping[Name, Box], lines: list[Line], legend: Mapping[str, Artist]) -> Figure:
    remedy = "Print it as text instead."
    limits.check("Too many variables to draw", len(boxes), limits.DRAWN_VARIABLES, remedy)
    limits.check("Too many edges to draw", len(lines), limits.DRAWN_EDGES, remedy)
    if not boxes:
        raise BnlabError("The graph has no variables to draw.")
    titles = [folded(name, 24) for name in boxes]
    sizes = np.array(list(map(_size, titles, boxes.values())))
    number = {name: i for i, name in enumerate(boxes)}
    edges = [(number[line.tail], number[line.head]) for line in lines]
    layout = arrange(sizes, edges, labelled=any(line.label for line in lines))
    width = max(layout.extent[0], 470 if legend else 0) + 2 * MARGIN
    columns = 4 if width > 660 else 3
    foot = MARGIN + (8 + 17 * math.ceil(len(legend) / columns) if legend else 0)
    figure = new_figure(width / 72, (layout.extent[1] + foot + MARGIN) / 72, layout=None)
    axes = figure.add_axes((0, 0, 1, 1))
    left = (layout.extent[0] - width) / 2
    axes.set(xlim=(left, left + width), ylim=(-foot, layout.extent[1] + MARGIN))
    axes.set_axis_off()
    for title, box, centre, size in zip(titles, boxes.values(), layout.centres, sizes, strict=True):
        _draw_box(axes, title, box, centre, size)
    _draw_lines(axes, lines, layout.curves)
    if legend:
        figure.legend(
            legend.values(), legend, loc="lower center", ncols=columns, handlelength=3, fontsize=9
        )
    return figure
