"""From cross-validation errors to the candidates' weights and the width of the intervals."""

import numpy as np

from ridgefuse.records import Array

_TEMPERING = 0.9
_SMALLEST_WEIGHT = 0.06
_CALIBRATION_PRIOR_ROWS = 75
_OUTLYING_SQUARE = 50.0
_MOST_INFLATION = 20.0


def evidence_weights(residuals: Array, odds: Array, smallest: float = _SMALLEST_WEIGHT) -> Array:
    """Weights (k,) from the candidates' cross-validation `residuals` (n, k) and prior `odds`.

    Under Laplace errors, which no single row can dominate, the evidence is (mean absolute error)^-n.
    The rows' errors are far from independent, so √n stands in for n.
    """
    errors = np.abs(residuals).mean(axis=0) + 1e-300
    weights = odds * (errors.min() / errors) ** (_TEMPERING * len(residuals) ** 0.5)
    weights[weights < min(smallest * weights.sum(), weights.max())] = 0
    return weights / weights.sum()


def inflation(z: Array) -> float:
    """The factor on the variance that suits standardised residuals, pulled toward 1 when they are few."""
    trust = len(z) / (len(z) + _CALIBRATION_PRIOR_ROWS)
    # One wild row must not widen every interval, but where half the rows are that far off, none is wild.
    squares = np.minimum(z**2, max(_OUTLYING_SQUARE, 2 * np.median(z**2)))
    return float(min(max(squares.mean(), 0.3) ** trust * (1 + 4 / len(z)), _MOST_INFLATION))
