"""P(target | row) for every row of a frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlab.data.matching import match, warn_unseen
from bnlab.errors import BnlabError, check_choice, listing, warn
from bnlab.inference.batch import log_joint
from bnlab.inference.planning import Factor, number_tables
from bnlab.loaders.models import Name, unpack
from bnlab.loaders.networks import NetworkLike, as_network
from bnlab.loaders.spelling import positions, resolve
from bnlab.loaders.tables import DataLike, as_frame

ENGINES = ("batch", "elimination", "junction-tree", "enumeration")
UNDERFLOW = -600  # near this log-probability, pgmpy's plain products lose their digits


def _normalised(logs: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # an impossible row becomes NaN
        weights = np.exp(logs - logs.max(axis=0))
    return weights / weights.sum(axis=0)


def posterior_codes(
    cpds: Sequence[Factor], target: int, codes: np.ndarray, engine: str = "batch"
) -> np.ndarray:
    """Probabilities of shape (rows, states). The target's own codes must be -1."""
    check_choice("engine", engine, ENGINES)
    if engine == "batch" or not codes.shape[1]:
        return _normalised(log_joint(cpds, target, codes)).T
    from bnlab.inference import rowwise  # pgmpy.inference is slow to import

    distinct, inverse = np.unique(codes, axis=1, return_inverse=True)
    query = rowwise.ENGINES[engine](cpds, target, distinct)
    # pgmpy invents answers for impossible rows and underflows on very unlikely ones,
    # so the probability of each row is found first, and those keep the batch answer.
    logs = log_joint(cpds, target, distinct, whole=True)
    answers = _normalised(logs).T
    for row in np.flatnonzero(logs.max(axis=0) > UNDERFLOW):
        weights = query({v: code for v, code in enumerate(distinct[:, row].tolist()) if code >= 0})
        answers[row] = weights / weights.sum()
    return answers[inverse.ravel()]


def most_probable(probabilities: np.ndarray) -> np.ndarray:
    """Each row's best state, or -1 if it is impossible. Ties go to the first in every engine."""
    best = (probabilities >= probabilities.max(axis=1, keepdims=True) - 1e-12).argmax(axis=1)
    return np.where(np.isnan(probabilities[:, 0]), -1, best)


def posterior(
    model: NetworkLike, target: Name, rows: DataLike, engine: str = "batch"
) -> pd.DataFrame:
    """The target's exact posterior for each row: the rows' index, and one column per state.

    The target's own column is ignored. Absent columns, empty cells and values that the model never
    saw are summed out. A row that is impossible under the model is NaN.
    """
    network = as_network(model)
    states, tables = unpack(network)
    target, rows = resolve("target", target, states), as_frame(rows, network)
    codes, unseen = match(rows, states, ignored=target)
    warn_unseen(unseen)
    labels = rows.columns.tolist()
    if labels and states.keys().isdisjoint(labels) and max(positions(labels, list(states))) < 0:
        raise BnlabError(
            f"No column matches the model: the rows have {listing(labels, 6)}, "
            f"and its variables are {listing(states, 6)}."
        )
    cpds = number_tables(states, tables)
    probabilities = posterior_codes(cpds, list(states).index(target), codes, engine)
    if impossible := np.count_nonzero(np.isnan(probabilities[:, 0])):
        warn(f"{impossible} of {len(rows)} rows are impossible under the model, and are NaN.")
    return pd.DataFrame(probabilities, index=rows.index, columns=states[target], copy=False)


def query(
    model: NetworkLike, target: Name, given: Mapping[Name, Any] | None = None, engine: str = "batch"
) -> pd.Series:
    """One posterior. Unlike `posterior`, it refuses unknown names and impossible evidence."""
    states, tables = unpack(as_network(model))
    target = resolve("target", target, states)
    evidence = {resolve("variable", name, states): v for name, v in (given or {}).items()}
    if target in evidence:
        raise BnlabError(f"The target {target!r} can't also be given as evidence.")
    codes, _ = match(pd.DataFrame([evidence], dtype=object), states)
    cpds = number_tables(states, tables)
    answer = posterior_codes(cpds, list(states).index(target), codes, engine)[0]
    if np.isnan(answer[0]):
        shown = ", ".join(f"{name}={value}" for name, value in evidence.items())
        raise BnlabError(f"The evidence is impossible: {shown} has probability zero.")
    return pd.Series(answer, index=states[target], name=target)


def predict(
    model: NetworkLike, target: Name, rows: DataLike, engine: str = "batch"
) -> pd.DataFrame:
    """The most probable state as `predicted`, then each state's probability as `P(state)`."""
    probabilities = posterior(model, target, rows, engine)
    labels = pd.Categorical.from_codes(
        most_probable(probabilities.to_numpy()), probabilities.columns
    )
    table = probabilities.set_axis([f"P({state})" for state in probabilities], axis=1)
    table.insert(0, "predicted", labels)
    return table
