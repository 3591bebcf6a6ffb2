"""Prediction with recursive co-kriging: each level is a multiple of the one below plus a process."""

import numpy as np

from ridgefuse.fusion.nargp import with_level_below
from ridgefuse.gp.process import GaussianProcess
from ridgefuse.records import Array, record


@record("cokriging")
class Cokriging:
    """`levels`, cheapest first. Each after the first is linear in the output of the one before."""

    levels: tuple[GaussianProcess, ...]

    def _chain(self, x: Array) -> list[tuple[GaussianProcess, Array, float]]:
        """Each level, its inputs at `x`, and the square of the factor by which it reaches the top."""
        chain = [(self.levels[0], x, 1.0)]
        for level in self.levels[1:]:
            below, below_inputs, _ = chain[-1]
            probe = with_level_below(
                np.zeros((2, x.shape[1])), below.output.offset + below.output.scale * np.arange(2), below
            )
            factor = float(np.diff(level.mean(probe))[0]) / below.output.scale
            chain = [(each, inputs, gain * factor**2) for each, inputs, gain in chain]
            chain.append((level, with_level_below(x, below.mean(below_inputs), below), 1.0))
        return chain

    def predict(self, x: Array, noise: bool = True) -> tuple[Array, Array]:
        *lower, (top, top_inputs, _) = self._chain(x)
        mean, variance = top.predict(top_inputs, noise)
        return mean, variance + sum(
            gain * level.predict(inputs, noise=False)[1] for level, inputs, gain in lower
        )

    def mean(self, x: Array) -> Array:
        return self.levels[-1].mean(self._chain(x)[-1][1])

    def covariance(self, left: Array, right: Array) -> Array:
        pairs = zip(self._chain(left), self._chain(right), strict=True)
        return np.sum([gain * level.covariance(a, b) for (level, a, gain), (_, b, _) in pairs], axis=0)
