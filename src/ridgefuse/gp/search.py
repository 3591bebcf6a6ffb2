"""Maximum likelihood from several starts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from ridgefuse.gp.likelihood import Likelihood
from ridgefuse.records import Array

Objective: TypeAlias = Callable[[Array], tuple[float, Array]]

_UNFACTORISABLE = 1e12
_EPSILON = np.finfo(float).eps


@dataclass(frozen=True)
class Optimum:
    theta: Array
    value: float


def descend(objective: Objective, start: Array, bounds: Array, tolerance: float, most_steps: int) -> Optimum:
    """L-BFGS-B within `bounds` (p, 2), until a step gains less than `tolerance` nats."""
    start = np.clip(start, *bounds.T)
    first_value, first_gradient = objective(start)
    if not np.isfinite(first_value):
        return Optimum(start, np.inf)
    # L-BFGS-B's first step is the whole gradient, and its tolerance is relative once values pass 1.
    # In these units the first step is at most 1 long, and a large constant makes the tolerance absolute.
    unit = max(float(np.linalg.norm(first_gradient)), 1.0)
    constant = 1e3 * (1 + abs(first_value) / unit)

    # SciPy asks for values and gradients apart. Its own memory of the pair costs a tenth of a small fit.
    known = {start.tobytes(): (first_value, first_gradient)}

    def at(theta: Array) -> tuple[float, Array]:
        if (key := theta.tobytes()) not in known:
            known[key] = objective(theta)
        return known[key]

    theta, value, _ = fmin_l_bfgs_b(
        lambda theta: min(at(theta)[0], _UNFACTORISABLE) / unit + constant,
        start,
        lambda theta: at(theta)[1] / unit,
        bounds=bounds.tolist(),
        m=20,
        factr=tolerance / (unit * constant * _EPSILON),
        pgtol=0,
        maxfun=most_steps,
        maxiter=most_steps,
        maxls=8,
    )
    return Optimum(theta, (value - constant) * unit)


_RACE_ROWS = 100
_FINAL_ROWS = 1000


def maximise_likelihood(likelihood: Likelihood, starts: Array, bounds: Array) -> Array:
    """Run every start to a loose tolerance on a sample of the rows, then finish the best on more rows."""
    heat = likelihood.on(likelihood.data.thinned(_RACE_ROWS))
    final = likelihood.on(likelihood.data.thinned(_FINAL_ROWS))
    runners = [descend(heat, start, bounds, 2e-2, 60) for start in starts]
    leader = min(runners, key=lambda runner: runner.value)
    return descend(final, leader.theta, bounds, 1e-3, 200).theta
