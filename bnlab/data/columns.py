"""Decide from training rows what a column is: states, numbers to cut, or nothing to learn from."""

import datetime
import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab import limits
from bnlab.data import discretise
from bnlab.errors import BnlabError, check_count, listing, warn
from bnlab.loaders.models import Name
from bnlab.loaders.numerals import stray_words
from bnlab.loaders.spelling import (
    MISSING_MARKERS,
    factorize,
    merge_spellings,
    recode,
    tally,
    to_numbers,
)
from bnlab.loaders.values import FEW, note_merged

Rule = str | int | Sequence[float]
Column = tuple[np.ndarray, list[Any]]  # codes and states

RULES = ("states", "mdl", "quantile", "ignore")
MANY = 100  # with more distinct numbers, even a categorical column or a target is continuous
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)|^row_name|^index|^Unnamed: 0)$|[a-z]I[dD]$")
DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}\b", re.I)


class LeftOut(Exception):
    """The column is of no use for learning; the message says what it is."""


def encode_column(
    name: Name, column: pd.Series, rule: Rule | None, labels: np.ndarray | None, role: str
) -> Column:
    """`role` is "target", "required" or "optional". Only an optional column may be left out."""
    rule = rule.tolist() if isinstance(rule, np.ndarray) else rule
    _check_rule(name, rule)
    if rule == "ignore":
        raise LeftOut("ignored")
    if rule is None and role != "target" and column.dtype.kind == "f":
        shown = column.to_numpy(float, na_value=np.nan)
        if (shown != shown.round())[~np.isnan(shown)].any():  # fractions need no closer look
            return _cut(shown, _cuts(name, shown, rule, labels))
    codes, values = factorize(column)
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared and rule is None and 0 < len(values) < FEW and not ID_NAME.search(str(name)):
        return codes, values
    parsed: np.ndarray | None
    if column.dtype.kind in "iuf":
        parsed = np.array(values, dtype=float)
    else:
        if not declared:
            gap = [isinstance(v, str) and v.strip() in MISSING_MARKERS for v in values]
            codes = recode(codes, np.where(gap, -1, np.arange(len(values))))
        used = np.flatnonzero(tally(codes, len(values)))
        parsed = _as_numbers(name, values, used, rule, declared)
    if not (codes >= 0).any() and not (declared and values):
        raise LeftOut("empty")
    if rule is None and role == "optional":
        _check_useful(name, codes, values, parsed)
    if parsed is not None and rule != "states":
        shown = np.append(parsed, np.nan)[codes]
        if rule is not None or _is_continuous(parsed, shown, role == "target"):
            cuts = _cuts(name, shown, rule, labels)
            if role == "target" and rule is None:
                warn(f"The target {name!r} is continuous: cut it into {len(cuts) + 1} classes.")
            return _cut(shown, cuts)
    if not declared:
        if column.dtype.kind == "f":  # gaps turn integer codes into floats
            values = [int(value) if value.is_integer() else value for value in values]
        codes, values, merged = merge_spellings(codes, values, MISSING_MARKERS)
        note_merged(name, merged)
    return codes, values


def _cut(values: np.ndarray, cuts: list[float]) -> Column:
    codes = discretise.interval_codes(values, np.array([-np.inf, *cuts, np.inf]))
    return codes.astype(np.int16), discretise.interval_names(cuts)


def _check_rule(name: Name, rule: Any) -> None:
    if isinstance(rule, numbers.Integral):
        check_count(f"The number of bins for {name!r}", rule, 1)
        limits.check_states(name, int(rule))
    elif rule is not None and not (
        rule in RULES
        if isinstance(rule, str)
        else isinstance(rule, Sequence) and np.isfinite(to_numbers(rule)).all()
    ):
        raise BnlabError(
            f"Can't discretise {name!r} by {rule!r}. Give a number of bins, a list of cut points, "
            f"or one of {listing(RULES)}."
        )


def _as_numbers(
    name: Name, values: list[Any], used: np.ndarray, rule: Rule | None, declared: bool
) -> np.ndarray | None:
    """The values as numbers, if that is what they are. A stray word among them is an error."""
    if rule == "states" or (rule is None and len(used) <= FEW and declared):
        return None
    probe = [values[i] for i in used[:: max(1, len(used) // 50)]]
    if rule is None and 2 * np.isnan(to_numbers(probe)).sum() > len(probe):
        return None
    parsed = np.full(len(values), np.nan)
    shown = [values[i] for i in used]
    parsed[used] = to_numbers(shown)
    if not (words := stray_words(shown, parsed[used])):
        few_codes = rule is None and declared and len(used) <= MANY
        return None if few_codes else parsed
    if rule is None and (len(used) - len(words) <= FEW or len(words) > len(used) / 5):
        return None
    raise BnlabError(
        f"Column {name!r} holds numbers, but also {listing(words, 3)}. Correct that (a row of "
        "units or totals must go), mark it as missing (--missing-value), or set the column's "
        "discretise rule to 'states' or 'ignore'."
    )


def _check_useful(
    name: Name, codes: np.ndarray, values: list[Any], parsed: np.ndarray | None
) -> None:
    counts = tally(codes, len(values))
    used = np.flatnonzero(counts)
    rows, distinct = int(counts.sum()), len(used)
    if ID_NAME.search(str(name)) and (distinct > MANY or distinct > max(rows / 2, 2)):
        raise LeftOut("an identifier")
    if distinct < FEW:
        return
    if parsed is None:
        sample = [values[i] for i in used[:FEW]]
        if all(isinstance(v, datetime.date) or DATE.match(str(v)) for v in sample):
            raise LeftOut("dates")
        if distinct > min(0.9 * rows, max(rows / 2, 50), limits.STATES):
            raise LeftOut("an identifier or free text")
    # A serial number fills its range, also after a random split has thinned it.
    elif distinct == rows and _is_whole(x := parsed[used]) and x.max() < x.min() + 2 * rows:
        raise LeftOut("an identifier")


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())


def _is_continuous(parsed: np.ndarray, shown: np.ndarray, is_target: bool) -> bool:
    distinct = np.unique(parsed[~np.isnan(parsed)])
    whole = _is_whole(distinct)
    if is_target:
        return len(distinct) > (MANY if whole else FEW)
    if not whole or len(distinct) > FEW:
        return True
    # Codes repeat or lie close together; a few scattered values are measurements.
    scattered = len(distinct) > 2 and distinct.max() - distinct.min() >= 2 * len(distinct)
    return bool(scattered and (~np.isnan(shown)).sum() < 3 * len(distinct))


def _cuts(
    name: Name, values: np.ndarray, rule: Rule | None, labels: np.ndarray | None
) -> list[float]:
    if rule == "mdl" and labels is None:
        raise BnlabError(f"The 'mdl' rule for {name!r} needs another column as the target.")
    if rule in (None, "mdl") and labels is not None:
        return discretise.mdl_cuts(values, labels)
    if rule is None or isinstance(rule, str):
        return discretise.quantile_cuts(values)
    if isinstance(rule, Sequence):
        return sorted(set(map(float, rule)))
    return discretise.quantile_cuts(values, rule)
