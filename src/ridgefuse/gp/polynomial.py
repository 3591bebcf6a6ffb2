"""Products of Legendre polynomials as coordinates. A linear term on them is a polynomial."""

from functools import cache, cached_property, reduce

import numpy as np
from numpy.polynomial import legendre, polynomial

from ridgefuse.gp.sites import Sites
from ridgefuse.records import Array, record


@cache
def _coefficients(degree: int) -> Array:
    """Row k has polynomial k in powers of u. Past the constant, each has the variance of u on [-1, 1]."""
    rows = np.zeros((degree + 1, degree + 1))
    for k in range(degree + 1):
        rows[k, : k + 1] = legendre.leg2poly(np.eye(k + 1)[k]) * (((2 * k + 1) / 3) ** 0.5 if k else 1)
    return rows


@record("expansion")
class Expansion:
    """Coordinate i is the product over inputs j of the Legendre polynomial of degree `powers[i, j]`."""

    powers: Array

    @cached_property
    def _factors(self) -> list[tuple[Array, Array]]:
        """The degree and the input of each coordinate's first factor, then of its second, and so on."""
        inputs = np.argsort(-self.powers, axis=1)[:, : np.count_nonzero(self.powers, axis=1).max()]
        return list(zip(np.take_along_axis(self.powers, inputs, 1).T, inputs.T, strict=True))

    def __call__(self, sites: Sites) -> Sites:
        degree = int(self.powers.max())
        coefficients = _coefficients(degree)
        monomials = np.moveaxis(polynomial.polyvander(sites.points.T, degree), -1, 0)
        table = np.tensordot(coefficients, monomials, 1)
        factors = [table[factor] for factor in self._factors]
        points = reduce(np.multiply, factors).T
        if sites.directions is None:
            return Sites(points)
        count = len(sites.directions)
        slopes = np.tensordot(coefficients[:, 1:] * np.arange(1, degree + 1), monomials[:-1, :, :count], 1)
        directions = np.zeros((*sites.directions.shape[:2], len(self.powers)))
        for index, (degrees, inputs) in enumerate(self._factors):
            others = (factor[:, :count] for other, factor in enumerate(factors) if other != index)
            slope = reduce(np.multiply, others, slopes[degrees, inputs])
            directions += sites.directions[:, :, inputs] * slope.T[:, None]
        return Sites(points, directions)
