"""Read users' tables into data frames, and write frames as CSV that is safe to open."""

import csv
import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bnlab import limits
from bnlab.errors import BnlabError, check_choice, listing, warn
from bnlab.loaders import grids, numerals
from bnlab.loaders.arff import read_arff
from bnlab.loaders.files import FilePath, extension, read_bytes, reading
from bnlab.loaders.headers import check_unique, find_table
from bnlab.loaders.models import States, unpack
from bnlab.loaders.networks import NetworkLike, as_network
from bnlab.loaders.spelling import (
    MISSING_MARKERS,
    NUMBER,
    clean,
    factorize,
    merge_spellings,
    positions,
    recode,
)

DataLike = pd.DataFrame | FilePath
FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
FEW = 12  # with no more distinct numbers than this, a column may hold codes


def read_cells(
    path: FilePath,
    *,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> pd.DataFrame:
    """The table with its column names, and every cell as it was typed."""
    with reading(path):
        content, kind, nominal = read_bytes(path, limits.DATA_BYTES), extension(path), {}
        if kind in (".xls", ".ods", ".numbers", ".json"):
            raise BnlabError(f"bnlab does not read {kind} files. Save it as .xlsx or .csv.")
        if kind in (".parquet", ".pq"):
            table = grids.read_parquet(content)
        elif kind == ".arff":
            table, nominal = read_arff(content, encoding)
        elif kind in (".xlsx", ".xlsm"):
            table = find_table(grids.read_excel(content, sheet), header)
        else:
            table = find_table(grids.read_delimited(content, separator, encoding), header)
        table.columns = [_unescape(str(name)) for name in table.columns]
        check_unique(table.columns)
        if table.empty:
            raise BnlabError("The file has no rows.")
    table.attrs = {"nominal": nominal, "typed": kind in (".parquet", ".pq")}
    return table


def read_data(
    path: FilePath,
    *,
    network: NetworkLike | None = None,
    missing_values: Iterable[str] = MISSING_MARKERS,
    decimal: str | None = None,
    keep_case: bool = False,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, ARFF, Excel or Parquet into numeric and categorical columns.

    Spellings of one value are merged, unless `keep_case`, and `missing_values` become gaps.
    With a `network`, whatever it has as a state stays that state, even `NA`.
    """
    cells = read_cells(path, header=header, separator=separator, encoding=encoding, sheet=sheet)
    with reading(path):
        return interpret(cells, network, missing_values, decimal, keep_case)


def interpret(
    cells: pd.DataFrame,
    network: NetworkLike | None = None,
    missing_values: Iterable[str] = MISSING_MARKERS,
    decimal: str | None = None,
    keep_case: bool = False,
) -> pd.DataFrame:
    """Turn the text from `read_cells` into numbers, states and gaps."""
    check_choice("decimal mark", decimal or ".", ".,")
    markers = {"", *([missing_values] if isinstance(missing_values, str) else missing_values)}
    known: States = {} if network is None else unpack(as_network(network))[0]
    states_of = [*known.values(), []]
    nominal, typed = cells.attrs["nominal"], cells.attrs["typed"]
    cells = pd.DataFrame(cells, copy=False)  # pandas copies attrs into every column
    columns, pending = {}, {}
    for (name, column), place in zip(cells.items(), positions(cells, list(known)), strict=True):
        if column.dtype.kind in "biufmM":
            columns[name] = column.mask(column.isin(pd.to_numeric([*markers], errors="coerce")))
            continue
        declared = nominal.get(name, [])
        if typed and isinstance(column.dtype, pd.CategoricalDtype):
            declared = [str(value) for value in column.cat.categories]
        states = [str(state) for state in states_of[place]] or declared
        codes, texts = _present(column, markers - set(states))
        matched = states and (declared or 2 * positions(texts, states).count(-1) <= len(texts))
        if matched:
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
    texts = [_unescape(str(value)) for value in values]
    used = np.zeros(len(texts) + 1, dtype=bool)
    used[codes] = True
    keep = used[:-1] & np.array([text.strip() not in markers for text in texts], dtype=bool)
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


def as_frame(data: DataLike, network: NetworkLike | None = None) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        return read_data(data, network=network)
    if not isinstance(data, pd.DataFrame):
        raise BnlabError(f"Expected a pandas DataFrame or a path, not a {type(data).__name__}.")
    limits.check_shape(*data.shape)
    if not data.columns.is_unique:
        check_unique(data.columns)
    return data


def _escape(value: Any) -> Any:
    """A spreadsheet shows text that follows an apostrophe, and does not run it."""
    if not isinstance(value, str) or not FORMULA.match(value):
        return value
    harmless = NUMBER.fullmatch(value) or not value.strip("+-")
    return value if harmless else "'" + value


def _unescape(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text) else text


def to_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    """CSV in which no text can run as a formula. `read_data` undoes the escaping."""
    columns = {}
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            codes, values = factorize(column)
            column = np.array([*map(_escape, values), None], dtype=object)[codes]
        columns[_escape(name)] = np.asarray(column)
    safe = pd.DataFrame(columns, copy=False)
    text = safe.to_csv(index=False, sep=separator, lineterminator="\n")
    # A spreadsheet may split at a semicolon, tab or return, and run what follows.
    if re.search(r"[;\t]\s*[=+\-@]|\r", text) and separator == ",":
        text = safe.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return text
