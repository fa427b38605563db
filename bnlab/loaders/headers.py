"""Find the table in a grid of text: its header, and the rows and columns that hold data."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bnlab.errors import BnlabError, listing, warn
from bnlab.loaders.spelling import MISSING_MARKERS, clean

TITLE_ROWS = 30  # how far down the header may stand
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)
DIGITS = re.compile(r"[+-]?[\d.,]*\d(e[+-]?\d+)?", re.I)


def check_unique(names: Iterable[Any]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BnlabError(f"The column name {listing(repeated)} is repeated. Rename one of them.")


def _filled(column: pd.Series) -> np.ndarray:
    if column.dtype == float:
        return column.notna().to_numpy()
    blank = [value for value in column.cat.categories.tolist() if not value.strip()]
    return ~column.isin(blank).to_numpy() if blank else np.ones(len(column), bool)


def _looks_like_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether most cells are numbers or recur in their column, and none is a word over numbers."""
    named = [cell for cell in row if cell]
    if named in ([str(i + first) for i in range(len(named))] for first in (0, 1)) and named[2:]:
        return False  # columns numbered by pandas or by hand
    alike = 0
    for cell, *cells in zip(row, *below, strict=True):
        values = set(cells) - set(MISSING_MARKERS)
        if DIGITS.fullmatch(cell) or cell in values or cell in ("?", "NA"):
            alike += 1
        elif cell and values and all(map(DIGITS.fullmatch, values)):
            return False
    return alike >= len(row) / 2


def _is_units(row: list[str], below: list[list[str]]) -> bool:
    """Whether the row has nothing but words, and those only over columns of numbers."""
    columns = [set(cells) - {*MISSING_MARKERS} for cells in zip(*below, strict=True)]
    numeric = [bool(values) and all(map(DIGITS.fullmatch, values)) for values in columns]
    words = [
        over for cell, over in zip(row, numeric, strict=True) if cell and (over or cell != "-")
    ]
    others = any(DIGITS.fullmatch(cell) or cell in ("?", "NA") for cell in row)
    return bool(words) and all(words) and not others


def _is_numbered(column: pd.Series) -> bool:
    values = column.unique().tolist()
    return len(values) == len(column) and all(value.strip().isdigit() for value in values)


def _header_row(top: list[list[str]], header: bool | None) -> int:
    """The first row that names every column. R and pandas leave the first one unnamed."""
    width = len(top[0])
    first = next((i for i, row in enumerate(top) if sum(map(bool, row)) > width / 2), 0)
    if header is False:
        return first
    if width == 2 and top[0][1] and not top[0][0]:
        first = 0
    full = next((i for i, row in enumerate(top[:TITLE_ROWS]) if all(row[1:])), first)
    for place in (full, first):
        if (header and place == first) or not _looks_like_data(top[place], top[place + 1 :]):
            return place
    raise BnlabError(
        f"The file seems to have no header: its first row, {listing(top[first], 4)}, looks like "
        "data. Add a row of column names, or pass --no-header (header=False) to call the columns "
        "V1, V2, ...; if that row is the header, pass --header (header=True)."
    )


def find_table(grid: pd.DataFrame, top: list[list[str]], header: bool | None) -> pd.DataFrame:
    """`top` has the text of the first rows that are not blank."""
    filled = np.array([_filled(column) for _, column in grid.items()], dtype=bool)
    if not top:
        raise BnlabError("The file is empty.")
    rows, columns = np.atleast_1d(filled.any(axis=0), filled.any(axis=1))
    if not (rows.all() and columns.all()):
        grid, filled = grid.loc[rows, columns], filled[columns][:, rows]
    top = top[: max(TITLE_ROWS, 50_000 // grid.shape[1])]
    top = [[clean(cell) for cell in itertools.compress(row, columns)] for row in top]
    place = _header_row(top, header)
    names = top[place] if header is not False else [f"V{i + 1}" for i in range(grid.shape[1])]
    if place:
        warn(f"Skipped {place} row(s) above the table, from {listing(filter(None, top[0]), 2)}.")
    start = place + (header is not False)
    if header is not False and len(top) > start + 2 and _is_units(top[start], top[start + 1 :]):
        warn(f"Skipped the row of units below the header: {listing(filter(None, top[start]), 4)}.")
        start += 1
    if len(names) > 2 and all(names[:-1]) and not names[-1] and _is_numbered(grid.iloc[start:, 0]):
        # R's write.table leaves the row numbers out of the header.
        names = ["", *names[:-1]] if filled[-1].any() else names
    table = grid.iloc[start:].set_axis(names, axis=1).reset_index(drop=True)
    keep = [bool(name) or used.any() for name, used in zip(names, filled[:, start:], strict=True)]
    table = table.loc[:, keep]
    if table.empty:
        raise BnlabError("The file has a header but no rows.")
    return _without_totals(_without_row_numbers(table))


def _without_row_numbers(table: pd.DataFrame) -> pd.DataFrame:
    if table.columns[0] in ("", "Unnamed: 0"):
        if all(value.strip().isdigit() for value in table.iloc[:, 0].unique().tolist()):
            table = table.iloc[:, 1:]
        else:
            table = table.set_axis(["row_name", *table.columns[1:]], axis=1)
    if "" in table.columns:
        raise BnlabError(
            f"Column {list(table.columns).index('') + 1} has values but no name. "
            "The header must be one row that names every column."
        )
    return table


def _without_totals(table: pd.DataFrame) -> pd.DataFrame:
    for place, cell in enumerate(table.iloc[-1].tolist()):
        if TOTAL.fullmatch(str(cell).strip()) and (table.iloc[:, place] == cell).sum() == 1:
            warn(f"Left out the last row, which is labelled {cell!r}.")
            return table.iloc[:-1]
    return table
