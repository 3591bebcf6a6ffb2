"""What every reduction of the input space offers."""

from typing import Protocol

from ridgefuse.records import Array


class Reduction(Protocol):
    """A stored map to a few coordinates, on which a response surface is fitted."""

    def transform(self, x: Array) -> Array:
        """The reduced coordinates (n, r) of the points `x` (n, d), which are scaled to [-1, 1]."""
        ...
