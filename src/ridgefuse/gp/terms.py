"""The terms that a kernel sums. Each reads its own slice of the hyperparameters."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ridgefuse.gp.sites import Sites, times
from ridgefuse.gp.stationary import CURVATURE_AT_ZERO, stationary_cross, stationary_gram
from ridgefuse.records import Array, record

# Given symmetric weights M, the gradients of sum(M * K) / 2 by the hyperparameters and by the stacked sites.
TermPullback: TypeAlias = Callable[[Array], tuple[Array, Array]]


@record("term")
class Term:
    """A covariance in the scaled coordinates z = (x @ basis) * exp(ties @ theta[1:]).

    `basis` (d, r) selects or rotates inputs, and `ties` (r, p) says which scales are shared.
    `shape` is "rbf" or "matern", with variance exp(theta[0]); or "linear", which is exp(theta[0]) + z · z'.
    z has `free` more coordinates, whose directions are `span` (d, s) @ the last s × `free` hyperparameters.
    """

    shape: str
    basis: Array
    ties: Array
    free: int = 0
    span: Array | None = None

    @cached_property
    def size(self) -> int:
        return 1 + self.ties.shape[1] + (0 if self.span is None else self.free * self.span.shape[1])

    def scaling(self, theta: Array) -> Array:
        """The matrix that takes x to z."""
        end = 1 + self.ties.shape[1]
        scaling = self.basis * np.exp(self.ties @ theta[1:end])
        if self.span is None:
            return scaling
        return np.concatenate([scaling, self.span @ theta[end:].reshape(-1, self.free)], axis=1)

    @cached_property
    def _keeps_axes(self) -> bool:
        return self.span is None and np.array_equal(self.basis, np.eye(len(self.basis)))

    def _compact_scaling(self, theta: Array) -> Array:
        """`scaling`, or only its diagonal where the rest is zero."""
        return np.exp(self.ties @ theta[1:]) if self._keeps_axes else self.scaling(theta)

    def cross(self, theta: Array, left: Sites, right: Sites) -> Array:
        scaling = self._compact_scaling(theta)
        left, right = left.project(scaling), right.project(scaling)
        if self.shape == "linear":
            return _linear_cross(theta[0], left, right)
        return stationary_cross(self.shape, theta[0], left, right)

    def diagonal(self, theta: Array, sites: Sites) -> Array:
        count, stacked = len(sites.points), sites.stacked()
        if self.shape != "linear" and sites.directions is None:
            return np.full(count, np.exp(theta[0]))
        scaled = times(stacked, self._compact_scaling(theta))
        diagonal = np.einsum("ij,ij->i", scaled, scaled)
        if self.shape != "linear":
            diagonal *= CURVATURE_AT_ZERO[self.shape] * np.exp(theta[0])
            diagonal[:count] = 0
        diagonal[:count] += np.exp(theta[0])
        return diagonal

    def gram(self, theta: Array, sites: Sites) -> tuple[Array, TermPullback]:
        """The covariance of the sites with themselves, which the caller must not change, and its pullback."""
        scaling = self._compact_scaling(theta)
        scaled, count = sites.project(scaling), len(sites.points)
        stacked = scaled.stacked()
        if self.shape == "linear":
            matrix = _linear_cross(theta[0], scaled, scaled)
        else:
            matrix, site_pullback = stationary_gram(self.shape, theta[0], scaled)

        def pullback(weights: Array) -> tuple[Array, Array]:
            gradient = np.empty(len(theta))
            if self.shape == "linear":
                gradient[0] = 0.5 * np.exp(theta[0]) * weights[:count, :count].sum()
                by_scaled = weights @ stacked
            else:
                gradient[0] = 0.5 * np.vdot(weights, matrix)
                by_scaled = site_pullback(weights)
            tied, end = len(self.ties), 1 + self.ties.shape[1]
            gradient[1:end] = np.einsum("ij,ij->j", by_scaled, stacked)[:tied] @ self.ties
            if self.span is not None:
                gradient[end:] = (self.span.T @ (sites.stacked().T @ by_scaled[:, tied:])).ravel()
            return gradient, times(by_scaled, scaling.T)

        return matrix, pullback


def _linear_cross(log_constant: float, left: Sites, right: Sites) -> Array:
    matrix = left.stacked() @ np.ascontiguousarray(right.stacked().T)
    matrix[: len(left.points), : len(right.points)] += np.exp(log_constant)
    return matrix
