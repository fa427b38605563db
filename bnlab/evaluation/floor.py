"""The Bayes error: the error of the true network, in the long run. No classifier beats it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bnlab.data.sampling import sample_codes
from bnlab.errors import check_between
from bnlab.inference.batch import marginal
from bnlab.inference.planning import number_tables
from bnlab.inference.posterior import posterior_codes
from bnlab.loaders.models import Name, unpack
from bnlab.loaders.networks import NetworkLike, as_network
from bnlab.loaders.spelling import resolve

EXACT_CELLS = 2**22
SAMPLED_ROWS = 20_000


class Estimate(NamedTuple):
    value: float
    standard_error: float = 0.0
    exact: bool = True

    @classmethod
    def mean_of(cls, values: np.ndarray) -> "Estimate":
        with np.errstate(invalid="ignore"):  # an infinite mean has no standard error
            return cls(float(values.mean()), float(values.std() / math.sqrt(len(values))), False)

    def __str__(self) -> str:
        how = "exact" if self.exact else f"estimated, standard error {self.standard_error:.4f}"
        return f"{self.value:.4f} ({how})"


def _with_hidden(joint: np.ndarray, hide: float) -> np.ndarray:
    """Give each axis but the first one more state, for the variable being hidden."""
    for axis in range(1, joint.ndim):
        hidden = joint.sum(axis=axis, keepdims=True)
        joint = np.concatenate([joint * (1 - hide), hidden * hide], axis=axis)
    return joint


def bayes_error(
    network: NetworkLike,
    target: Name,
    observe: Iterable[Name] | None = None,
    hide: float = 0.0,
    seed: int = 0,
) -> Estimate:
    """The floor when the `observe` variables (all by default) are seen, each hidden by chance."""
    check_between("hide", hide, 0, 1)
    network = as_network(network)
    states, tables = unpack(network)
    target = resolve("target", target, states)
    seen = set(states if observe is None else (resolve("variable", v, states) for v in observe))
    if not hide and (blanket := set(network.get_markov_blanket(target))) <= seen:
        seen = blanket
    names, cpds = list(states), number_tables(states, tables)
    shown = [i for i, name in enumerate(names) if name in seen and name != target]
    variables = [names.index(target), *shown]
    if math.prod(len(cpds[v].values) + bool(hide) for v in variables) <= EXACT_CELLS:
        joint = marginal(cpds, variables, EXACT_CELLS)
        if joint is not None:
            joint = _with_hidden(joint, hide) if hide else joint
            return Estimate(float((joint.sum(axis=0) - joint.max(axis=0)).sum()))
    rng = np.random.default_rng([seed, 2])
    drawn = sample_codes(states, tables, SAMPLED_ROWS, rng)
    codes = np.full_like(drawn, -1)
    codes[shown] = np.where(rng.random((len(shown), SAMPLED_ROWS)) < hide, -1, drawn[shown])
    return Estimate.mean_of(1 - posterior_codes(cpds, variables[0], codes).max(axis=1))
