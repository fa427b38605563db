"""Prior (forward) sampling."""

import networkx as nx
import numpy as np
import pandas as pd

from bnlab import limits
from bnlab.data.codes import code_type, decode
from bnlab.data.counting import cell_index
from bnlab.errors import check_count
from bnlab.loaders.models import Name, States, Table, unpack
from bnlab.loaders.networks import NetworkLike, as_network


def draw(weights: np.ndarray, cases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, a state drawn in proportion to `weights[:, case]`."""
    bounds = weights.cumsum(axis=0)
    bounds = bounds[:-1] / bounds[-1]  # exact at the top, so a state of weight 0 is never drawn
    chance = rng.random(len(cases))
    codes = np.zeros(len(cases), np.int16)
    for bound in bounds:
        codes += chance >= bound.take(cases)
    return codes


def sample_codes(
    states: States, tables: dict[Name, Table], rows: int, rng: np.random.Generator
) -> np.ndarray:
    """Codes of shape (variables, rows), in the order of `states`."""
    number = {name: i for i, name in enumerate(states)}
    cards = [len(each) for each in states.values()]
    children = nx.DiGraph({name: table.family[1:] for name, table in tables.items()}).reverse()
    matrix: np.ndarray = np.zeros((len(states), rows), code_type(states))
    for name in nx.lexicographical_topological_sort(children, key=str):
        family, values = tables[name]
        parents = [number[parent] for parent in family[1:]]
        cases = cell_index(matrix, parents, cards) if parents else np.zeros(rows)
        matrix[number[name]] = draw(values.reshape(len(values), -1), cases.astype(np.intp), rng)
    return matrix


def sample(network: NetworkLike, rows: int, seed: int = 0) -> pd.DataFrame:
    """Draw rows from the network, as categorical columns. No global random state is touched."""
    check_count("The number of rows", rows)
    check_count("The seed", seed)
    states, tables = unpack(as_network(network))
    limits.check_shape(rows, len(states))
    matrix = sample_codes(states, tables, rows, np.random.default_rng(seed))
    return decode(states, dict(zip(states, matrix, strict=True)))
