"""What all figures share. They are plain matplotlib figures that need no display."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from bnlab.errors import check_choice
from bnlab.loaders.files import FilePath, extension, write_atomically

# Okabe and Ito's colours, which colour-blind readers tell apart.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
VERMILION, SKY, YELLOW, GREY = "#D55E00", "#56B4E9", "#F0E442", "#999999"
STYLE: Any = {
    "text.parse_math": False,  # a name with $ stays as typed
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "bnlab",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
}
WHOLE_WORDS: Any = {"break_long_words": False, "break_on_hyphens": False}  # for wrapping names
MOST_PIXELS = 8000
Arguments = ParamSpec("Arguments")


class NotebookFigure(Figure):
    """Shows in a notebook even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def styled(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    @wraps(plot)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        with matplotlib.rc_context(STYLE):
            return plot(*args, **kwargs)

    return wrapper


def new_figure(width: float, height: float, layout: Any = "constrained") -> Figure:
    figure = NotebookFigure(figsize=(width, height), layout=layout)
    FigureCanvasAgg(figure)
    return figure


def render(figure: Figure, format: str) -> bytes:
    content, dpi = io.BytesIO(), min(130, MOST_PIXELS / max(figure.get_size_inches()))
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with matplotlib.rc_context(STYLE):
        figure.savefig(content, format=format, dpi=dpi, metadata=undated)
    return content.getvalue()


def check_figure_path(path: FilePath) -> None:
    check_choice("extension for a picture:", extension(path), (".png", ".svg", ".pdf"))


def finish(figure: Figure, path: FilePath | None) -> Figure:
    if path is not None:
        check_figure_path(path)
        write_atomically(path, render(figure, extension(path)[1:]))
    return figure
