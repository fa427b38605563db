"""What a user requires of a search: edges that must or must not be there, and most parents."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from bnlab import limits
from bnlab.data.codes import Codes
from bnlab.errors import BnlabError, check_count
from bnlab.learners.information import check_width
from bnlab.learners.scores import Family
from bnlab.loaders.models import Name, check_acyclic
from bnlab.loaders.spelling import resolve
from bnlab.loaders.structures import as_edges

Edges = Iterable[tuple[Name, Name]]


class Constraints(NamedTuple):
    required: list[Family]
    forbidden: list[list[int]]  # the parents that each variable must not have
    max_parents: int


def number_edges(codes: Codes, edges: Edges) -> list[tuple[int, int]]:
    return [
        (
            codes.number[resolve("column", a, codes.states)],
            codes.number[resolve("column", b, codes.states)],
        )
        for a, b in as_edges(edges)
    ]


def make_constraints(
    codes: Codes, required: Edges = (), forbidden: Edges = (), max_parents: int | None = None
) -> Constraints:
    check_width(len(codes.names))
    most = limits.PARENTS if max_parents is None else max_parents
    check_count("max_parents", most)
    banned: list[list[int]] = [[] for _ in codes.names]
    for parent, child in number_edges(codes, forbidden):
        banned[child].append(parent)
    free = Constraints([()] * len(codes.names), banned, min(most, limits.PARENTS))
    return free._replace(required=with_edges(codes, free, required, "required"))


def with_edges(codes: Codes, constraints: Constraints, edges: Edges, what: str) -> list[Family]:
    """The required parents plus these edges, which must keep to the constraints."""
    parents = list(constraints.required)
    for parent, child in (numbered := number_edges(codes, edges)):
        edge = f"The {what} edge {codes.names[parent]} -> {codes.names[child]}"
        parents[child] = tuple(sorted({*parents[child], parent}))
        if parent in constraints.forbidden[child]:
            raise BnlabError(f"{edge} is also forbidden.")
        if len(parents[child]) > constraints.max_parents:
            raise BnlabError(f"{edge} goes past max_parents={constraints.max_parents}.")
    if numbered:
        check_acyclic(codes.dag(parents))
        check_table_sizes(codes, parents)
    return parents


def check_table_sizes(codes: Codes, parents: list[Family]) -> None:
    cells = 0
    for child, each in enumerate(parents):
        cells += math.prod(codes.cards[v] for v in (child, *each))
        limits.check_tables(codes.names[child], len(each), cells)
