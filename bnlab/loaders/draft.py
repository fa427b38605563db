"""What every network file must satisfy, whatever its format."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from bnlab import limits
from bnlab.errors import BnlabError, listing, unknown
from bnlab.loaders.models import States, Table, check_acyclic, make_network

ROUNDING = 0.01 + 1e-9  # three times 0.33 passes


def unsupported(feature: str) -> BnlabError:
    return BnlabError(
        f"bnlab does not support {feature}. It reads discrete chance variables with full tables."
    )


def parse_numbers(name: str, text: str) -> list[float]:
    try:
        return list(map(float, text.replace(",", " ").split()))
    except ValueError as error:
        word = str(error).rpartition(": ")[2][:40]
        raise BnlabError(f"The table of {name!r} has {word} where a number belongs.") from None


class Draft:
    """A network being read. A parser declares the variables, then adds their tables."""

    def __init__(self) -> None:
        self.states: States = {}
        self.tables: dict[str, Table] = {}
        self.cells = 0

    def declare(self, name: str, states: list[str]) -> None:
        if not name:
            raise BnlabError("A variable has no name.")
        if name in self.states:
            raise BnlabError(f"Variable {name!r} is declared twice.")
        if not states:
            raise BnlabError(f"Variable {name!r} has no states.")
        limits.check_states(name, len(states))
        limits.check_shape(0, len(self.states) + 1)
        if repeated := [state for state, count in Counter(states).items() if count > 1]:
            raise BnlabError(f"Variable {name!r} repeats the state {listing(repeated)}.")
        self.states[name] = states

    def shape(self, family: Sequence[str]) -> tuple[int, ...]:
        """The shape of a table that may be added for this variable and its parents."""
        for name in family:
            if name not in self.states:
                error = unknown("variable", name, self.states)
                raise BnlabError(f"In the table of {family[0]!r}: {error}")
        if family[0] in self.tables:
            raise BnlabError(f"Variable {family[0]!r} has a second probability table (duplicate).")
        if len(set(family)) < len(family):
            raise BnlabError(f"The table of {family[0]!r} names a variable twice.")
        shape = tuple(len(self.states[name]) for name in family)
        limits.check_tables(family[0], len(family) - 1, self.cells + math.prod(shape))
        return shape

    def check_count(self, family: Sequence[str], found: int) -> None:
        if found != (needed := math.prod(self.shape(family))):
            raise BnlabError(f"The table of {family[0]!r} has {found} numbers but needs {needed}.")

    def row_name(self, family: Sequence[str], row: int) -> str:
        if len(family) == 1:
            return f"the table of {family[0]!r}"
        codes = np.unravel_index(row, self.shape(family)[1:])
        given = ", ".join(self.states[p][code] for p, code in zip(family[1:], codes, strict=True))
        return f"the row ({given}) of {family[0]!r}"

    def add(self, family: Sequence[str], numbers: Sequence[float] | np.ndarray) -> None:
        """Add a table in which the variable's own state changes fastest, then the last parent."""
        self.check_count(family, np.size(numbers))
        shape = self.shape(family)
        rows = np.asarray(numbers, dtype=float).reshape(-1, shape[0])
        with np.errstate(all="ignore"):
            sums = rows.sum(axis=1)
        valid = rows.min(axis=1) >= 0
        if not (sound := valid & (abs(sums - 1) <= ROUNDING)).all():
            row = int(sound.argmin())
            fault = f"sum to {sums[row]:.6g}, not 1" if valid[row] else "include a negative or NaN"
            raise RowError(f"The probabilities in {self.row_name(family, row)} {fault}.", row)
        sums[abs(sums - 1) < 1e-12] = 1  # a saved table comes back bit for bit
        self.tables[family[0]] = Table(tuple(family), (rows / sums[:, None]).T.reshape(shape))
        self.cells += rows.size

    def require_table(self, name: str) -> None:
        if name not in self.tables:
            raise BnlabError(f"Variable {name!r} has no probability table. Is the file cut short?")

    def finish(self) -> DiscreteBayesianNetwork:
        if not self.states:
            raise BnlabError("The file is empty: it declares no variables.")
        for name in self.states:
            self.require_table(name)
        network = make_network(self.states, [self.tables[name] for name in self.states])
        check_acyclic(network)
        return network


class RowError(BnlabError):
    """A fault in one row of a table, so that a parser can say where that row stands."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row
