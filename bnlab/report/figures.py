"""What all figures share. They are plain matplotlib figures that need no display."""

import io
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Literal, ParamSpec

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from bnlab.core.errors import check_choice, printable
from bnlab.loaders.files import FilePath, extension, write_atomically

# Okabe and Ito's colours, which colour-blind readers tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
PINK = "#CC79A7"
VERMILION = "#D55E00"
SKY = "#56B4E9"
YELLOW = "#F0E442"
GREY = "#999999"
STYLE: dict = {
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


def folded(name: object, width: int) -> str:
    """A name in lines of whole words."""
    return textwrap.fill(
        printable(str(name)), width, break_long_words=False, break_on_hyphens=False
    )


def new_figure(
    width: float, height: float, layout: Literal["constrained"] | None = "constrained"
) -> Figure:
    figure = NotebookFigure(figsize=(width, height), layout=layout)
    FigureCanvasAgg(figure)
    return figure


def render(figure: Figure, format: str) -> bytes:
    content = io.BytesIO()
    dpi = min(130, MOST_PIXELS / max(figure.get_size_inches()))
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
