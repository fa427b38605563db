"""Rows of cells as text, Markdown or LaTeX. Imports stay light, for `bnlab networks`."""

import io
import re
import textwrap
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bnlab.core.errors import printable

WIDTH = 80
LEAST_WIDTH = 12  # of a column of words that has to fold
WORD = re.compile(r"[^\W\d]")
LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
}
Rows = Sequence[Sequence[str]]  # the header first


def _holds_words(rows: Rows) -> list[bool]:
    columns = list(zip(*rows, strict=True))
    words = [any(WORD.search(cell.replace("inf", "")) for cell in each[1:]) for each in columns]
    return [True, *words[1:]]


def aligned(rows: Rows, width: int = WIDTH) -> list[str]:
    """Words to the left, numbers to the right. The widest words fold to fit the width."""
    rows = [[printable(cell) for cell in row] for row in rows]
    words = _holds_words(rows)
    widths = [max(1, *map(cell_len, column)) for column in zip(*rows, strict=True)]
    gap = 2 if sum(widths) + 2 * (len(widths) - 1) <= width else 1
    for _ in range(sum(widths) + gap * (len(widths) - 1) - width):
        widest = max((i for i in range(len(widths)) if words[i]), key=widths.__getitem__)
        if widths[widest] <= LEAST_WIDTH:
            break
        widths[widest] -= 1
    table = Table(box=None, padding=(0, gap, 0, 0), show_header=False)
    for own, left in zip(widths, words, strict=True):
        table.add_column(width=own, justify="left" if left else "right", overflow="fold")
    for row in rows:
        # Rich drops a number's trailing space, which keeps it in line with a starred one.
        table.add_row(*(Text(re.sub(" $", "\u2800", cell)) for cell in row))
    out = io.StringIO()
    needed = sum(widths) + gap * len(widths)
    Console(file=out, width=needed, color_system=None, force_jupyter=False).print(table)
    return [line.replace("\u2800", " ").rstrip() for line in out.getvalue().splitlines()]


def wrapped(text: str, indent: str = "  ") -> str:
    return textwrap.fill(printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", printable(text))


def markdown(rows: Rows) -> list[str]:
    lines = ["| " + " | ".join(markdown_text(cell.strip()) for cell in row) + " |" for row in rows]
    rule = "".join("---|" if left else "--:|" for left in _holds_words(rows))
    return [lines[0], "|" + rule, *lines[1:]]


def latex(rows: Rows) -> list[str]:
    """A tabular that needs no package."""
    signs = str.maketrans(LATEX)
    cells = [[printable(cell).strip().translate(signs) for cell in row] for row in rows]
    header, *body = (" & ".join(row) + r" \\" for row in cells)
    columns = "".join("l" if left else "r" for left in _holds_words(rows))
    begin = r"\begin{tabular}{" + columns + "}"
    return [begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
