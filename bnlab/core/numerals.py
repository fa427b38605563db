"""The one grammar of numbers: decimal commas, thousands marks, currency, accountants' minus."""

import math
import numbers
import re
import unicodedata
from collections.abc import Sequence

import numpy as np


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    mantissa = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[+-]?{mantissa}(e[+-]?\d+)?", re.I | re.A)


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
PLAIN = {".": str.maketrans("", "", " ',"), ",": str.maketrans(",", ".", " '.")}
UNIT = re.compile(r"[$€£¥%]")
NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
# Zero-padded, or with more digits than a float holds: as a number it would lose something.
CODE = r"^\s*(0[0-9]+|[0-9]{16,})\s*$"


def parse(value: object, decimal: str = ".") -> float:
    """The number that a cell stands for, or NaN."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return float(value)
    text = str(value)
    if not PATTERNS[decimal].fullmatch(text):
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
        text = UNIT.sub("", text).strip()
        if negative := NEGATIVE.fullmatch(text):
            text = "-" + (negative[1] or negative[2])
        if text.lower() in ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"):
            return float(text)
        if not PATTERNS[decimal].fullmatch(text):
            return math.nan
    return float(text.translate(PLAIN[decimal]))


def is_number(value: object) -> bool:
    return any(not math.isnan(parse(value, decimal)) for decimal in PATTERNS)


def is_code(value: object) -> bool:
    return isinstance(value, str) and re.match(CODE, value) is not None


def readings(values: Sequence[object]) -> dict[str, np.ndarray]:
    """The values under each decimal mark that reads the most of them, if either reads any."""
    both = {mark: np.array([parse(value, mark) for value in values]) for mark in PATTERNS}
    read = {mark: np.count_nonzero(~np.isnan(each)) for mark, each in both.items()}
    return {mark: both[mark] for mark in both if read[mark] == max(read.values()) > 0}
