"""Where a function is observed: values at points, and slopes along directions."""

import numpy as np

from ridgefuse.records import Array, record


def times(rows: Array, matrix: Array) -> Array:
    """rows @ matrix, where a vector stands for the diagonal matrix that holds it."""
    return rows * matrix if matrix.ndim == 1 else rows @ matrix


@record("sites")
class Sites:
    """Values at `points` (n, d), then slopes along `directions` (m, k, d) at the first m points.

    Every vector or matrix over observations has that order: n values, then m × k slopes.
    """

    points: Array
    directions: Array | None = None

    @property
    def size(self) -> int:
        return len(self.points) + (
            0 if self.directions is None else len(self.directions) * self.directions.shape[1]
        )

    def project(self, matrix: Array) -> "Sites":
        """The same observations in the coordinates `times(points, matrix)`."""
        directions = None if self.directions is None else times(self.directions, matrix)
        return Sites(times(self.points, matrix), directions)

    def stacked(self) -> Array:
        """Points, then directions, a row for each observation. A linear function sees nothing else."""
        if self.directions is None:
            return self.points
        count, width = self.points.shape
        return np.concatenate([self.points, self.directions.reshape(self.size - count, width)])
