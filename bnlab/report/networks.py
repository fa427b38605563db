"""A network's structure, tables and beliefs as text.

Rich is not used here: a network may have half a million cells, which would take it minutes.
"""

import itertools
from collections.abc import Iterator

import networkx as nx
import pandas as pd
from pgmpy.base import DAG

from bnlab.core.errors import printable
from bnlab.core.names import Name, resolve
from bnlab.core.network import Factor, Network
from bnlab.core.structure import hidden_in, write_model_string
from bnlab.report.grids import WIDTH, wrapped

BAR = 20  # characters for a probability of 1


def format_structure(graph: DAG, target: Name | None = None) -> str:
    lines = [f"{len(graph)} variables, {graph.number_of_edges()} edges", ""]
    hidden = hidden_in(graph)
    for name in nx.lexicographical_topological_sort(graph, key=str):
        parents = ", ".join(sorted(map(str, graph.predecessors(name))))
        label = f"{name} (hidden)" if name in hidden else str(name)
        lines.append(wrapped(f"{label} <- {parents}" if parents else label, "    "))
    if target is not None:
        target = resolve("target", target, graph)
        blanket = ", ".join(sorted(map(str, graph.get_markov_blanket(target))))
        lines += ["", wrapped(f"Markov blanket of {target}: {blanket or 'empty'}")]
    return "\n".join([*lines, "", printable(write_model_string(graph))]) + "\n"


def _column(cells: list[str], left: bool) -> list[str]:
    cells = [printable(cell) for cell in cells]
    width = max(map(len, cells))
    return [cell.ljust(width) if left else cell.rjust(width) for cell in cells]


def _table(network: Network, factor: Factor) -> Iterator[str]:
    """One row for each case of the parents. States that don't fit the width follow below."""
    child, *parents = (network.schema[number] for number in factor.family)
    given = " | " + ", ".join(str(parent.name) for parent in parents) if parents else ""
    yield printable(f"P({child.name}{given})")
    cases = list(itertools.product(*(map(str, parent.states) for parent in parents)))
    stubs = [
        _column([str(parent.name), *(case[i] for case in cases)], left=True)
        for i, parent in enumerate(parents)
    ]
    bands = [list(stubs)]
    for state, values in zip(child.states, factor.values, strict=True):
        column = _column([str(state), *(f"{x:.6g}" for x in values.ravel().tolist())], left=False)
        width = sum(len(each[0]) + 2 for each in [*bands[-1], column])
        if width > WIDTH and len(bands[-1]) > len(stubs):
            bands.append(list(stubs))
        bands[-1].append(column)
    for band in bands:
        yield from ("  " + "  ".join(row) for row in zip(*band, strict=True))
        yield ""


def format_tables(network: Network) -> str:
    return "\n".join(line for factor in network.factors for line in _table(network, factor))


def format_marginals(marginals: pd.Series, given: set[Name]) -> str:
    names = []
    for name, rows in itertools.groupby(name for name, _ in marginals.index):
        names.append(f"{name} *" if name in given else str(name))
        names += [""] * (len(list(rows)) - 1)
    columns = [
        _column(["variable", *names], left=True),
        _column(["state", *(str(state) for _, state in marginals.index)], left=True),
        _column(["probability", *(f"{value:.6f}" for value in marginals)], left=False),
        ["", *("#" * round(BAR * value) for value in marginals)],
    ]
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join([*lines, "", "* given or set"] if given else lines) + "\n"
