"""Read users' tables into data frames."""

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import pandas as pd

from bnlab import limits
from bnlab.errors import BnlabError, check_choice
from bnlab.loaders import binary
from bnlab.loaders.arff import read_arff
from bnlab.loaders.delimited import read_delimited
from bnlab.loaders.files import FilePath, extension, read_bytes, reading
from bnlab.loaders.headers import check_unique, find_table
from bnlab.loaders.models import States, unpack
from bnlab.loaders.networks import EXTENSIONS, NetworkLike, as_network
from bnlab.loaders.spelling import (
    MISSING_MARKERS,
)
from bnlab.loaders.values import interpret
from bnlab.loaders.writing import unescape

DataLike: TypeAlias = pd.DataFrame | FilePath


def _read_cells(
    path: FilePath, header: bool | None, separator: str | None, encoding: str, sheet: str | None
) -> tuple[pd.DataFrame, States]:
    """The table with every cell as it was typed, and the states that the file declares."""
    content, kind = read_bytes(path, limits.DATA_BYTES), extension(path)
    declared: States = {}
    if kind in (".xls", ".ods", ".numbers", ".json", *EXTENSIONS):
        raise BnlabError(f"bnlab does not read tables from {kind} files. Use .csv or .xlsx.")
    if kind in (".parquet", ".pq"):
        table = binary.read_parquet(content)
        for name, column in table.select_dtypes("category").items():
            declared[str(name)] = column.cat.categories.astype(str).tolist()
    elif kind == ".arff":
        table, declared = read_arff(content, encoding)
    elif kind in (".xlsx", ".xlsm"):
        table = find_table(*binary.read_excel(content, sheet), header)
    else:
        table = find_table(*read_delimited(content, separator, encoding), header)
    table.columns = [unescape(str(name)) for name in table.columns]
    check_unique(table.columns)
    if table.empty:
        raise BnlabError("The file has no rows.")
    return table, declared


def read_with_cells(
    path: FilePath,
    network: NetworkLike | None = None,
    missing_values: Iterable[str] = MISSING_MARKERS,
    decimal: str | None = None,
    keep_case: bool = False,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What `read_data` gives, and the same rows as they were typed."""
    check_choice("decimal mark", decimal or ".", ".,")
    markers = {"", *([missing_values] if isinstance(missing_values, str) else missing_values)}
    known = {} if network is None else unpack(as_network(network))[0]
    with reading(path):
        cells, declared = _read_cells(path, header, separator, encoding, sheet)
        return interpret(cells, known, declared, markers, decimal, keep_case), cells


def read_data(
    path: FilePath, *, network: NetworkLike | None = None, **options: Any
) -> pd.DataFrame:
    """Read CSV, TSV, ARFF, Excel or Parquet into numeric and categorical columns.

    Spellings of one value are merged, unless `keep_case`, and `missing_values` become gaps.
    With a `network`, whatever it has as a state stays that state, even `NA`. The other options,
    `decimal`, `header`, `separator`, `encoding` and `sheet`, override what is detected.
    """
    return read_with_cells(path, network, **options)[0]


def as_frame(data: DataLike, network: NetworkLike | None = None) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        return read_data(data, network=network)
    if not isinstance(data, pd.DataFrame):
        raise BnlabError(f"Expected a pandas DataFrame or a path, not a {type(data).__name__}.")
    limits.check_shape(*data.shape)
    if not data.columns.is_unique:
        check_unique(data.columns)
    return data
