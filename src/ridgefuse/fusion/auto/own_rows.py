"""The candidates that use a level's own rows, and its gradients if it has any."""

from dataclasses import replace

import numpy as np

from ridgefuse.fusion.auto.beliefs import (
    Part,
    curved,
    displaced,
    posterior_of,
    rotated,
    trend,
    with_directions,
)
from ridgefuse.fusion.auto.effort import Effort, effort_for
from ridgefuse.fusion.auto.problem import Problem
from ridgefuse.fusion.auto.trial import Candidate, Trial, run_trial
from ridgefuse.gp.observations import Observations
from ridgefuse.gp.process import GaussianProcess
from ridgefuse.gp.warp import warp
from ridgefuse.records import Array
from ridgefuse.reduction.active import active_subspace

NOISY, CLEAN = -5.0, -9.0
_OBSERVATIONS_PER_COMPONENT = 2
_MOST_DIRECTIONS = 3
Q = dict()


def _warped_gradients(process: GaussianProcess, x: Array) -> Array:
    """The mean's gradients (n, d) by the process's warped inputs, with the output warp undone."""
    kernel, output = process.kernel, process.output
    gradients = process.mean_gradient(x) / output.scale
    gradients *= warp((process.mean(x) - output.offset) / output.scale, np.array(output.bend))[1][:, None]
    return (
        gradients
        if kernel.bends is None
        else gradients / warp(x, kernel.bends @ process.theta[kernel.bend_part])[1]
    )


def _directions_candidate(problem: Problem, smooth: Trial, count: int) -> Candidate:
    """Start from the smooth fit's warps, along the directions in which its gradient varies most."""
    process, base = smooth.mode.process, smooth.candidate
    gradients = _warped_gradients(process, problem.x[:300])
    start = 0.3 * active_subspace(gradients - gradients.mean(axis=0)).eigenvectors[:, :count]
    parts = [
        with_directions(curved("rbf", problem.width, problem.groups), start),
        trend(problem.width, problem.groups),
    ]
    posterior = posterior_of(parts, base.posterior.likelihood.data, problem.bendable, CLEAN)
    theta, bends = posterior.prior.start.copy(), process.theta[process.kernel.bend_part]
    theta[posterior.likelihood.kernel.bend_part], theta[-1] = bends, process.theta[-1]
    posterior = replace(posterior, prior=replace(posterior.prior, start=theta))
    return Candidate("learned directions", posterior, base.rows, supple=True)


def _trials(problem: Problem, data: Observations, rows: Array, effort: Effort, seed: int) -> list[Trial]:
    width, groups, generator = problem.width, problem.groups, np.random.default_rng(seed)
    linear = trend(width, groups)

    def trial(name: str, parts: list[Part], log_noise: float, warped: bool = True) -> Trial:
        posterior = posterior_of(parts, data, problem.bendable if warped else [], log_noise, warped)
        return run_trial(Candidate(name, posterior, rows), effort)

    def smooth_terms(*shifts: float) -> list[Part]:
        return [displaced(curved("rbf", width, groups, spread=1.0), shift, generator) for shift in shifts]

    # A search that starts too smooth takes fine detail for noise, so some start at the rows' own spacing.
    fine = max(0.5, np.log(data.rows) / len(groups))

    rough = trial("rough process", [curved("matern", width, groups), linear], NOISY)
    if effort.quick:
        return [rough, trial("smooth process", [*smooth_terms(fine), linear], CLEAN)]
    smooth = trial("two smooth processes", [*smooth_terms(0.2, -0.4), linear], CLEAN)
    trials = [
        rough,
        smooth,
        trial(
            "unwarped processes", [*smooth_terms(fine, 0.0), trend(width, [problem.columns])], CLEAN, False
        ),
    ]
    if data.sites.directions is None:
        trials.append(trial("linear trend", [linear], NOISY))
    else:
        slopes = data.targets[data.rows :].reshape(data.slope_shape)
        subspace = active_subspace(slopes @ data.sites.directions[0])
        turned = rotated("matern", subspace.eigenvalues + 1e-30, subspace.eigenvectors)
        trials.append(
            trial(
                "active subspace process",
                [turned, curved("matern", width, groups, log_variance=-3), linear],
                NOISY,
            )
        )
    count = min(
        _MOST_DIRECTIONS,
        width - 1,
        min(data.sites.size, effort.searched) // (_OBSERVATIONS_PER_COMPONENT * width),
    )
    if count >= 2 or width == 2 == count + 1:
        trials.append(run_trial(_directions_candidate(problem, smooth, count), effort))
    return trials


def own_row_trials(problem: Problem, quick: bool, seed: int) -> list[Trial]:
    data, rows = problem.values_and_slopes() or (problem.values(), np.arange(len(problem.y)))
    return _trials(problem, data, rows, effort_for(data.sites.size, quick), seed)
