"""Finding runs that share a point, or a value of an input."""

import numpy as np

from ridgefuse.records import Array

# Tables round their inputs, so points of the cube that agree to this many decimals are the same.
_SAME_POINT_DECIMALS = 5


def distinct_values(x: Array) -> Array:
    """How many different values each column of `x` has."""
    return 1 + np.count_nonzero(np.diff(np.sort(x, axis=0), axis=0), axis=0)


def twin_rows(x: Array, others: Array) -> Array:
    """For each scaled point of `x`, the index of one in `others` at the same place, or -1.

    Columns that are NaN throughout on either side are inputs which that level lacks, and do not count.
    """
    shared = ~(np.isnan(x).all(axis=0) | np.isnan(others).all(axis=0))
    places, other_places = (
        map(tuple, each[:, shared].round(_SAME_POINT_DECIMALS).tolist()) for each in (x, others)
    )
    rows = {place: row for row, place in enumerate(other_places)}
    return np.array([rows.get(place, -1) for place in places], dtype=int)
