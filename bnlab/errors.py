"""The one error and the one warning that bnlab raises, and the wording they share."""

import difflib
import numbers
import warnings
from collections.abc import Iterable
from typing import Any


class BnlabError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class TooLargeError(BnlabError):
    """The input is past one of the limits in `bnlab.limits`."""


class BnlabWarning(UserWarning):
    """Something that bnlab did with the input and that its user should know."""


def warn(message: str) -> None:
    warnings.warn(message, BnlabWarning, stacklevel=3)


def listing(names: Iterable[Any], most: int = 12) -> str:
    names = [repr(str(name)[:60]) for name in names]
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def unknown(kind: str, name: Any, valid: Iterable[Any]) -> BnlabError:
    """The error for a name that is not among the valid ones."""
    valid = [str(each) for each in valid]
    folded = {each.casefold(): each for each in valid}
    near = [folded[each] for each in difflib.get_close_matches(str(name).casefold(), folded)]
    hint = f" Did you mean {listing(near)}?" if near else ""
    choices = f" Choose from {listing(valid)}." if valid else ""
    return BnlabError(f"Unknown {kind} {str(name)!r}.{hint}{choices}")


def check_choice(kind: str, name: Any, valid: Iterable[str]) -> None:
    if name not in list(valid):
        raise unknown(kind, name, valid)


def check_count(name: str, value: Any, least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise BnlabError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def check_between(name: str, value: Any, low: float, high: float) -> None:
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise BnlabError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
