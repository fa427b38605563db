"""Write frames as CSV that is safe to open in a spreadsheet."""

import csv
import re
from typing import Any

import numpy as np
import pandas as pd

from bnlab.loaders.spelling import (
    NUMBER,
    factorize,
)

FORMULA = re.compile(r"(\s*[=+\-@]|[\t\r])")


def _escape(value: Any) -> Any:
    """A spreadsheet shows text that follows an apostrophe, and does not run it."""
    if not isinstance(value, str) or not FORMULA.match(value := unescape(value)):
        return value
    harmless = NUMBER.fullmatch(value) or not value.strip("+-")
    return value if harmless else "'" + value


def unescape(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text, 1) else text


def to_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    """CSV in which no text can run as a formula. `read_data` undoes the escaping."""
    columns, texts = {}, [*frame.columns]
    for name, column in frame.items():
        if column.dtype.kind not in "biuf":
            codes, values = factorize(column)
            column = np.array([*map(_escape, values), None], dtype=object)[codes]
            texts += values
        cells = np.asarray(column)
        columns[_escape(name)] = pd.Series(cells, dtype=cells.dtype)  # no costly string inference
    # A spreadsheet may split an unquoted cell at a semicolon, tab or return, and run what follows.
    risky = re.search(r"[;\t]\s*[=+\-@]|\r", "\n".join(map(str, texts)))
    quoting = csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL
    safe = pd.DataFrame(columns, copy=False)
    return safe.to_csv(index=False, sep=separator, lineterminator="\n", quoting=quoting)
