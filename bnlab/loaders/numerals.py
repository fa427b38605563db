"""Numbers as spreadsheets print them: decimal commas, thousands marks, accountants' minus."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from bnlab.errors import BnlabError
from bnlab.loaders.spelling import NO_NUMBER


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?", re.I | re.A)


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
UNIT = re.compile(r"[$€£¥%]")


def _parse(text: str, decimal: str) -> float:
    text = UNIT.sub("", unicodedata.normalize("NFKC", text).replace("\u2212", "-")).strip()
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = "-" + (negative[1] or negative[2])
    if not PATTERNS[decimal].fullmatch(text):
        return float(text) if text.lower().lstrip("+-") in ("inf", "infinity") else np.nan
    return float(re.sub(r"[ ',]" if decimal == "." else r"[ '.]", "", text).replace(",", "."))


def readings(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """The values under each decimal mark that reads the most of them; none for plain words."""
    probe = texts[:: max(1, len(texts) // 50)]
    if sum(any(map(str.isdigit, text)) for text in probe) < len(probe) / 3:
        return {}
    try:
        plain = np.array(texts, dtype=object).astype(float)
    except ValueError:
        pass
    else:  # the quick way, unless every point may be a thousands mark
        if "_" not in "".join(texts) and not all(map(PATTERNS[","].fullmatch, texts)):
            return {".": plain}
        if (plain == plain.round()).all() and not re.search("[._]", "".join(texts)):
            return {".": plain, ",": plain}
    both = {mark: np.array([_parse(text, mark) for text in texts]) for mark in PATTERNS}
    read = {mark: np.count_nonzero(~np.isnan(values)) for mark, values in both.items()}
    return {mark: both[mark] for mark in both if read[mark] == max(read.values()) > 0}


def choose(
    name: str, texts: Sequence[str], options: dict[str, np.ndarray], decimal: str | None
) -> np.ndarray:
    """Pick a reading. `decimal` is the mark that the user gave or the other columns use."""
    if len(options) == 1 or np.array_equal(options["."], options[","], equal_nan=True):
        return next(iter(options.values()))
    if decimal:
        return options[decimal]
    text = texts[int(np.argmax(np.nan_to_num(options["."]) != np.nan_to_num(options[","])))]
    if "," not in text:
        return options["."]
    raise BnlabError(
        f"Column {name!r} has {text!r}, where the comma may be decimal or mark thousands. "
        "Name the decimal mark: --decimal ',' or --decimal '.'."
    )


def stray_words(values: Sequence[object], numbers: np.ndarray) -> list[object]:
    """The values that are neither numbers nor a usual way to write that there is none."""
    failed = (values[i] for i in np.flatnonzero(np.isnan(numbers)).tolist())
    return [value for value in failed if not NO_NUMBER.fullmatch(str(value).strip())]
