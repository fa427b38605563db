"""Frames become integer codes here, once: code i is a variable's i-th state, and -1 is a gap."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from bnlab import limits
from bnlab.data.columns import LeftOut, Rule, encode_column
from bnlab.data.counting import Counter
from bnlab.errors import BnlabError, check_choice, listing, warn
from bnlab.loaders.models import Name, States, make_dag
from bnlab.loaders.spelling import positions, recode, resolve, tally

MISSING_STATE = "(missing)"
Rules = Mapping[Name, Rule]
Parents = Sequence[Iterable[int]]  # for each variable, by number


@dataclass(frozen=True, eq=False)
class Codes:
    """Variables are numbered by their place in `names`; `states` keeps the user's column order."""

    states: States
    names: list[Name]
    matrix: np.ndarray  # (variables, rows)

    @property
    def rows(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def cards(self) -> list[int]:
        return [len(self.states[name]) for name in self.names]

    @cached_property
    def number(self) -> dict[Name, int]:
        return {name: i for i, name in enumerate(self.names)}

    @cached_property
    def counter(self) -> Counter:
        return Counter(self.matrix, self.cards)

    @cached_property
    def fingerprint(self) -> bytes:
        digest = hashlib.sha256(ascii((self.states, self.names)).encode())
        digest.update(np.ascontiguousarray(self.matrix).data)
        return digest.digest()

    def take(self, rows: np.ndarray) -> "Codes":
        return Codes(self.states, self.names, self.matrix.take(rows, axis=1))

    def dag(self, parents: Parents) -> DAG:
        place = {name: i for i, name in enumerate(self.states)}
        edges = [(self.names[p], self.names[i]) for i, each in enumerate(parents) for p in each]
        return make_dag(self.states, sorted(edges, key=lambda e: (place[e[0]], place[e[1]])))

    def parents(self, dag: DAG) -> list[tuple[int, ...]]:
        return [
            tuple(sorted(self.number[p] for p in dag.predecessors(name))) if name in dag else ()
            for name in self.names
        ]

    def frame(self) -> pd.DataFrame:
        return decode(self.states, {name: self.matrix[self.number[name]] for name in self.states})

    def with_missing_state(self, target: Name | None) -> "Codes":
        """Give each incomplete column but the target one more state, for its gaps."""
        states, matrix = dict(self.states), list(self.matrix)
        for i, name in enumerate(self.names):
            if self.counter.gaps[i] and name != target:
                matrix[i] = recode(matrix[i], range(self.cards[i]), gap=self.cards[i])
                states[name] = [*states[name], MISSING_STATE]
        return Codes(states, self.names, np.array(matrix))


def seeded_order(names: Iterable[Name], seed: int) -> list[Name]:
    """Ties fall by this order. Column order would leak the answer: files list parents first."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name!a}".encode()).digest())


def code_type(states: States) -> type:
    return np.int8 if max(map(len, states.values()), default=0) < 127 else np.int16


def decode(states: States, columns: Mapping[Name, np.ndarray]) -> pd.DataFrame:
    kinds: dict[str, pd.CategoricalDtype] = {}  # building one costs more than sampling a column
    frame = {}
    for name, values in states.items():
        if (label := repr(values)) not in kinds:
            kinds[label] = pd.CategoricalDtype(pd.Index(values))
        frame[name] = pd.Categorical.from_codes(columns[name], dtype=kinds[label], validate=False)
    return pd.DataFrame(frame, copy=False)


def select(data: pd.DataFrame, names: Iterable[Name]) -> pd.DataFrame:
    """The columns for these variables, under the variables' own spelling."""
    names = list(names)
    if names == data.columns.tolist():
        return data
    places = positions(names, data.columns.tolist())
    if absent := [name for name, place in zip(names, places, strict=True) if place < 0]:
        raise BnlabError(
            f"The data has no column for {listing(absent)}. It has {listing(data.columns)}."
        )
    if len(set(places)) < len(places):
        twins = [name for name, at in zip(names, places, strict=True) if places.count(at) > 1]
        raise BnlabError(f"The data has one column for the variables {listing(twins)}.")
    return data.iloc[:, places].set_axis(names, axis=1)


def _without_unused(column: pd.Series) -> pd.Series:
    array = column.array
    if isinstance(array, pd.Categorical) and not tally(array.codes, len(array.categories)).all():
        return column.cat.remove_unused_categories()
    return column


def check_missing(missing: str) -> None:
    check_choice("treatment of missing cells", missing, ("ignore", "state"))


def encode(
    data: pd.DataFrame,
    target: Name | None = None,
    *,
    missing: str = "ignore",
    discretise: Rules | None = None,
    required: Iterable[Name] = (),
    keep_declared: bool = True,
    seed: int = 0,
) -> Codes:
    """Learn each column's states from these rows. Useless columns are left out unless required.

    Without `keep_declared`, categories that none of these rows has are dropped.
    """
    check_missing(missing)
    if data.empty:
        raise BnlabError("The data has no rows or no columns.")
    rules = {resolve("column", name, data): rule for name, rule in (discretise or {}).items()}
    roles = {**dict.fromkeys(required, "required"), target: "target"}
    columns, labels, series = {}, None, dict(data.items())
    for name in sorted(series, key=lambda name: name != target):
        role = roles.get(name, "optional")
        try:
            column = series[name] if keep_declared else _without_unused(series[name])
            columns[name] = encode_column(name, column, rules.get(name), labels, role)
        except LeftOut as reason:
            if role != "optional":
                raise BnlabError(f"Column {name!r} is {reason}, but is needed.") from None
            if str(rules.get(name)) != "ignore":
                warn(f"Column {name!r} is left out of learning ({reason}).")
            continue
        limits.check_states(name, len(columns[name][1]))
        labels = columns[name][0] if role == "target" else labels
    if not columns:
        raise BnlabError("No column is left to learn from.")
    states: dict[Name, list[Any]] = {name: columns[name][1] for name in series if name in columns}
    names = seeded_order(states, seed)
    codes = Codes(states, names, np.array([columns[n][0] for n in names], code_type(states)))
    return codes.with_missing_state(target) if missing == "state" else codes
