"""Turn the text in a table's cells into numbers, states and gaps."""

from typing import Any

import numpy as np
import pandas as pd

from bnlab.errors import listing, warn
from bnlab.loaders import numerals
from bnlab.loaders.models import States
from bnlab.loaders.spelling import (
    clean,
    factorize,
    merge_spellings,
    positions,
    recode,
    tally,
)
from bnlab.loaders.writing import unescape

FEW = 12  # with no more distinct numbers than this, a column may hold codes


def interpret(
    cells: pd.DataFrame,
    known: States,
    declared: States,
    markers: set[str],
    decimal: str | None,
    keep_case: bool,
) -> pd.DataFrame:
    """`known` has a network's states, and `declared` those that the file itself lists."""
    states_of = [*known.values(), []]
    columns, pending = {}, {}
    for (name, column), place in zip(cells.items(), positions(cells, list(known)), strict=True):
        if column.dtype.kind in "biufmM":
            columns[name] = column.mask(column.isin(pd.to_numeric([*markers], errors="coerce")))
            continue
        states = [str(state) for state in states_of[place]] or declared.get(name, [])
        codes, texts = _present(column, markers - set(states))
        # Raw numbers for a network's intervals match none of its states.
        if states and 2 * positions(texts, states).count(-1) <= len(texts):
            columns[name] = _as_states(codes, texts, states)
        else:
            pending[name] = codes, texts, numerals.readings(texts)
    marks = {next(iter(options)) for _, _, options in pending.values() if len(options) == 1}
    decimal = decimal or (marks.pop() if len(marks) == 1 else None)
    for name, (codes, texts, options) in pending.items():
        numbers = numerals.choose(name, texts, options, decimal) if options else None
        if numbers is None or numerals.stray_words(texts, numbers) or _has_none(texts):
            codes, states, merged = merge_spellings(codes, texts, (), exact=keep_case)
            note_merged(name, merged)
            columns[name] = pd.Categorical.from_codes(codes, states)
        else:
            columns[name] = _as_numbers(codes, numbers)
    return pd.DataFrame({name: columns[name] for name in cells}, copy=False)


def _present(column: pd.Series, markers: set[str]) -> tuple[np.ndarray, list[str]]:
    """Codes over the texts that occur in the column and do not mark a gap."""
    codes, values = factorize(column)
    texts = [unescape(str(value)) for value in values]
    used = tally(codes, len(texts)) > 0
    keep = used & np.array([text.strip() not in markers for text in texts], dtype=bool)
    places = np.where(keep, keep.cumsum() - 1, -1)
    return recode(codes, places), [texts[i] for i in np.flatnonzero(keep).tolist()]


def _as_states(codes: np.ndarray, texts: list[str], states: list[str]) -> pd.Categorical:
    found = zip(texts, positions(texts, states), strict=True)
    names = [states[place] if place >= 0 else clean(text) for text, place in found]
    categories = list(dict.fromkeys(states + names))
    return pd.Categorical.from_codes(recode(codes, positions(names, categories)), categories)


def _has_none(texts: list[str]) -> bool:
    """Among a few codes, `None` is one more state."""
    return len(texts) <= FEW and any(text.strip().lower() == "none" for text in texts)


def _as_numbers(codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    values = np.append(numbers, np.nan)[codes]
    whole = (numbers == numbers.round()).all() and (abs(numbers) < 2**53).all()
    return values.astype(np.int64) if whole and codes.min() >= 0 else values


def note_merged(name: Any, merged: list[list[Any]]) -> None:
    if merged:
        more = f", and likewise for {len(merged) - 1} more" if merged[1:] else ""
        warn(f"Column {name!r}: read {listing(merged[0], 4)} as one state{more}.")
