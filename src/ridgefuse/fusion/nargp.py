"""Prediction with the nonlinear autoregressive Gaussian process (eqs. 8 to 13 of Romor et al.)."""

from dataclasses import replace

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ridgefuse.gp.process import GaussianProcess, in_blocks
from ridgefuse.records import Array, record

# Gauss-Hermite nodes needed while the level below has a standard deviation under so many length scales.
_NODE_LIMITS = np.array([0.02, 0.15, 0.6, 1.5])
_NODE_COUNTS = (2, 5, 11, 31, 101)
_LEVEL_BLOCK = 20_000


def with_level_below(x: Array, values: Array, below: GaussianProcess) -> Array:
    """The inputs of a level (eq. 6): `x`, then the standardised output of the level below."""
    return np.column_stack([x, (values - below.output.offset) / below.output.scale])


def integrate_level(
    level: GaussianProcess, below: GaussianProcess, x: Array, moments: tuple[Array, Array], noise: bool
) -> tuple[Array, Array]:
    """Mean and variance of `level` when the level below is normal with these `moments` (eq. 12)."""
    centre, spread = moments[0], np.sqrt(moments[1])
    inverse_length = max(
        np.abs(term.scaling(level.theta[part])[-1]).max() for term, part in level.kernel.parts
    )
    rules = np.searchsorted(_NODE_LIMITS, spread * inverse_length / below.output.scale)
    mean, variance = np.empty(len(x)), np.empty(len(x))
    for rule in np.unique(rules):
        rows = np.flatnonzero(rules == rule)
        nodes, weights = hermegauss(_NODE_COUNTS[rule])
        weights /= weights.sum()
        values = (centre[rows, None] + spread[rows, None] * nodes).ravel()
        inputs = with_level_below(x[rows].repeat(len(nodes), axis=0), values, below)
        means, variances = (each.reshape(len(rows), -1) for each in level.predict(inputs, noise))
        mean[rows] = means @ weights
        variance[rows] = (variances + (means - mean[rows, None]) ** 2) @ weights
    return mean, variance


@record("nargp")
class Nargp:
    """`levels`, cheapest first. Each after the first also reads the output of the one before."""

    levels: tuple[GaussianProcess, ...]

    def _moments(self, x: Array, noise: bool) -> Array:
        top = len(self.levels) - 1
        moments = self.levels[0].predict(x, noise or top > 0)
        for index in range(1, top + 1):
            level, below = self.levels[index], self.levels[index - 1]
            moments = integrate_level(level, below, x, moments, noise or index < top)
        return np.stack(moments)

    def predict(self, x: Array, noise: bool = True) -> tuple[Array, Array]:
        """Mean and variance by quadrature. Each level passes on two moments, so the levels' costs add."""
        mean, variance = in_blocks(lambda block: self._moments(block, noise), x, _LEVEL_BLOCK)
        return mean, variance

    def mean(self, x: Array) -> Array:
        return self.predict(x)[0]

    def monte_carlo(self, x: Array, samples: int, seed: int) -> tuple[Array, Array]:
        """Mean and variance by the paper's recursive sampling, with `samples` paths through the levels."""
        generator = np.random.default_rng(seed)

        def moments(block: Array) -> Array:
            paths = block.repeat(samples, axis=0)
            mean, variance = (each.repeat(samples) for each in self.levels[0].predict(block))
            for below, level in zip(self.levels, self.levels[1:], strict=False):
                mean, variance = level.predict(
                    with_level_below(paths, generator.normal(mean, variance**0.5), below)
                )
            means, variances = mean.reshape(-1, samples), variance.reshape(-1, samples)
            return np.stack([means.mean(axis=1), variances.mean(axis=1) + means.var(axis=1)])

        mean, variance = in_blocks(moments, x, max(1, _LEVEL_BLOCK // samples))
        return mean, variance

    def covariance(self, left: Array, right: Array) -> Array:
        """The top level's correlation at the mean of the levels below, scaled to the full variance."""
        top, sides, scales = self.levels[-1], [], []
        for x in (left, right):
            inputs = with_level_below(x, replace(self, levels=self.levels[:-1]).mean(x), self.levels[-2])
            own = top.predict(inputs, noise=False)[1]
            sides.append(inputs)
            scales.append(np.sqrt(self.predict(x, noise=False)[1] / np.where(own > 0, own, np.inf)))
        return scales[0][:, None] * top.covariance(*sides) * scales[1]
