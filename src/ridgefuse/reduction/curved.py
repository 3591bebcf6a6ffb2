"""The stored kernel-based and local active subspaces. Each maps to one coordinate of about unit spread."""

import numpy as np

from ridgefuse.gp.process import in_blocks
from ridgefuse.records import Array, record

_FEATURE_BLOCK_ROWS = 2000


@record("kernel-subspace")
class KernelSubspace:
    """The coordinate cos(x @ frequencies + phases) @ direction − centre."""

    frequencies: Array
    phases: Array
    direction: Array
    centre: float

    def transform(self, x: Array) -> Array:
        def coordinate(block: Array) -> Array:
            return np.cos(block @ self.frequencies + self.phases) @ self.direction - self.centre

        return in_blocks(coordinate, x, _FEATURE_BLOCK_ROWS)[:, None]


@record("local-subspaces")
class LocalSubspaces:
    """A smooth blend of the regions' coordinates, x @ directions + intercepts.

    `directions` is (d, regions). Each region's coordinate estimates the standardised output, which puts
    them all on one scale. `centres` (regions, d) lie in the space of x @ metric.
    """

    metric: Array
    centres: Array
    directions: Array
    intercepts: Array

    def transform(self, x: Array) -> Array:
        shares = region_shares(x @ self.metric, self.centres)
        return np.sum(shares * (x @ self.directions + self.intercepts), axis=1, keepdims=True)


def region_shares(points: Array, centres: Array) -> Array:
    """Weights (n, regions) that fall as exp(−distance² / 2) and sum to 1 for each point."""
    closeness = points @ centres.T - 0.5 * np.sum(centres**2, axis=1)
    shares = np.exp(closeness - closeness.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)
