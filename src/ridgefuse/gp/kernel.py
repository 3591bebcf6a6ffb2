"""A kernel: a sum of terms on inputs that may first be expanded into polynomials, or warped."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ridgefuse.gp.pairs import PairTerm
from ridgefuse.gp.polynomial import Expansion
from ridgefuse.gp.sites import Sites
from ridgefuse.gp.terms import Term
from ridgefuse.gp.warp import warp, warp_with_sensitivity
from ridgefuse.records import Array, record


@record("kernel")
class Kernel:
    """Hyperparameters are each term's in turn, then the bends. Input j bends by (bends @ theta)[j]."""

    terms: tuple[Term | PairTerm, ...]
    bends: Array | None = None
    expansion: Expansion | None = None

    @cached_property
    def parts(self) -> list[tuple[Term | PairTerm, slice]]:
        edges = accumulate((term.size for term in self.terms), initial=0)
        return [(term, slice(*span)) for term, span in zip(self.terms, pairwise(edges), strict=True)]

    @cached_property
    def bend_part(self) -> slice:
        start = self.parts[-1][1].stop
        return slice(start, start + (0 if self.bends is None else self.bends.shape[1]))

    @cached_property
    def size(self) -> int:
        return self.bend_part.stop

    def expanded(self, sites: Sites) -> Sites:
        return sites if self.expansion is None else self.expansion(sites)

    def warped(self, theta: Array, sites: Sites) -> Sites:
        """The sites as the terms see them, ready for `cross` and `diagonal`."""
        sites = self.expanded(sites)
        if self.bends is None:
            return sites
        return _bent_sites(sites, *warp(sites.points, self.bends @ theta[self.bend_part]))

    def cross(self, theta: Array, left: Sites, right: Sites) -> Array:
        first, *others = (term.cross(theta[part], left, right) for term, part in self.parts)
        for other in others:
            first += other
        return first

    def diagonal(self, theta: Array, sites: Sites) -> Array:
        return np.sum([term.diagonal(theta[part], sites) for term, part in self.parts], axis=0)

    def gram(self, theta: Array, sites: Sites) -> tuple[Array, Callable[[Array], Array]]:
        """K on `expanded` sites, and the map from symmetric M to the gradient of sum(M * K) / 2 by theta."""
        warped = sites
        if self.bends is not None:
            points, slope, *changes = warp_with_sensitivity(sites.points, self.bends @ theta[self.bend_part])
            warped = _bent_sites(sites, points, slope)
        matrices, pullbacks = zip(*(term.gram(theta[part], warped) for term, part in self.parts), strict=True)
        matrix = matrices[0].copy() if len(matrices) == 1 else matrices[0] + matrices[1]
        for other in matrices[2:]:
            matrix += other

        def pullback(weights: Array) -> Array:
            by_theta, by_sites = zip(*(each(weights) for each in pullbacks), strict=True)
            if self.bends is None:
                return np.concatenate(by_theta)
            by_bend = _bend_pullback(sum(by_sites[1:], by_sites[0]), warped, *changes)
            return np.concatenate([*by_theta, by_bend @ self.bends])

        return matrix, pullback


def _bent_sites(sites: Sites, points: Array, slope: Array) -> Sites:
    if sites.directions is None:
        return Sites(points)
    return Sites(points, sites.directions * slope[: len(sites.directions), None])


def _bend_pullback(by_sites: Array, warped: Sites, point_change: Array, log_slope_change: Array) -> Array:
    count = len(warped.points)
    by_bend = np.einsum("ij,ij->j", by_sites[:count], point_change)
    if warped.directions is not None:
        by_log_slope = (by_sites[count:].reshape(warped.directions.shape) * warped.directions).sum(axis=1)
        by_bend += np.einsum("ij,ij->j", by_log_slope, log_slope_change[: len(by_log_slope)])
    return by_bend
