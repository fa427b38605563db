"""Which tables a query needs, and in which order to sum out their variables."""

import heapq
import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bnlab import limits
from bnlab.loaders.models import Name, States, Table


class Factor(NamedTuple):
    """A table with one axis per variable. In a CPD the variable comes first, then its parents."""

    variables: tuple[int, ...]
    values: np.ndarray


class Bucket(NamedTuple):
    """One step of elimination: the table over `variable` and `neighbours` has `cells` cells."""

    variable: int
    neighbours: set[int]
    cells: int


def number_tables(states: States, tables: dict[Name, Table]) -> list[Factor]:
    number = {name: i for i, name in enumerate(states)}
    return [
        Factor(tuple(map(number.__getitem__, tables[n].family)), tables[n].values) for n in states
    ]


def ancestors(cpds: Sequence[Factor], variables: Iterable[int]) -> list[int]:
    """The variables and their ancestors. Any other variable sums to one."""
    found = set(variables)
    todo = list(found)
    while todo:
        for parent in cpds[todo.pop()].variables[1:]:
            if parent not in found:
                found.add(parent)
                todo.append(parent)
    return sorted(found)


def connected(factors: Sequence[Factor], hidden: Collection[int], start: set[int]) -> list[Factor]:
    """The factors that those at the places `start` reach through hidden variables."""
    touching: dict[int, list[int]] = {}
    for place, factor in enumerate(factors):
        for variable in factor.variables:
            if variable in hidden:
                touching.setdefault(variable, []).append(place)
    found, todo = set(start), list(start)
    while todo:
        for variable in factors[todo.pop()].variables:
            new = [place for place in touching.pop(variable, ()) if place not in found]
            found.update(new)
            todo += new
    return [factors[place] for place in sorted(found)]


def plan(
    scopes: Iterable[Collection[int]], cards: Sequence[int], keep: Collection[int]
) -> list[Bucket]:
    """A greedy elimination order: next is the variable whose removal leaves the smallest table."""
    graph: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            graph.setdefault(variable, set()).update(scope)
    size = {}
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
        if variable not in keep:
            size[variable] = math.prod([cards[n] for n in neighbours])
    queue = [(cells, variable) for variable, cells in size.items()]
    heapq.heapify(queue)
    buckets = []
    while queue:
        cells, variable = heapq.heappop(queue)
        if size.get(variable) != cells:
            continue
        del size[variable]
        neighbours = graph.pop(variable)
        buckets.append(Bucket(variable, neighbours, cells * cards[variable]))
        for other in neighbours:
            if other in size:
                graph[other].discard(variable)
                new = neighbours - graph[other] - {other}
                graph[other] |= new
                size[other] = size[other] // cards[variable] * math.prod([cards[n] for n in new])
                heapq.heappush(queue, (size[other], other))
    return buckets


def check_size(engine: str, cells: int, remedy: str, limit: int = limits.FACTOR_CELLS) -> None:
    limits.check(
        f"The query is too large for the {engine} engine. Table cells", cells, limit, remedy
    )
