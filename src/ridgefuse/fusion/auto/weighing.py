"""From cross-validation errors to the candidates' weights and the width of the intervals."""

import numpy as np
from scipy.optimize import nnls

from ridgefuse.records import Array

_RESAMPLINGS = 40
_SHRINKAGE = 0.15
_SMALLEST_WEIGHT = 0.04
_CALIBRATION_PRIOR_ROWS = 15


def stacking_weights(residuals: Array) -> Array:
    """Weights (k,) that minimise the mixture's squared error, given `residuals` (n, k).

    Few rows would let one lucky candidate win outright. So the weights are averaged over Bayesian
    bootstrap resamplings, and shrunk toward those for independent errors.
    """
    rows, count = residuals.shape
    sizes = np.sqrt(np.mean(residuals**2, axis=0)) + 1e-300
    unit = np.where(sizes > 1e-300, residuals / sizes, 1.0)
    total = np.zeros(count)
    for resampling in np.random.default_rng(0).dirichlet(np.ones(rows), _RESAMPLINGS):
        products = (unit.T * resampling) @ unit
        products += (_SHRINKAGE + 1 / rows) * np.diag(products.diagonal()) + 1e-12 * np.eye(count)
        factor = np.linalg.cholesky(products)
        weights = nnls(factor.T, np.linalg.solve(factor, sizes.min() / sizes), maxiter=1000)[0] / sizes
        total += weights / weights.sum()
    total[total < min(_SMALLEST_WEIGHT * _RESAMPLINGS, total.max())] = 0
    return total / total.sum()


def inflation(z: Array) -> float:
    """The factor on the variance that suits these standardised residuals, pulled toward 1 when they are few."""
    observed = (np.quantile(np.abs(z), 0.9) / 1.645) ** 2
    trust = len(z) / (len(z) + _CALIBRATION_PRIOR_ROWS)
    return float(np.clip(observed, 0.3, 30) ** trust * (1 + 3 / len(z)))
