"""Where to cut numbers into intervals."""

import heapq
import math
from collections.abc import Sequence

import numpy as np

MOST_BINS = 32
QUANTILE_BINS = 5
FINE_BINS = 16
COMMON_ROWS = 150
MISLEADING = 0.05
MOST_FAITHFUL_CUTS = 100


def _between(low: float, high: float) -> float:
    """The midpoint, without digits that are only rounding noise."""
    middle = low / 2 + high / 2
    return next((x for x in (float(f"{middle:.12g}"), middle) if low <= x < high), low)


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted distinct values and each row's place among them. Infinities join the extremes."""
    finite = values[np.isfinite(values)]
    bounds = (finite.min(), finite.max()) if len(finite) else (0, 0)
    return np.unique(values.clip(*bounds), return_inverse=True)


def _quantile_places(places: np.ndarray, bins: int) -> np.ndarray:
    """Cut i lies between the distinct values i and i + 1."""
    below = np.bincount(places).cumsum()[:-1]
    if not len(below):
        return below
    wanted = np.arange(1, bins) * len(places) / bins
    return np.unique(np.searchsorted((below[:-1] + below[1:]) / 2, wanted))


def quantile_cuts(values: np.ndarray, bins: int = QUANTILE_BINS) -> list[float]:
    distinct, places = _distinct(values[~np.isnan(values)])
    return [_between(distinct[i], distinct[i + 1]) for i in _quantile_places(places, bins)]


def _information(counts: np.ndarray) -> np.ndarray:
    """Rows times class entropy, in nats. Classes are on the first axis."""
    total = counts.sum(axis=0)
    return total * np.log(total) - (counts * np.log(np.maximum(counts, 1))).sum(axis=0)


def _best_split(counts: np.ndarray) -> tuple[float, int] | None:
    """The best cut's gain and place, if it passes the minimum-description-length test."""
    if counts.shape[1] < 2:
        return None
    running = counts.cumsum(axis=1)
    whole = running[:, -1:]
    left = running[:, :-1]
    place = int((_information(left) + _information(whole - left)).argmin())
    parts = np.c_[whole, left[:, place], whole[:, 0] - left[:, place]]
    signs = np.array([1, -1, -1])
    rows = parts.sum(axis=0)
    classes = (parts > 0).sum(axis=0)
    information = _information(parts)
    gain = signs @ information
    delta = math.log(3 ** int(classes[0]) - 2) - signs @ (classes * information / rows)
    return (gain, place + 1) if gain > max(math.log(rows[0] - 1) + delta, 1e-9) else None


def mdl_cuts(values: np.ndarray, labels: np.ndarray) -> list[float]:
    """Fayyad and Irani's (1993) recursive rule, best cuts first, up to `MOST_BINS` intervals."""
    shown = ~np.isnan(values) & (labels >= 0)
    if not shown.any():
        return []
    distinct, places = _distinct(values[shown])
    classes = int(labels.max()) + 1
    candidates = np.arange(len(distinct) - 1)
    if len(distinct) * classes > 2**20:  # bound the table below by trying only fine quantiles
        candidates = _quantile_places(places, 2**20 // classes)
        places = np.searchsorted(candidates, places)
    size = len(candidates) + 1
    counts = np.bincount(labels[shown] * np.intp(size) + places, minlength=classes * size)
    counts = counts.reshape(classes, size)
    # The best cut never lies between two values whose rows are all of one class.
    pure = np.where((counts > 0).sum(axis=0) == 1, np.arange(classes) @ (counts > 0), -1)
    boundaries = np.flatnonzero((pure[:-1] != pure[1:]) | (pure[1:] < 0))
    counts = np.add.reduceat(counts, np.r_[0, boundaries + 1], axis=1, dtype=float)
    candidates = candidates[boundaries]
    chosen: list[int] = []
    queue: list[tuple[float, int, int, int]] = []

    def consider(start: int, stop: int) -> None:
        if split := _best_split(counts[:, start:stop]):
            heapq.heappush(queue, (-split[0], start, start + split[1], stop))

    consider(0, counts.shape[1])
    while queue and len(chosen) < MOST_BINS - 1:
        _, start, middle, stop = heapq.heappop(queue)
        chosen.append(candidates[middle - 1])
        consider(start, middle)
        consider(middle, stop)
    return [_between(distinct[i], distinct[i + 1]) for i in sorted(chosen)]


def supervised_cuts(values: np.ndarray, labels: np.ndarray) -> list[float]:
    """MDL's cuts. A column in which it finds none may still matter together with another."""
    return mdl_cuts(values, labels) or quantile_cuts(values, 4 if len(values) >= 200 else 2)


def fine_cuts(values: np.ndarray, sharp: Sequence[float]) -> list[float]:
    """Many quantiles, of which the nearest gives way to each of the `sharp` cuts."""
    cuts = np.array(quantile_cuts(values, FINE_BINS))
    if not len(cuts):
        return list(sharp)
    ordered = np.sort(values[~np.isnan(values)])
    apart = abs(np.subtract.outer(ordered.searchsorted(cuts), ordered.searchsorted(sharp)))
    far = apart.min(axis=1, initial=len(ordered)) > len(ordered) / FINE_BINS / 2
    return sorted({*cuts[far].tolist(), *sharp})


def misleading(own: np.ndarray, taken_as: np.ndarray) -> np.ndarray:
    """Which common values' class shares are far from those that they are taken to have.

    Both are counts of shape (classes, values).
    """
    rows = own.sum(axis=0)
    miss = own / np.maximum(rows, 1) - taken_as / np.maximum(taken_as.sum(axis=0), 1)
    return (rows >= COMMON_ROWS) & (abs(miss).max(axis=0) > MISLEADING)


def faithful_cuts(values: np.ndarray, labels: np.ndarray, cuts: Sequence[float]) -> list[float]:
    """More cuts, until no common value is misjudged by the other values of its interval."""
    shown = ~np.isnan(values) & (labels >= 0)
    if np.count_nonzero(shown) < COMMON_ROWS:
        return list(cuts)
    distinct, places = _distinct(values[shown])
    common = np.flatnonzero(np.bincount(places) >= COMMON_ROWS)
    classes = labels[shown].astype(np.intp)

    def counts(cells: np.ndarray, size: int) -> np.ndarray:
        flat = np.bincount(classes * size + cells, minlength=(classes.max() + 1) * size)
        return flat.reshape(-1, size)

    found = set(cuts)
    among_common = np.where(np.isin(places, common), common.searchsorted(places), len(common))
    own = counts(among_common, len(common) + 1)
    while len(common) and len(found) < MOST_FAITHFUL_CUTS:
        intervals = np.searchsorted(sorted(found), distinct)
        by_interval = counts(intervals[places], len(found) + 1)
        apart = common[misleading(own[:, :-1], by_interval[:, intervals[common]])]
        if not len(apart):
            break
        for place in apart[: MOST_FAITHFUL_CUTS // 2]:
            for low in place - 1, place:
                if 0 <= low < len(distinct) - 1 and intervals[low] == intervals[low + 1]:
                    found.add(_between(distinct[low], distinct[low + 1]))
    return sorted(found)
