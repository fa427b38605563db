"""Weka's ARFF tables. SciPy's reader refuses string attributes and non-ASCII states."""

import re

import pandas as pd

from bnlab import limits
from bnlab.errors import BnlabError
from bnlab.loaders.delimited import text_lines

WORD = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({WORD}|[^\s{{]+)\s*(.*)", re.I)
CELL = re.compile(rf"\s*({WORD}|[^,\t%]*)[ ]*(?:[,\t]|%.*|$)")


def _cells(text: str) -> list[str]:
    cells = [found[1].strip() for found in CELL.finditer(text) if found[0]]
    return [
        re.sub(r"\\(.)", r"\1", cell[1:-1]) if cell[:1] in ("'", '"') else cell for cell in cells
    ]


def read_arff(content: bytes, encoding: str) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """The named columns, and the states that the nominal ones declare."""
    names: list[str] = []
    nominal, rows, in_data = {}, [], False
    for number, raw in enumerate(text_lines(content, encoding), 1):
        if not (line := raw.strip()) or line[0] == "%":
            continue
        if in_data:
            if line[0] == "{":
                raise BnlabError(f"Line {number}: bnlab does not support sparse ARFF.")
            rows.append(_cells(line))
            if len(rows[-1]) != len(names):
                raise BnlabError(f"Line {number} has {len(rows[-1])} values, not {len(names)}.")
        elif found := ATTRIBUTE.match(line):
            names.append(_cells(found[1])[0] if found[1][0] in "'\"" else found[1])
            if found[2].lower().startswith("relational"):
                raise BnlabError(f"Line {number}: bnlab does not support relational attributes.")
            if found[2].startswith("{"):
                nominal[names[-1]] = _cells(found[2][1:].rpartition("}")[0].strip())
        elif in_data := line.lower().startswith("@data"):
            limits.check_shape(content.count(b"\n"), len(names))
    if not names or not in_data:
        raise BnlabError("Not an ARFF file: it lacks @attribute lines or the @data line.")
    return pd.DataFrame(rows, columns=names, dtype="category"), nominal
