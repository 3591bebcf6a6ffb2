"""Which candidates may be proposed: away from other runs, and predicted to meet the limits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ridgefuse.acquisition.belief import Limit
from ridgefuse.acquisition.region import Region
from ridgefuse.errors import RidgefuseError
from ridgefuse.records import Array

# In the region's metric, where a range spans 2. The gap is a root mean square over the inputs that vary.
_GAP = 0.1
SAME_POINT = 1e-5
_HOPELESS = 1e-3


def nearest_distance(region: Region, x: Array, others: Array) -> Array:
    return KDTree(region.metric(others)).query(region.metric(x))[0]


@dataclass(frozen=True)
class Rules:
    region: Region
    finished: Array
    failed: Array
    limits: Sequence[Limit]

    def log_feasible(self, x: Array) -> Array:
        """The log probability that every limit holds, with the outputs taken as independent."""
        return sum((limit.log_probability(x) for limit in self.limits), np.zeros(len(x)))

    def violation(self, x: Array) -> Array:
        return sum((limit.violation(x) for limit in self.limits), np.zeros(len(x)))

    def tier(self, x: Array) -> Array:
        """0 where the prediction meets the limits, 1 where the truth still may, else more the farther off."""
        violation = self.violation(x)
        return (violation > 0) * (1 + violation * (self.log_feasible(x) < np.log(_HOPELESS)))

    def clear(self, x: Array, unfinished: Array) -> Array:
        """Which candidates are new, apart from `unfinished` runs, and nearer to a success than to a failure.

        Where the region is too crowded for that, those that come closest to it.
        """
        gap = _GAP * np.sqrt(max(1, len(self.region.continuous)))
        to_finished = nearest_distance(self.region, x, self.finished)
        clearance = np.minimum(
            nearest_distance(self.region, x, unfinished) / gap,
            nearest_distance(self.region, x, self.failed) / np.maximum(to_finished, gap),
        )
        clearance[to_finished < SAME_POINT] = 0
        if clearance.max() < SAME_POINT:
            raise RidgefuseError(
                "Too few points within the bounds are not yet finished, pending or failed. "
                "Widen the bounds, or ask for fewer runs."
            )
        return clearance >= min(1, 0.8 * clearance.max())


def ranked(score: Array, clear: Array, tier: Array) -> Array:
    """The indices of the clear candidates: lowest tier first, then highest score."""
    order = np.lexsort((-score, tier))
    return order[clear[order]]
