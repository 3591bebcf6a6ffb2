"""The warp family w(u) = log(cosh b + u sinh b) / b, for inputs and outputs alike.

It fixes -1 and 1, is the identity at bend b = 0, and holds every shifted logarithm. Well outside
[-1, 1] it continues as a straight line, so that it is finite and invertible everywhere.
"""

import numpy as np

from ridgefuse.records import Array

_SMALLEST_BEND = 1e-6
_CURVED_MARGIN = np.log(4.0)


def _nonzero_bend(bend: Array) -> Array:
    return np.copysign(np.maximum(np.abs(bend), _SMALLEST_BEND), bend)


def warp(u: Array, bend: Array) -> tuple[Array, Array]:
    """w and dw/du. `bend` broadcasts against `u`."""
    bend = _nonzero_bend(bend)
    sinh, reach = np.sinh(bend), np.abs(bend) + _CURVED_MARGIN
    excess = u * sinh + 2 * np.sinh(bend / 2) ** 2
    curved = np.minimum(np.maximum(excess, np.expm1(-reach)), np.expm1(reach))
    inverse = 1 / (bend + bend * curved)
    return np.log1p(curved) / bend + (excess - curved) * inverse, sinh * inverse


def warp_with_sensitivity(u: Array, bend: Array) -> tuple[Array, Array, Array, Array]:
    """w, dw/du, dw/db and d log(dw/du)/db for `u` in [-1, 1]. Searches call it, so it skips the margins."""
    bend = _nonzero_bend(bend)
    sinh, cotangent = np.sinh(bend), 1 / np.tanh(bend)
    excess = u * sinh + 2 * np.sinh(bend / 2) ** 2
    warped, slope = np.log1p(excess) / bend, (sinh / bend) / (1 + excess)
    ratio = (1 + u * cotangent) * slope
    return warped, slope, ratio - warped / bend, cotangent - 1 / bend - bend * ratio


def unwarp(warped: Array, bend: Array) -> tuple[Array, Array]:
    """u and du/dw."""
    bend = _nonzero_bend(bend)
    sinh, reach = np.sinh(bend), np.abs(bend) + _CURVED_MARGIN
    curved = np.clip(bend * warped, -reach, reach)
    growth = np.exp(curved)
    excess = np.expm1(curved) + (bend * warped - curved) * growth
    return (excess - 2 * np.sinh(bend / 2) ** 2) / sinh, bend * growth / sinh
