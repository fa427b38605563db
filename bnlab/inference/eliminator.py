"""Variable elimination with a row axis: all rows of a plan are answered at once.

The way up multiplies each step's tables and sends their sum to a later step. The way down
multiplies each step's product by its parent's belief over their shared variables, divided by the
message that it sent; that gives every step's belief. A maximum in place of the sum, or a draw, with
a trace back, gives a most probable or a random completion.

Every number is a probability, so a row whose total is far from underflow has lost nothing. The
others, and impossible rows, are computed again by the same code in logarithms.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bnlab.core import limits
from bnlab.core.network import Factor
from bnlab.data.counting import cell_index
from bnlab.inference.planning import INDICATOR, Need, Plan, Planner, Step, Term

CHUNK_CELLS = 2**20  # cells held at once, over all rows of a chunk
CHUNK_ROWS = 2**13
SAFE = 1e-200
TINY = 1e-300


class Sweep(NamedTuple):
    """The way up, for some rows. The last axis of every table is the rows, or has length 1."""

    steps: list[Step]
    rows: np.ndarray
    codes: np.ndarray
    log_joint: np.ndarray  # of the kept variables and the evidence
    products: list[np.ndarray]  # each step's, if they were asked for
    messages: list[np.ndarray]


def _log(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _product(tables: list[np.ndarray], times: np.ufunc) -> np.ndarray:
    tables.sort(key=np.size)
    product = tables[0]
    for table in tables[1:]:
        product = times(product, table)
    return product


class Eliminator:
    def __init__(self, factors: Sequence[Factor], maximise: bool = False) -> None:
        self.factors = factors
        self.maximise = maximise
        self.cards = [len(factor.values) for factor in factors]
        self._arranged: dict[tuple[object, ...], np.ndarray] = {}

    def _arrange(self, term: Term, logs: bool) -> np.ndarray:
        """The term's table with one last axis over the cases of its given variables."""
        source = term.factor if term.factor != INDICATOR else ("card", self.cards[term.given[0]])
        key = (source, term.padded, logs, len(term.given), *term.axes)
        if key not in self._arranged:
            if term.factor == INDICATOR:
                values = np.eye(self.cards[term.given[0]])
            else:
                values = self.factors[term.factor].values
            if term.padded:
                values = np.concatenate([values, np.ones_like(values[:1])])
            values = values.transpose(term.axes)
            values = values.reshape(math.prod(values.shape[: -len(term.given)]), -1)
            self._arranged[key] = _log(values) if logs else np.ascontiguousarray(values)
        return self._arranged[key]

    def _table(self, term: Term, codes: np.ndarray, logs: bool) -> np.ndarray:
        if term.given and (term.padded or codes.shape[1] > 1):
            cases = cell_index(codes, term.given, self.cards)
            return self._arrange(term, logs).take(cases, axis=1).reshape(term.shape)
        values = self.factors[term.factor].values.transpose(term.axes)
        if term.given:
            values = values[..., *[codes.item(v, 0) for v in term.given]]
        return (_log(values) if logs else values).reshape(term.shape)

    def _up(self, plan: Plan, part: slice | np.ndarray, retain: bool, logs: bool) -> Sweep:
        codes = plan.codes[:, part]
        times = np.add if logs else np.multiply
        plus = np.maximum if self.maximise else np.add
        products = []
        messages = []
        inbox: list[list[np.ndarray]] = [[] for _ in plan.steps]
        for step, tables in zip(plan.steps, inbox, strict=True):
            for term in step.terms:
                tables.append(self._table(term, codes, logs))
                if len(tables) > 16:  # a class with thousands of features
                    tables[:] = [_product(tables, times)]
            product = _product(tables or [np.full(1, float(times.identity))], times)
            tables.clear()
            if step is plan.steps[-1]:
                break
            if logs:  # what is kept becomes plain numbers again
                peak = product.max(axis=0)
                product = np.exp(product - np.where(peak > -np.inf, peak, 0))
            message = plus.reduce(product, axis=0)
            inbox[step.parent].append(
                (_log(message) + peak if logs else message).reshape(step.shape)
            )
            if retain:
                products.append(product)
                messages.append(message)
        log_joint = product if logs else _log(product)
        log_joint = np.broadcast_to(log_joint, (*log_joint.shape[:-1], codes.shape[1]))
        return Sweep(plan.steps, plan.rows[part], codes, log_joint, products, messages)

    def sweeps(self, plan: Plan, retain: bool = False) -> Iterator[Sweep]:
        size = min(CHUNK_ROWS, max(1, CHUNK_CELLS // plan.cells))
        for start in range(0, len(plan.rows), size):
            part = slice(start, start + size)
            sweep = self._up(plan, part, retain, logs=False)
            safe = sweep.log_joint.reshape(-1, len(sweep.rows)).max(axis=0) > math.log(SAFE)
            if safe.all():
                yield sweep
                continue
            del sweep
            for rows, logs in (safe, False), (~safe, True):
                if rows.any():
                    yield self._up(plan, start + np.flatnonzero(rows), retain, logs)


def _sum_onto(table: np.ndarray, shape: list[int]) -> np.ndarray:
    """Sum over the axes on which `shape` is 1. The rows stay."""
    kept = [axis for axis, size in enumerate(shape) if size != 1]
    if len(kept) == table.ndim:
        return table
    return np.einsum(table, range(table.ndim), kept)


def beliefs(sweep: Sweep) -> Iterator[tuple[Step, np.ndarray]]:
    """The way down: each step's distribution given the evidence. An impossible row gets zeros."""
    *steps, root = sweep.steps
    found = {len(steps): (sweep.log_joint > -np.inf).astype(float)}
    first_child = {step.parent: i for i, step in reversed(list(enumerate(steps)))}
    yield root, found[len(steps)]
    for number in reversed(range(len(steps))):
        step = steps[number]
        message = sweep.messages.pop()
        shared = _sum_onto(found[step.parent], step.shape).reshape(*message.shape[:-1], -1)
        if first_child[step.parent] == number:
            del found[step.parent]
        belief = sweep.products.pop() * (shared / np.maximum(message, TINY))
        if number in first_child:
            found[number] = belief
        yield step, belief


def add_counts(sweep: Sweep, counts: Sequence[np.ndarray]) -> None:
    """Add the rows' expected counts to each factor's table."""
    cards = [len(table) for table in counts]
    for step, belief in beliefs(sweep):
        for term in step.terms:
            if term.factor == INDICATOR:
                continue
            table = counts[term.factor].transpose(term.axes)
            weights = _sum_onto(belief, term.shape).reshape(-1, len(sweep.rows))
            if not term.given:
                table += weights.sum(axis=1).reshape(table.shape)
                continue
            cases = table.size // len(weights)
            index = cell_index(sweep.codes, term.given, cards).astype(np.intp)
            index[index < 0] = cases  # a spare case, for rows that lack the variable itself
            index = index + np.arange(len(weights))[:, None] * (cases + 1)
            sums = np.bincount(index.ravel(), weights.ravel(), len(weights) * (cases + 1))
            table += sums.reshape(-1, cases + 1)[:, :cases].reshape(table.shape)


def trace_back(sweep: Sweep, rng: np.random.Generator | None = None) -> np.ndarray:
    """Codes with each summed-out variable at its best state, or drawn with `rng`."""
    codes = sweep.codes.copy()
    rows = np.arange(codes.shape[1])
    for step, product in zip(sweep.steps[-2::-1], sweep.products[::-1], strict=True):
        variable, *later = step.scope
        weights = product[:, *codes[later], rows if product.shape[-1] > 1 else 0 * rows]
        if rng is None:
            codes[variable] = weights.argmax(axis=0)
        else:
            bounds = weights.cumsum(axis=0)
            codes[variable] = (rng.random(len(rows)) * bounds[-1] >= bounds[:-1]).sum(axis=0)
    return codes


def log_joint(
    factors: Sequence[Factor], codes: np.ndarray, keep: Sequence[int] = (), whole: bool = True
) -> np.ndarray:
    """log P(kept variables, evidence), of shape (*their states, rows). Their codes must be -1.

    Unless `whole`, each row's values may be off by one factor, which a posterior doesn't mind.
    """
    planner = Planner(factors, Need.EVIDENCE if whole else Need.POSTERIOR, keep)
    shape = [planner.cards[v] for v in keep]
    cells = math.prod(shape) * codes.shape[1]
    limits.check("Too many probabilities", cells, limits.DATA_CELLS, "Ask for fewer.")
    result = np.empty((*shape, codes.shape[1]))
    eliminator = Eliminator(factors)
    for plan in planner.plans(codes):
        for sweep in eliminator.sweeps(plan):
            first, last = sweep.rows[0], sweep.rows[-1]
            in_a_row = last - first + 1 == len(sweep.rows)
            result[..., slice(first, last + 1) if in_a_row else sweep.rows] = sweep.log_joint
    return result


def marginal(factors: Sequence[Factor], variables: Sequence[int], limit: int) -> np.ndarray | None:
    """The joint distribution of some variables, or None if it takes a table past `limit` cells."""
    planner = Planner(factors, Need.EVIDENCE, variables)
    if math.prod(planner.cards[v] for v in variables) > limit or len(variables) > limits.PARENTS:
        return None
    nothing = np.full((len(factors), 1), -1, np.int8)
    sketch = planner.sketch(nothing)
    if any(bucket.cells > limit for bucket in sketch.buckets):
        return None
    (sweep,) = Eliminator(factors).sweeps(planner.plan(sketch, nothing, np.arange(1)))
    return np.exp(sweep.log_joint[..., 0])
