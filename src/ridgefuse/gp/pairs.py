"""A term for a sum of smooth functions that each read one input or two."""

from functools import cached_property

import numpy as np

from ridgefuse.gp.sites import Sites
from ridgefuse.gp.stationary import LOWEST_EXPONENT
from ridgefuse.gp.terms import TermPullback
from ridgefuse.records import Array, record

# Each column has a matrix of its own. Blocks of this size keep them all in the processor's cache.
_STEPS_AT_ONCE = 40_000


@record("pair-term")
class PairTerm:
    """The sum over i < j of v[i, j] k[i] k[j], where k[0] = 1 and k[i] is an RBF on one column of x @ basis.

    Hyperparameters are the logs of v, row by row, then of the columns' scales. It observes no slopes.
    """

    basis: Array

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        return np.triu_indices(self.basis.shape[1] + 1, 1)

    @property
    def size(self) -> int:
        return len(self._pairs[0]) + self.basis.shape[1]

    def scaling(self, theta: Array) -> Array:
        return self.basis * np.exp(theta[-self.basis.shape[1] :])

    def _pieces(self, theta: Array, left: Array, right: Array) -> tuple[Array, Array, Array, Array]:
        """The symmetric v; each column's steps (r, n, m); the k; and each k's part of the sum."""
        count = self.basis.shape[1]
        variances = np.zeros((count + 1, count + 1))
        variances[self._pairs] = variances.T[self._pairs] = np.exp(theta[:-count])
        steps = left.T.copy()[:, :, None] - right.T.copy()[:, None]
        factors = np.zeros((count + 1, len(left), len(right)))
        np.multiply(steps, steps, out=factors[1:])
        factors *= -0.5
        np.exp(np.maximum(factors, LOWEST_EXPONENT / 2, out=factors), out=factors)
        shares = (variances @ factors.reshape(count + 1, len(left) * len(right))).reshape(factors.shape)
        shares *= factors
        return variances, steps, factors, shares

    def cross(self, theta: Array, left: Sites, right: Sites) -> Array:
        scaling = self.scaling(theta)
        points, right = left.points @ scaling, right.project(scaling)
        rows = max(1, _STEPS_AT_ONCE // max(right.points.size, 1))
        starts = range(0, len(points) or 1, rows)
        return np.concatenate([self._cross(theta, points[start : start + rows], right) for start in starts])

    def _cross(self, theta: Array, left: Array, right: Sites) -> Array:
        _, steps, _, shares = self._pieces(theta, left, right.points)
        values = shares.sum(axis=0) / 2
        if right.directions is None:
            return values
        by_coordinate = (shares[1:] * steps)[:, :, : len(right.directions)]
        slopes = right.directions @ by_coordinate.transpose(2, 0, 1)
        return np.concatenate([values, slopes.reshape(-1, len(values)).T], axis=1)

    def diagonal(self, theta: Array, sites: Sites) -> Array:
        return np.full(len(sites.points), np.exp(theta[: -self.basis.shape[1]]).sum())

    def gram(self, theta: Array, sites: Sites) -> tuple[Array, TermPullback]:
        scaling = self.scaling(theta)
        scaled = sites.points @ scaling
        variances, steps, factors, shares = self._pieces(theta, scaled, scaled)

        def pullback(weights: Array) -> tuple[Array, Array]:
            flat = factors.reshape(len(factors), -1)
            by_variances = 0.5 * variances * ((flat * weights.ravel()) @ flat.T)
            by_scaled = -np.einsum("kij,kij->ik", shares[1:], steps * weights)
            by_scales = np.einsum("ik,ik->k", by_scaled, scaled)
            return np.concatenate([by_variances[self._pairs], by_scales]), by_scaled @ scaling.T

        return shares.sum(axis=0) / 2, pullback
