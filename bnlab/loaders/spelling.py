"""When two spellings mean the same name, state or number."""

import math
import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.errors import unknown

MISSING_MARKERS = ("", "?", "NA")
# Among numbers these can only mean "no value". Among words they are states.
NO_NUMBER = re.compile(r"nan|n/?a|null|none|[.-]|#(n/a|div/0!|value!|ref!|num!|name\?)", re.I)
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.I | re.A)


def clean(text: str) -> str:
    """Drop what can't be seen: outer and doubled spaces, and how accents are composed."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").split())


def key(value: Any) -> str | float:
    """Equal for `Yes`, ` yes` and `yes.`, and for `1`, `1.0` and `"1"`."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return value  # type: ignore[return-value]
    text = clean(unicodedata.normalize("NFKC", str(value))).casefold().replace("\u2212", "-")
    if NUMBER.fullmatch(text) and len(text) < 100:
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return text.removesuffix(".").removesuffix(" 00:00:00") or text  # Excel dates carry a time


def positions(values: Iterable[Any], names: Sequence[Any]) -> list[int]:
    """Each value's place in `names`, or -1: as spelled, else by a key that only one name has."""
    exact = {str(name): place for place, name in enumerate(names)}
    loose: dict[str | float, int] = {}
    found = []
    for value in values:
        place = exact.get(str(value))
        if place is None:
            if not loose:
                for i, name in enumerate(names):
                    loose[key(name)] = -1 if key(name) in loose else i
            place = exact.get(clean(str(value)), loose.get(key(value), -1))
        found.append(place)
    return found


def resolve(kind: str, name: Any, names: Iterable[Any]) -> Any:
    """The one of `names` that the user means."""
    names = list(names)
    if name in names and not isinstance(name, bool):
        return names[names.index(name)]
    if (place := positions([name], names)[0]) < 0:
        raise unknown(kind, name, names)
    return names[place]


def to_numbers(values: Sequence[Any] | pd.Index) -> np.ndarray:
    """Floats, with NaN for whatever is not a number."""
    texts = np.asarray(values, dtype=object)
    if pd.api.types.infer_dtype(texts) in ("string", "integer", "floating"):
        try:
            return texts.astype(float)
        except (ValueError, OverflowError):
            pass
    keys = (key(value) if isinstance(value, numbers.Real) else _signed(value) for value in texts)
    return np.array([math.nan if isinstance(each, str) else each for each in keys], dtype=float)


def _signed(value: Any) -> str | float:
    text = key(value)
    return float(text) if text in ("inf", "-inf", "infinity", "-infinity") else text


def factorize(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """A column as its distinct values and each row's place among them; -1 for a gap."""
    array = column.array
    if isinstance(array, pd.Categorical):
        return array.codes, array.categories.array.to_numpy(object).tolist()
    try:
        codes, values = array.factorize()
    except TypeError:  # cells that hold lists or dicts
        codes, values = column.map(str, na_action="ignore").array.factorize()
    return codes, values.tolist()


def recode(codes: np.ndarray, places: Sequence[int] | np.ndarray, gap: int = -1) -> np.ndarray:
    """Send code i to `places[i]`, and -1 to `gap`, in the narrowest integer type."""
    table = [*places, gap]
    return np.array(table, np.min_scalar_type(-int(max(table)) - 2)).take(codes)


def tally(codes: np.ndarray, size: int) -> np.ndarray:
    """How many rows have each of `size` codes. Gaps don't count."""
    return np.bincount(codes[codes >= 0], minlength=size)


def merge_spellings(
    codes: np.ndarray, values: list[Any], markers: Iterable[str], exact: bool = False
) -> tuple[np.ndarray, list[Any], list[list[Any]]]:
    """Codes over sorted states, each under its commonest spelling, and the groups merged."""
    counts = tally(codes, len(values)).tolist()
    values = [clean(value) if isinstance(value, str) else value for value in values]
    markers = {"", *markers}
    groups: dict[Any, dict[Any, int]] = {}
    keys = [None if str(v) in markers else v if exact else key(v) for v in values]
    for each, value, count in zip(keys, values, counts, strict=True):
        if each is not None and count:
            group = groups.setdefault(each, {})
            group[value] = group.get(value, 0) + count
    order = sorted(groups, key=lambda each: (isinstance(each, str), each))
    spellings = [sorted(groups[k], key=lambda v: (-groups[k][v], str(v))) for k in order]
    place = {each: i for i, each in enumerate(order)}
    merged = [group for group in spellings if len(group) > 1]
    return recode(codes, [place.get(k, -1) for k in keys]), [s[0] for s in spellings], merged
