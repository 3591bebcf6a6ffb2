"""Priors on hyperparameters: independent Student-t beliefs about linear combinations of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from ridgefuse.records import Array

NORMAL = 1e3
_WALL_STIFFNESS = 4.0
_FARTHEST_BEYOND_WALL = 3.0


@dataclass(frozen=True)
class Prior:
    """Each row of `contrasts @ theta` has a Student-t belief. `bounds` (p, 2) are soft walls."""

    contrasts: Array
    centres: Array
    widths: Array
    freedom: Array
    bounds: Array
    start: Array

    def __call__(self, theta: Array) -> tuple[float, Array]:
        """The negative log density, up to a constant, and its gradient."""
        residual: Array = self.contrasts @ theta - self.centres
        base = self.freedom * self.widths**2
        beyond = theta - np.minimum(np.maximum(theta, self.bounds[:, 0]), self.bounds[:, 1])
        trespass = beyond @ beyond
        if not trespass < _FARTHEST_BEYOND_WALL**2:
            return np.inf, np.zeros(len(theta))
        value = (self.freedom + 1) @ np.log1p(residual**2 / base) + _WALL_STIFFNESS * trespass
        pull = (self.freedom + 1) * residual / (base + residual**2)
        return 0.5 * value, pull @ self.contrasts + _WALL_STIFFNESS * beyond

    @property
    def precision(self) -> Array:
        """The precision matrix of normal beliefs with the same widths."""
        scaled = self.contrasts / self.widths[:, None]
        return scaled.T @ scaled


def independent(
    count: int, centre: float, width: float, bounds: tuple[float, float], freedom: float = NORMAL
) -> Prior:
    ones = np.ones(count)
    return Prior(
        np.eye(count), centre * ones, width * ones, freedom * ones, np.outer(ones, bounds), centre * ones
    )


def exchangeable(
    count: int, centre: float, width: float, spread: float, bounds: tuple[float, float], freedom: float
) -> Prior:
    """Parameters whose mean lies within `width` of `centre`, each within about `spread` of that mean."""
    mean = np.full((1, count), 1 / count)
    ones = np.ones(count)
    return Prior(
        np.concatenate([mean, np.eye(count) - mean]),
        np.r_[centre, 0 * ones],
        np.r_[width, spread * ones],
        np.r_[NORMAL, freedom * ones],
        np.outer(ones, bounds),
        centre * ones,
    )


def joined(*priors: Prior) -> Prior:
    """The prior on all their parameters, one after another."""
    names = ("centres", "widths", "freedom", "bounds", "start")
    stacked = (np.concatenate([getattr(prior, name) for prior in priors]) for name in names)
    return Prior(block_diag(*(prior.contrasts for prior in priors)), *stacked)
