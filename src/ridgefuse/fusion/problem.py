"""One level's runs, as the automatic model sees them."""

from dataclasses import dataclass

import numpy as np

from ridgefuse.gp.observations import Observations, observe_values, rounded
from ridgefuse.gp.output import spanning
from ridgefuse.gp.sites import Sites
from ridgefuse.records import Array


@dataclass(frozen=True)
class Problem:
    """Scaled inputs `x`. Each of `groups` holds the columns of one input that models may use."""

    x: Array
    y: Array
    groups: list[list[int]]
    gradients: Array | None = None

    def observations(self, with_gradients: bool = True) -> tuple[Observations, Array]:
        """The runs as observations, and their order there: rows that have a gradient come first."""
        output = spanning(self.y)
        known = np.zeros(self.x.shape, dtype=bool) if self.gradients is None else np.isfinite(self.gradients)
        if self.gradients is None or not with_gradients or not known.any():
            return observe_values(self.x, self.y, output), np.arange(len(self.y))
        columns, sloped = _largest_complete_block(known)
        order = np.argsort(~sloped, kind="stable")
        values = observe_values(self.x[order], self.y[order], output)
        slopes = rounded(self.gradients[sloped][:, columns] / output.scale)
        directions = np.tile(np.eye(self.x.shape[1])[columns], (len(slopes), 1, 1))
        pattern = np.eye(2).repeat([len(order), slopes.size], axis=0)
        targets = np.concatenate([values.targets, slopes.ravel()])
        return Observations(Sites(values.sites.points, directions), targets, pattern, output), order


def _largest_complete_block(known: Array) -> tuple[Array, Array]:
    """Masks of the columns and the rows that keep the most entries with none missing."""
    patterns = np.unique(known, axis=0)
    covered = patterns.astype(float) @ ~known.T == 0
    best = np.argmax(patterns.sum(axis=1) * covered.sum(axis=1))
    return patterns[best], covered[best]
