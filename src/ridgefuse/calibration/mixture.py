"""A mixture of Student's t distributions, fitted to draws: the sampler's and the evidence's proposal."""

from functools import cached_property

import numpy as np
from scipy.special import gammaln, ndtr, ndtri, softmax

from ridgefuse.records import Array, record

_COMPONENT_COUNTS = (2, 4, 8, 16, 32)
_EM_STEPS = 12
_RIDGE = 1e-9
# Beyond this many standard deviations, a quantile has too few digits left.
_FARTHEST_FLAT = 5.5


def log_sum_exp(values: Array) -> Array:
    """Over the first axis. SciPy's own costs more than a whole step of the sampler."""
    top = values.max(axis=0)
    return top + np.log(np.exp(values - top).sum(axis=0))


def _charted(z: Array, flat: Array) -> tuple[Array, Array]:
    """`z` with the columns `flat` mapped to (0, 1), and the logarithm of that map's Jacobian."""
    return np.where(flat, ndtr(z), z), -0.5 * (z**2 + np.log(2 * np.pi)) @ flat


@record("student-mixture")
class Mixture:
    """`weights` (c,), `centres` (c, d), and lower Cholesky `factors` (c, d, d) of the scale matrices.

    It models the columns `flat` (d,) by their normal quantile. That straightens the thin ridge which the data
    leave between parameters with uniform priors.
    """

    weights: Array
    centres: Array
    factors: Array
    flat: Array

    @property
    def freedom(self) -> float:
        # Tails heavier than a Gaussian's, yet a radius that stays close to a Gaussian's in many dimensions.
        return 6.0 + 2 * self.centres.shape[1]

    @cached_property
    def _whiteners(self) -> Array:
        return np.linalg.inv(self.factors).transpose(0, 2, 1)

    @cached_property
    def _log_heights(self) -> Array:
        half = self.centres.shape[1] / 2
        constant = (
            gammaln(self.freedom / 2 + half) - gammaln(self.freedom / 2) - half * np.log(self.freedom * np.pi)
        )
        return (np.log(self.weights) - np.log(np.einsum("cii->ci", self.factors)).sum(axis=1) + constant)[
            :, None
        ]

    def components(self, z: Array) -> tuple[Array, Array]:
        """Each component's weighted log density at `z` (n, d) and its squared distance, both (c, n)."""
        whitened = (z - self.centres[:, None]) @ self._whiteners
        distance = np.einsum("cnd,cnd->cn", whitened, whitened)
        power = (self.freedom + z.shape[1]) / 2
        return self._log_heights - power * np.log1p(distance / self.freedom), distance

    def log_density(self, z: Array) -> Array:
        points, log_jacobian = _charted(z, self.flat)
        return log_sum_exp(self.components(points)[0]) + log_jacobian

    @cached_property
    def blurred(self) -> "Mixture":
        """With more even weights and sizes. A small component is fitted to few draws, and too tight."""
        scales = self.factors @ self.factors.swapaxes(1, 2)
        scales = 0.7 * (scales + np.tensordot(self.weights, scales, 1))
        return Mixture(softmax(np.log(self.weights) / 2), self.centres, np.linalg.cholesky(scales), self.flat)

    def sample(self, count: int, random: np.random.Generator) -> Array:
        """`count` draws, less those that fall outside the prior."""
        draws = self.step(np.zeros((count, len(self.flat))), np.full(count, np.inf), random)[0]
        return draws[draws.any(axis=1)]

    def step(self, z: Array, sizes: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Moves from `z` that leave the mixture invariant, and its log density at `z`.

        A size up to 1 is a preconditioned Crank-Nicolson step within the component that holds the point.
        An infinite size is an independent draw from the whole mixture. A move out of the prior stays put.
        """
        (count, width), local = z.shape, np.isfinite(sizes)
        points, log_jacobian = _charted(z, self.flat)
        parts, distance = self.components(points)
        odds = np.where(local, parts, np.log(self.weights)[:, None])
        chosen = (odds + random.gumbel(size=odds.shape)).argmax(axis=0)
        spread = self.freedom + local * distance[chosen, np.arange(count)]
        spread /= random.chisquare(self.freedom + local * width)
        noise = (self.factors[chosen] @ random.standard_normal((count, width, 1)))[..., 0]
        size, centre = np.minimum(sizes, 1.0)[:, None], self.centres[chosen]
        moved = centre + np.sqrt(1 - size**2) * (points - centre) + size * np.sqrt(spread)[:, None] * noise
        moved = np.where(self.flat, ndtri(moved), moved)
        return np.where(np.isfinite(moved).all(axis=1)[:, None], moved, z), log_sum_exp(parts) + log_jacobian


def fit_mixture(z: Array, weights: Array, effective: float, random: np.random.Generator) -> Mixture:
    """The mixture that Akaike's criterion picks for weighted draws (n, d), worth `effective` in all."""
    width = z.shape[1]
    weights = weights / weights.sum()

    def score(mixture: Mixture) -> float:
        size = len(mixture.weights) * (width + 1) * (width + 2) / 2
        return effective * (weights @ mixture.log_density(z)) - size

    flat = _flat_columns(z, weights)
    points = _charted(z, flat)[0]
    best = Mixture(*_maximise(points, weights[None], 0.0), flat)
    for count in _COMPONENT_COUNTS:
        least_weight = 3 * (width + 1) / effective
        if count * least_weight > 1:
            break
        candidate = _expectation_maximisation(points, flat, weights, count, least_weight, random)
        best = max(best, candidate, key=score)
        if count >= 3 * len(best.weights):
            break
    return best


def _flat_columns(z: Array, weights: Array) -> Array:
    """The columns whose mapping to (0, 1) lets one Gaussian fit the draws best, found greedily."""
    width = z.shape[1]
    joint = np.cov(np.hstack([z, ndtr(z)]).T, aweights=weights)
    log_jacobian = -0.5 * (weights @ z**2 + np.log(2 * np.pi))

    def score(flat: Array) -> float:
        columns = np.arange(width) + width * flat
        return log_jacobian @ flat - 0.5 * np.linalg.slogdet(joint[np.ix_(columns, columns)])[1]

    flat = np.abs(z).max(axis=0) < _FARTHEST_FLAT
    for column in np.tile(np.flatnonzero(flat), 2):
        flat = max(flat, flat ^ (np.arange(width) == column), key=score)
    return max(flat, np.zeros(width, bool), key=score)


def _expectation_maximisation(
    z: Array, flat: Array, weights: Array, count: int, least_weight: float, random: np.random.Generator
) -> Mixture:
    seeds = z[random.choice(len(z), count, p=weights)]
    distance = (((z - seeds[:, None]) / z.std(axis=0)) ** 2).sum(axis=2)
    shares = distance.argmin(axis=0) == np.arange(count)[:, None]
    for _ in range(_EM_STEPS):
        mixture = Mixture(*_maximise(z, shares * weights, least_weight), flat)
        parts = mixture.components(z)[0]
        shares = np.exp(parts - log_sum_exp(parts))
    return mixture


def _maximise(z: Array, shares: Array, least_weight: float) -> tuple[Array, Array, Array]:
    """The components that own the draws in the proportions `shares` (c, n), less the smallest."""
    totals = shares.sum(axis=1)
    kept = totals >= min(least_weight, totals.max())
    shares = shares[kept] / totals[kept, None]
    centres = shares @ z
    offsets = z - centres[:, None]
    scales = (offsets * shares[..., None]).transpose(0, 2, 1) @ offsets
    scales += np.diag(_RIDGE * np.einsum("cii->ci", scales).max(axis=0) + 1e-24)
    return totals[kept] / totals[kept].sum(), centres, np.linalg.cholesky(scales)
