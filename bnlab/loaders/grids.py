"""Files to grids of text: every cell as it was typed, before any row is taken as the header."""

import csv
import io
import itertools
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from bnlab import limits
from bnlab.errors import BnlabError, unknown, warn
from bnlab.loaders.files import check_size
from bnlab.loaders.spelling import recode

SEPARATORS = "\t;|,"  # on a tie the rarer sign wins: commas may be decimal
SNIFFED_LINES = 200
CHUNK_CELLS = 2**20


def text_lines(content: bytes, encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding=encoding)
    except LookupError:
        raise BnlabError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None


def _records(lines: Iterator[str] | list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, with their line numbers."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield reader.line_num, row
    except csv.Error as error:
        raise BnlabError(f"Can't read line {reader.line_num}: {error}. Check its quotes.") from None


def _sniff(lines: list[str]) -> str:
    """The separator that gives the most lines one width."""

    def agreeing(separator: str) -> int:
        try:
            widths = Counter(len(row) for _, row in _records(lines, separator) if len(row) > 1)
        except BnlabError:
            return 0
        return max(widths.values(), default=0)

    best = max(SEPARATORS, key=agreeing)
    filled = sum(bool(line.strip()) for line in lines)
    spaced = " " in lines[0].strip() and best not in lines[0]  # as R's write.table saves
    return " " if spaced and agreeing(" ") >= max(filled - 1, agreeing(best), 2) else best


def _parse(lines: io.TextIOWrapper, separator: str, width: int) -> pd.DataFrame:
    """As text, in chunks: asked for categories, pandas turns TRUE and 01 into True and 1."""
    options: Any = {
        "dtype": object,
        "na_filter": False,
        "skipinitialspace": True,
        "low_memory": False,
    }
    codes: list[list[np.ndarray]] = [[] for _ in range(width)]
    texts: list[dict[str, int]] = [{} for _ in range(width)]
    rows = max(200, CHUNK_CELLS // width)
    for chunk in pd.read_csv(lines, sep=separator, names=range(width), chunksize=rows, **options):
        for cells, parts, known in zip(chunk.to_numpy().T, codes, texts, strict=True):
            places, found = pd.factorize(cells)
            parts.append(recode(places, [known.setdefault(text, len(known)) for text in found]))
    columns = (
        pd.Categorical.from_codes(
            np.concatenate(parts), pd.Index(list(known), object), validate=False
        )
        for parts, known in zip(codes, texts, strict=True)
    )
    return pd.DataFrame(dict(enumerate(columns)), copy=False)


def read_delimited(content: bytes, separator: str | None, encoding: str) -> pd.DataFrame:
    lines = text_lines(content, encoding).read(2**23).split("\n")[:SNIFFED_LINES]
    lines = [line + "\n" for line in lines]
    if "\0" in lines[0]:
        raise UnicodeError
    if separator is not None and len(separator) != 1:
        raise BnlabError(f"The separator must be one character, not {separator!r}.")
    separator = separator or _sniff(lines)
    widths = [len(row) for _, row in _records(lines, separator)]
    if not widths:
        raise BnlabError("The file is empty.")
    limits.check_shape(max(content.count(b"\n"), content.count(b"\r")), max(widths))
    fault = None
    try:
        grid = _parse(text_lines(content, encoding), separator, max(widths))
    except pd.errors.ParserError as error:
        fault = str(error).rpartition("error: ")[2].strip()
    # pandas pads short rows silently, which leaves the last column empty.
    if fault or "" in grid.iloc[:, -1].cat.categories:
        usual = Counter(reversed(widths[-50:])).most_common(1)[0][0]
        _check_widths(_records(text_lines(content, encoding), separator), usual)
    if fault:
        raise BnlabError(f"Can't read the table: {fault}. Check its quotes.")
    return grid


def _check_widths(records: Iterator[tuple[int, list[str]]], width: int) -> None:
    for line, row in itertools.dropwhile(lambda record: len(record[1]) < width, records):
        if len(row) < width or any(row[width:]):
            raise BnlabError(
                f"Line {line} has {len(row)} fields where most lines have {width}: "
                f"{', '.join(row)[:60]!r}. Correct or remove that line, or quote its text."
            )


@contextmanager
def _optional(kind: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise BnlabError(
            f"Reading {kind} needs the 'formats' extra: in bnlab's folder, run "
            'pip install ".[formats]" (or pip install openpyxl pyarrow).'
        ) from None
    except BnlabError:
        raise
    except Exception as error:  # these readers document no exception types
        raise BnlabError(f"Not a readable {kind} file: {error}") from None


def read_excel(content: bytes, sheet: str | None) -> pd.DataFrame:
    with _optional("Excel"):
        import openpyxl

        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_size(sum(member.file_size for member in members), limits.DATA_BYTES)
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        names = [page.title for page in book.worksheets]
        if sheet is not None and sheet not in names:
            raise unknown("sheet", sheet, names)
        grids = {}
        for name in names if sheet is None else [sheet]:
            book[name].reset_dimensions()  # some writers state them wrongly
            rows, width = [], 0
            for row in book[name].iter_rows(values_only=True):
                if row:
                    rows.append(["" if cell is None else _cell_text(cell) for cell in row])
                    limits.check_shape(len(rows), width := max(width, len(row)))
            grids[name] = pd.DataFrame(rows, dtype=object).fillna("")
    name = max(grids, key=lambda each: grids[each].size)
    if len(grids) > 1:
        warn(f"Read the largest sheet, {name!r}. Name another with --sheet.")
    return grids[name].astype("category")


def _cell_text(cell: object) -> str:
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def read_parquet(content: bytes) -> pd.DataFrame:
    with _optional("Parquet"):
        import pyarrow.parquet

        meta = pyarrow.parquet.read_metadata(io.BytesIO(content))
        limits.check_shape(meta.num_rows, meta.num_columns)
        size = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        check_size(size, limits.DATA_BYTES)
        frame = pd.read_parquet(io.BytesIO(content))
    return frame.reset_index(drop=frame.index.names == [None])
