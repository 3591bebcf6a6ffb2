"""The map between the user's output and the variable that a Gaussian process models."""

import numpy as np

from ridgefuse.gp.warp import unwarp
from ridgefuse.records import Array, record

# Three-point Gauss-Hermite rule: exact to degree five, and it never looks far into a warp's tail.
_WARP_NODES = np.array([-(3**0.5), 0.0, 3**0.5])[:, None]
_WARP_WEIGHTS = np.array([1, 4, 1]) / 6


@record("output-map")
class OutputMap:
    """y = offset + scale * unwarp(latent, bend)."""

    offset: float
    scale: float
    bend: float = 0.0

    def value_and_slope(self, latent: Array) -> tuple[Array, Array]:
        value, slope = unwarp(latent, np.array(self.bend)) if self.bend else (latent, np.ones_like(latent))
        return self.offset + self.scale * value, self.scale * slope

    def moments(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Mean and variance of y, for a normal latent variable with this mean and variance."""
        if not self.bend:
            return self.offset + self.scale * mean, self.scale**2 * variance
        values = unwarp(mean + _WARP_NODES * np.sqrt(variance), np.array(self.bend))[0]
        centre = _WARP_WEIGHTS @ values
        return self.offset + self.scale * centre, self.scale**2 * (_WARP_WEIGHTS @ (values - centre) ** 2)


def _spread_or_rounding(spread: float, centre: float) -> float:
    """A constant output has no spread; its rounding error stands in, or 1e-12 when the constant is zero."""
    return float(max(spread, 1e-12 * abs(centre)) or 1e-12)


def standardising(y: Array) -> OutputMap:
    """The map under which `y` has mean 0 and variance 1."""
    return OutputMap(float(y.mean()), _spread_or_rounding(y.std(), y.mean()))


def spanning(y: Array) -> OutputMap:
    """The map under which `y` spans [-1, 1], as warps need."""
    centre = float(y.max() + y.min()) / 2
    return OutputMap(centre, _spread_or_rounding(np.ptp(y) / 2, centre))
