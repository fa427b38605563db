"""Write frames as CSV that is safe to open in a spreadsheet."""

import csv
import re

import numpy as np
import pandas as pd

from bnlab.core.numerals import PATTERNS

FORMULA = re.compile(r"(\s*[=+\-@]|[\t\r])")


def _escape(value: object) -> object:
    """A spreadsheet shows text that follows an apostrophe, and does not run it."""
    if not isinstance(value, str):
        return value
    text = unescape(value)
    harmless = PATTERNS["."].fullmatch(text) or not text.strip("+-")
    return "'" + text if FORMULA.match(text) and not harmless else text


def unescape(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text, 1) else text


def to_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    """CSV in which no text can run as a formula. `read_data` undoes the escaping."""
    columns = {}
    texts = list(frame.columns)
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            codes, values = column.array.factorize()
            cells = np.array([*map(_escape, values), None], dtype=object)[codes]
            column = pd.Series(cells, dtype=object)  # no costly string inference
            texts += list(values)
        columns[_escape(name)] = column.reset_index(drop=True)
    # A spreadsheet may split an unquoted cell at a semicolon, tab or return, and run what follows.
    risky = re.search(r"[;\t]\s*[=+\-@]|\r", "\n".join(map(str, texts)))
    quoting = csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL
    safe = pd.DataFrame(columns, copy=False)
    return safe.to_csv(index=False, sep=separator, lineterminator="\n", quoting=quoting)
