"""Variable elimination with a row axis: all rows are answered at once.

Indexing a CPD by its observed variables leaves a table over its hidden ones and the rows. A
variable that only some rows show is summed out with an indicator table. Where that makes tables
large, rows are split by whether they show the costliest variable.

Every number is a probability, so a row whose total is far from underflow has lost nothing. The
others, and impossible rows, are computed again by the same code in logarithms.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnlab import limits
from bnlab.data.counting import cell_index
from bnlab.inference.planning import Bucket, Factor, ancestors, check_size, connected, plan

CHUNK_CELLS = 2**20  # cells held at once, over all rows of a chunk
CHUNK_ROWS = 2**13
SPLIT_CELLS = 30_000  # a split must save this many cells per table, the cost of planning anew
SAFE = 1e-200


class Term(NamedTuple):
    """A table over `free` variables. Its last axis runs over the cells of `given`."""

    free: list[int]
    given: list[int]
    values: np.ndarray


def _terms(
    factors: Sequence[Factor], hidden: set[int], partial: set[int], cards: Sequence[int]
) -> list[Term]:
    """Tables in which the code -1 of a `partial` variable picks a last slot of ones."""
    terms = []
    for variables, values in factors:
        own = variables[0]
        if own in partial and own in hidden:
            terms.append(Term([own], [own], np.c_[np.eye(cards[own]), np.ones(cards[own])]))
        elif own in partial:
            values = np.concatenate([values, np.ones_like(values[:1])])
        free = [v for v in variables if v in hidden]
        given = [v for v in variables if v not in hidden]
        values = values.transpose([variables.index(v) for v in free + given])
        terms.append(Term(free, given, values.reshape(*values.shape[: len(free)], -1)))
    return terms


def eliminate(
    terms: list[Term],
    buckets: list[Bucket],
    keep: Sequence[int],
    codes: np.ndarray,
    cards: Sequence[int],
    logs: bool = False,
) -> np.ndarray:
    """The product of the terms, summed over the buckets' variables: shape (*keep, rows)."""
    times, plus = (np.add, np.logaddexp) if logs else (np.multiply, np.add)
    rank = {v: i for i, v in enumerate([*(bucket.variable for bucket in buckets), *keep])}
    scopes = [[b.variable, *sorted(b.neighbours, key=rank.__getitem__)] for b in buckets] + [keep]

    def place(free: Sequence[int], values: np.ndarray) -> tuple[int, np.ndarray]:
        """The first bucket that needs a table, and the table on that bucket's axes."""
        step = min([len(buckets), *(rank[v] for v in free)])
        return step, values.reshape([cards[v] if v in free else 1 for v in scopes[step]] + [-1])

    inputs: list[list[tuple[np.ndarray, list[int]]]] = [[] for _ in scopes]
    for free, given, values in sorted(terms, key=lambda term: math.prod(term.values.shape[:-1])):
        axes = sorted(range(len(free)), key=lambda axis: rank[free[axis]])
        step, values = place(free, values.transpose([*axes, len(free)]))
        with np.errstate(divide="ignore"):
            inputs[step].append((np.log(values) if logs else np.ascontiguousarray(values), given))
    result = np.empty([*(cards[v] for v in keep), codes.shape[1]])
    cells = sum(bucket.cells for bucket in buckets) + math.prod(result.shape[:-1])
    rows = min(CHUNK_ROWS, max(1, CHUNK_CELLS // cells))
    for start in range(0, codes.shape[1], rows):
        chunk = codes[:, start : start + rows]
        messages: list[list[np.ndarray]] = [[] for _ in scopes]
        for step, scope in enumerate(scopes):
            tables = _in_order(inputs[step], messages[step], chunk, cards)
            product = next(tables)
            for table in tables:
                product = times(product, table)
            messages[step] = []
            if step < len(buckets):
                later, message = place(scope[1:], plus.reduce(product, axis=0))
                messages[later].append(message)
        result[..., start : start + rows] = product
    return result


def _in_order(
    inputs: list[tuple[np.ndarray, list[int]]],
    messages: list[np.ndarray],
    chunk: np.ndarray,
    cards: Sequence[int],
) -> Iterator[np.ndarray]:
    """A bucket's tables, small ones first. Each gets its row axis only when its turn comes."""
    pending = [*inputs, *((message, []) for message in messages)]
    if messages:
        pending.sort(key=lambda each: each[0].size // each[0].shape[-1])
    for values, given in pending:
        yield values.take(cell_index(chunk, given, cards), axis=-1) if given else values


def log_joint(
    cpds: Sequence[Factor], target: int, codes: np.ndarray, whole: bool = False
) -> np.ndarray:
    """log P(target, evidence), of shape (states, rows). The target's own codes must be -1.

    Unless `whole`, positive factors that don't depend on the target are left out.
    """
    cards = [len(cpd.values) for cpd in cpds]
    result = np.empty((cards[target], codes.shape[1]))
    groups: list[np.ndarray | slice] = [slice(None)] if codes.shape[1] else []
    while groups:
        rows = groups.pop()
        group = codes[:, rows] if isinstance(rows, slice) else codes.take(rows, axis=1)
        terms, partial = _needed(cpds, target, group, cards, whole)
        buckets = plan((term.free for term in terms), cards, [target])
        if (shown := _split(buckets, partial, group, cards)) is not None:
            numbers = np.arange(codes.shape[1])[rows]
            groups += [numbers[shown], numbers[~shown]]
            continue
        largest = max((bucket.cells for bucket in buckets), default=0)
        check_size("batch", largest, "Observe more variables, or use a sparser network.")
        joint = eliminate(terms, buckets, [target], group, cards)
        unsafe = np.flatnonzero(joint.max(axis=0) < SAFE)
        with np.errstate(divide="ignore"):
            joint = np.log(joint)
        if len(unsafe):
            joint[:, unsafe] = eliminate(terms, buckets, [target], group[:, unsafe], cards, True)
        result[:, rows] = joint
    return result


def _needed(
    cpds: Sequence[Factor], target: int, codes: np.ndarray, cards: Sequence[int], whole: bool
) -> tuple[list[Term], set[int]]:
    """The terms that these rows need, and the variables that only some of them show."""
    seen = set(np.flatnonzero(codes.max(axis=1) >= 0).tolist())
    gaps = set(np.flatnonzero(codes.min(axis=1) < 0).tolist())
    factors = [cpds[v] for v in ancestors(cpds, seen | {target})]
    # A variable without children needs no elimination: where it is missing, its table is ones.
    hidden = {target} | (gaps & {parent for f in factors for parent in f.variables[1:]})
    if not whole:
        # Tables with zeros stay even if far from the target: they can make a row impossible.
        start = {i for i, f in enumerate(factors) if target in f.variables or not f.values.all()}
        factors = connected(factors, hidden, start)
    return _terms(factors, hidden, seen & gaps, cards), seen & hidden


def _split(
    buckets: list[Bucket], partial: set[int], codes: np.ndarray, cards: Sequence[int]
) -> np.ndarray | None:
    """The rows that show the costliest variable, if answering them apart is worth it."""
    burden = dict.fromkeys(partial, 0)
    for variable, neighbours, cells in buckets:
        for each in partial & {variable, *neighbours}:
            burden[each] += min(cells, 2**200) * (cards[each] - 1) // cards[each]
    if not any(burden.values()):
        return None
    costliest = max(sorted(burden), key=burden.__getitem__)
    overhead = SPLIT_CELLS * len(buckets)
    complete = codes[[v for v in burden if burden[v]]].min(axis=0) >= 0
    if complete.mean() > 0.25 and int(complete.sum()) * sum(b.cells for b in buckets) > overhead:
        return complete
    shown = codes[costliest] >= 0
    too_large = any(bucket.cells > limits.FACTOR_CELLS for bucket in buckets)
    return shown if too_large or burden[costliest] * int(shown.sum()) > overhead else None


def marginal(cpds: Sequence[Factor], variables: Sequence[int], limit: int) -> np.ndarray | None:
    """The joint distribution of some variables, or None if it takes a table past `limit` cells."""
    cards = [len(cpd.values) for cpd in cpds]
    if math.prod(cards[v] for v in variables) > limit or len(variables) > limits.PARENTS:
        return None
    needed = ancestors(cpds, variables)
    buckets = plan((cpds[v].variables for v in needed), cards, variables)
    if any(bucket.cells > limit for bucket in buckets):
        return None
    terms = [Term(list(cpds[v].variables), [], cpds[v].values[..., None]) for v in needed]
    return eliminate(terms, buckets, variables, np.empty((0, 1)), cards)[..., 0]
