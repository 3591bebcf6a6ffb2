"""Weighs a column's values, name and place, to judge whether it was sampled or computed."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ridgefuse.records import Array
from ridgefuse.tables.dependence import chance_of_independence

_EVEN = 0.025
# Past this many inputs, the slower search for curved relations is kept for suspicious columns.
_WIDE = 50
# The p-values that mark a column as a result, from the least suspicious column to the most.
_LIMITS = (1e-6, 1e-3, 3e-3, 1e-2, 0.05, 0.1)


@dataclass(frozen=True)
class Place:
    """Whether a column stands beyond the output, just before it, and has a name such as 'stress'."""

    trailing: bool
    adjacent: bool
    named: bool

    @property
    def suspicion(self) -> int:
        return 3 * self.trailing + self.adjacent + 2 * self.named


def result_evidence(column: Array, inputs: Array, place: Place) -> str | None:
    """Why `column` (n,) seems a result of `inputs` (n, d), if it does.

    The more its name and place speak against a column, the less evidence it takes.
    """
    count, dimension = inputs.shape
    if looks_designed(column):
        # Fractional factorials and Sobol points are related by construction, but not along a straight line.
        is_doubtful = place.trailing or (place.suspicion and not _is_regular(column))
        is_curved = not _is_regular(column) and len(np.unique(column)) > 3
        limit = _LIMITS[2 * place.trailing]
        is_tied = is_doubtful and chance_of_independence(column, inputs, curved=is_curved) < limit
        return "follows from other columns" if is_tied else None
    if place.trailing and place.named:
        return "follows the output, and is named like a result"
    is_odd = bool(place.suspicion) and dimension > 2 and _is_odd_one_out(column, inputs)
    limit = _LIMITS[min(place.suspicion + 3 * is_odd, len(_LIMITS) - 1)]
    if chance_of_independence(column, inputs, curved=bool(place.suspicion) or dimension < _WIDE) < limit:
        return "follows from other columns"
    has_few_rows = dimension > 2 and count < 2 * dimension + 10
    if is_odd and (place.trailing or has_few_rows):
        return "is not spread like the inputs"
    return "follows the output, with too few rows to tell" if place.trailing and has_few_rows else None


def looks_designed(column: Array) -> bool:
    """Whether the values lie on a few levels, or are spread more evenly than chance would spread them."""
    return len(np.unique(column)) <= max(1, min(5, len(column) / 2)) or _is_regular(column)


def _is_regular(column: Array) -> bool:
    """Whether the column is like a factor of a factorial design, or of a Latin hypercube."""
    _, counts = np.unique(column, return_counts=True)
    return len(counts) == 1 or bool(counts.min() > 1 and np.ptp(counts) <= 1) or _unevenness(column) < _EVEN


def _is_odd_one_out(column: Array, inputs: Array) -> bool:
    """Whether the inputs all follow a design, and the column follows none on a plain, log or normal scale."""
    scales = [column, ndtr((column - column.mean()) / column.std())]
    scales += [np.log(column)] if column.min() > 0 else []
    is_continuous = len(np.unique(column)) > len(column) / 2
    return is_continuous and min(map(_unevenness, scales)) > _EVEN and all(map(_is_regular, inputs.T))


def _unevenness(column: Array) -> float:
    """Cramér and von Mises' distance from a uniform spread over the column's range.

    Latin hypercubes and Sobol points give under 0.02, and uniform draws about 0.15.
    """
    spread = (np.sort(column) - column.min()) / max(np.ptp(column), 1e-300)
    return float(np.sum((spread - np.linspace(0, 1, len(column))) ** 2))
