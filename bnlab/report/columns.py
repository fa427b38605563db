"""Line up cells for a terminal. Nothing heavy is imported: `bnlab networks` needs only this."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells

WIDTH = 80


def printable(text: str) -> str:
    """Control characters in users' names must not reach the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Words to the left, numbers to the right. A long first column folds to fit the width."""
    rows = [[printable(cell) for cell in row] for row in rows]
    columns = list(zip(*rows, strict=True))
    widths = [max(map(cell_len, column)) for column in columns]
    words = [any(re.search(r"[^\W\d]", c.replace("inf", "")) for c in col[1:]) for col in columns]
    words[0] = True
    gap = " " * (2 if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else 1)
    if (room := WIDTH - sum(widths[1:]) - len(gap) * (len(widths) - 1)) >= 8:
        widths[0] = min(widths[0], room)
    lines = []
    for row in rows:
        first, *rest = chop_cells(row[0], max(widths[0], 1)) or [""]
        cells = []
        for cell, width, left in zip([first, *row[1:]], widths, words, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if left else padding + cell)
        lines += [gap.join(cells).rstrip(), *rest]
    return lines
