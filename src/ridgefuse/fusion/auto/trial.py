"""A candidate's trial: fit it, cross-validate it, and draw the processes that stand for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ridgefuse.fusion.auto.effort import Effort
from ridgefuse.gp.conditioning import Conditioned, condition
from ridgefuse.gp.observations import Observations
from ridgefuse.gp.posterior import Posterior
from ridgefuse.gp.search import Optimum
from ridgefuse.records import Array

OWN_ROWS, REDUCTION, CHEAP_DATA = "high-fidelity rows", "reduction", "cheap data"
P = dict(leaps=6, bag=1)

_POLISH_STEPS = 40
_FOLD_STEPS = 15
# A descent that gains more nats than this has left the region where its frame was measured.
_FRAME_REACH = 2.0


@dataclass(frozen=True)
class Candidate:
    """Its first observations are the problem's `rows`, and it reads the first `reads` sources.

    A `supple` candidate can fit any rows, so its folds must not start from a fit to all of them.
    If its inputs were derived from the outputs, `fold_data` has them derived without each fold in turn.
    """

    name: str
    posterior: Posterior
    rows: Array
    uses: str = OWN_ROWS
    reads: int = 0
    supple: bool = False
    fold_data: Sequence[Observations] = ()

    def held_out(self, conditioned: Conditioned) -> Array:
        """Leave-one-out means and variances (2, n) in the problem's order and units, NaN where not computed."""
        output, own = conditioned.process.output, conditioned.rows < len(self.rows)
        mean, variance = conditioned.held_out_mean[own], conditioned.held_out_variance[own]
        moments = np.full((2, len(self.rows)), np.nan)
        moments[:, self.rows[conditioned.rows[own]]] = (
            output.value_and_slope(mean)[0],
            output.moments(mean, variance)[1],
        )
        return moments


@dataclass(frozen=True)
class Trial:
    """`predicted` has each row's prediction, from the other rows and hyperparameters learned without its fold."""

    candidate: Candidate
    searched: Posterior
    mode: Conditioned
    frame: Array | None
    fold_fits: list[Conditioned]
    predicted: Array

    def members(self, count: int, generator: np.random.Generator) -> list[Conditioned]:
        if self.frame is None or count < 2:
            return [self.mode]
        thetas = self.searched.draws(self.mode.process.theta, self.frame, count, P["leaps"], generator)
        return [condition(self.candidate.posterior.likelihood, theta) for theta in thetas]


def _mode_and_frame(posterior: Posterior, effort: Effort) -> tuple[Optimum, Array | None]:
    mode = posterior.mode(posterior.prior.start, effort.steps)
    if effort.members == 1:
        return mode, None
    frame = posterior.frame(mode.theta)
    polished = posterior.polish(mode, frame, _POLISH_STEPS)
    return polished, posterior.frame(polished.theta) if polished.value < mode.value - _FRAME_REACH else frame


def run_trial(candidate: Candidate, effort: Effort) -> Trial:
    likelihood = candidate.posterior.likelihood
    searched = candidate.posterior.on(likelihood.data.thinned(effort.searched))
    mode, frame = _mode_and_frame(searched, effort)
    conditioned = condition(likelihood, mode.theta)
    predicted, fold_fits = candidate.held_out(conditioned)[0], []
    fold_data = candidate.fold_data or [likelihood.data] * min(effort.folds, len(candidate.rows))
    for fold, data in enumerate(fold_data):
        folds, theta = len(fold_data), mode.theta
        if frame is not None:
            kept = np.delete(np.arange(data.rows), np.flatnonzero(candidate.rows % folds == fold))
            rest = searched.on(data.subset(kept).thinned(effort.searched))
            start = rest.mode(rest.prior.start, effort.steps // 2) if candidate.supple else mode
            theta = rest.polish(start, frame, _FOLD_STEPS * (1 + candidate.supple)).theta
        fold_fits.append(condition(likelihood.on(data), theta))
        predicted[fold::folds] = candidate.held_out(fold_fits[-1])[0, fold::folds]
    return Trial(candidate, searched, conditioned, frame, fold_fits, predicted)
