"""Read rows in the terms of a model whose states are already fixed."""

from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.codes import MISSING_STATE, code_type
from bnlab.data.discretise import interval_codes, interval_ends
from bnlab.errors import BnlabError, listing, warn
from bnlab.loaders.models import Name, States
from bnlab.loaders.spelling import (
    MISSING_MARKERS,
    NO_NUMBER,
    factorize,
    positions,
    recode,
    to_numbers,
)

Unseen = dict[Name, list[Any]]


def match_column(column: pd.Series | np.ndarray, states: list[Any]) -> tuple[np.ndarray, list[Any]]:
    """The column's codes, and the values in it that are none of the states."""
    gap = len(states) - 1 if states[-1] == MISSING_STATE else -1
    ends = interval_ends(tuple(states[:gap] if gap >= 0 else states))
    if isinstance(column, np.ndarray):  # one cell
        codes, values = np.array([-1 if pd.isna(column[0]) is True else 0]), column.tolist()
    elif ends is not None and column.dtype.kind in "iuf":
        numbers = column.to_numpy(float, na_value=np.nan)
        codes, absent = interval_codes(numbers, ends), np.isnan(numbers)
        return np.where(absent, gap, codes), np.unique(numbers[(codes < 0) & ~absent]).tolist()
    else:
        codes, values = factorize(column)
        if values == states and gap < 0:
            return codes, []
    if ends is None:
        places = positions(values, states)
    else:
        places = interval_codes(to_numbers(values), ends).tolist()
        places = [
            p if p >= 0 else positions([v], states)[0] for p, v in zip(places, values, strict=True)
        ]
    unseen = []
    for i in np.unique(codes[codes >= 0]).tolist() if -1 in places else ():
        if places[i] < 0:
            no_number = ends is not None and NO_NUMBER.fullmatch(str(values[i]).strip())
            if no_number or str(values[i]).strip() in MISSING_MARKERS:
                places[i] = gap
            else:
                unseen.append(values[i])
    return recode(codes, places, gap), unseen


def match(
    rows: pd.DataFrame, states: States, ignored: Name | None = None, strict: bool = True
) -> tuple[np.ndarray, Unseen]:
    """Codes of shape (variables, rows), with -1 for gaps, absent columns and unseen values.

    If `strict`, a column that has values of which none is a state is an error.
    """
    names, labels = list(states), rows.columns.tolist()
    matrix: np.ndarray = np.full((len(names), len(rows)), -1, code_type(states))
    unseen: Unseen = {}
    taken: dict[int, Name] = {}
    # Making a Series of each cell would take most of the time of a one-row query.
    columns = rows.to_numpy(object).T if len(rows) == 1 else (c for _, c in rows.items())
    for label, column, place in zip(labels, columns, positions(labels, names), strict=True):
        name = names[place]
        if place < 0 or name == ignored or (label != name and name in labels):
            continue
        if taken.setdefault(place, label) != label:
            raise BnlabError(f"Columns {taken[place]!r} and {label!r} both stand for {name!r}.")
        matrix[place], strays = match_column(column, states[name])
        if strays:
            unseen[name] = strays
            known = len(states[name]) - (states[name][-1] == MISSING_STATE)
            if strict and not ((matrix[place] >= 0) & (matrix[place] < known)).any():
                raise BnlabError(
                    f"No value in column {label!r} matches the model: it has {listing(strays, 5)}, "
                    f"and the model's states are {listing(states[name])}."
                )
    return matrix, unseen


def with_states(rows: pd.DataFrame, states: States) -> pd.DataFrame:
    """Make each column a categorical of its states, if they cover its values."""
    columns = dict(rows.items())
    for name in states:
        codes, unseen = match_column(columns[name], states[name])
        if not unseen:
            columns[name] = pd.Categorical.from_codes(codes, states[name])
    return pd.DataFrame(columns, index=rows.index, copy=False)


def describe(unseen: Unseen) -> str:
    parts = [f"{listing(values, 4)} in {name!r}" for name, values in list(unseen.items())[:8]]
    return "; ".join(parts) + (f"; and more in {len(unseen) - 8} columns" * (len(unseen) > 8))


def warn_unseen(unseen: Unseen) -> None:
    if unseen:
        warn(f"Values that the model never saw are treated as unobserved: {describe(unseen)}.")
