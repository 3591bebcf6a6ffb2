"""The points that a study solves first."""

import math
from collections.abc import Mapping, Sequence

from ridgefuse.seeds import derive_seed
from ridgefuse.solvers.definition import Point
from ridgefuse.space.sampling import Design, sample_cube

_DIGITS = 6


def design_points(
    bounds: Mapping[str, Sequence[float]], design: Design, count: int, seed: int
) -> list[Point]:
    """A larger `sobol` or `random` design starts with the smaller, whatever the order of the inputs."""
    names = sorted(bounds)
    unit = (sample_cube(design, count, len(names), derive_seed("solver design", seed)) + 1) / 2
    spans = [(name, names.index(name), low, high) for name, (low, high) in bounds.items()]
    return [
        {name: shorten(low + row[column] * (high - low), low, high) for name, column, low, high in spans}
        for row in unit
    ]


def shorten(value: float, low: float, high: float) -> float:
    """Six digits of the range: short enough for fixed-width decks and spreadsheets, and safe from the
    last-bit differences between machines that would otherwise make a stored point look new."""
    decimals = _DIGITS - 1 - math.floor(math.log10(high - low))
    return float(min(max(round(float(value), decimals), low), high))
