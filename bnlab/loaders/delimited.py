"""CSV and its kin to a grid of cells, before any row is taken as the header."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from bnlab import limits
from bnlab.errors import BnlabError
from bnlab.loaders.numerals import PATTERNS
from bnlab.loaders.spelling import MISSING_MARKERS, NUMBER, recode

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


def _measurements(top: list[list[str]], width: int) -> dict[int, str]:
    """The columns that begin as varied plain decimals, each with the one word above them.

    pandas reads those far quicker as numbers. The outer columns stay text: they show which rows
    are blank, short or totals.
    """
    found = {}
    for place in range(1, width - 1):
        word, *cells = [row[place] for row in top if len(row) > place and row[place]] or [""]
        numbers = set(cells) - set(MISSING_MARKERS)
        varied = len(numbers) > SNIFFED_LINES / 2 and not NUMBER.fullmatch(word)
        plain = varied and all(map(NUMBER.fullmatch, numbers))
        if plain and not all(map(PATTERNS[","].fullmatch, numbers)):
            found[place] = word
    return found


def _parse(
    lines: io.TextIOWrapper, separator: str, width: int, measurements: dict[int, str]
) -> pd.DataFrame:
    """As text, in chunks: asked for categories, pandas turns TRUE and 01 into True and 1."""
    chunks = pd.read_csv(
        lines,
        sep=separator,
        names=range(width),
        dtype={i: float if i in measurements else object for i in range(width)},
        na_values={i: [*MISSING_MARKERS, word] for i, word in measurements.items()},
        keep_default_na=False,
        na_filter=bool(measurements),
        skipinitialspace=True,
        low_memory=False,
        chunksize=max(2000, CHUNK_CELLS // width),
    )
    parts: list[list[np.ndarray]] = [[] for _ in range(width)]
    texts: list[dict[str, int]] = [{} for _ in range(width)]
    for chunk in chunks:
        for i, column in chunk.items():
            cells, known = column.to_numpy(), texts[i]
            if i not in measurements:
                places, found = pd.factorize(cells)
                cells = recode(places, [known.setdefault(text, len(known)) for text in found])
            parts[i].append(cells)
    grid = {i: np.concatenate(each) for i, each in enumerate(parts)}
    for i in grid.keys() - measurements.keys():
        grid[i] = pd.Categorical.from_codes(grid[i], pd.Index(texts[i], object), validate=False)
    return pd.DataFrame(grid, copy=False)


def _parse_grid(
    content: bytes, encoding: str, separator: str, top: list[list[str]]
) -> pd.DataFrame:
    width = max(map(len, top))
    if measurements := _measurements(top, width):
        with suppress(ValueError):  # further down, one of them has something else
            return _parse(text_lines(content, encoding), separator, width, measurements)
    return _parse(text_lines(content, encoding), separator, width, {})


def read_delimited(
    content: bytes, separator: str | None, encoding: str
) -> tuple[pd.DataFrame, list[list[str]]]:
    """The grid, and its first rows that are not blank, as text."""
    lines = text_lines(content, encoding).read(2**23).split("\n")[:SNIFFED_LINES]
    lines = [line + "\n" for line in lines]
    if "\0" in lines[0]:
        raise UnicodeError
    if separator is not None and len(separator) != 1:
        raise BnlabError(f"The separator must be one character, not {separator!r}.")
    separator = separator or _sniff(lines)
    top = [row for _, row in _records(lines, separator)]
    widths = [len(row) for row in top]
    if not widths:
        raise BnlabError("The file is empty.")
    limits.check_shape(max(content.count(b"\n"), content.count(b"\r")), max(widths))
    fault = None
    try:
        grid = _parse_grid(content, encoding, separator, top)
    except pd.errors.ParserError as error:
        fault = str(error).rpartition("error: ")[2].strip()
    # pandas pads short rows silently, which leaves the last column empty.
    if fault or "" in grid.iloc[:, -1].cat.categories:
        usual = Counter(reversed(widths[-50:])).most_common(1)[0][0]
        _check_widths(_records(text_lines(content, encoding), separator), usual)
    if fault:
        raise BnlabError(f"Can't read the table: {fault}. Check its quotes.")
    return grid, [row + [""] * (max(widths) - len(row)) for row in top]


def _check_widths(records: Iterator[tuple[int, list[str]]], width: int) -> None:
    for line, row in itertools.dropwhile(lambda record: len(record[1]) < width, records):
        if len(row) < width or any(row[width:]):
            raise BnlabError(
                f"Line {line} has {len(row)} fields where most lines have {width}: "
                f"{', '.join(row)[:60]!r}. Correct or remove that line, or quote its text."
            )
