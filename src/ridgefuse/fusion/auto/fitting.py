"""Runs the candidates' trials and joins the good ones into an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ridgefuse.fusion.auto.cheap_data import Level, link, linked_candidates
from ridgefuse.fusion.auto.effort import effort_for
from ridgefuse.fusion.auto.own_rows import own_row_trials
from ridgefuse.fusion.auto.problem import Problem
from ridgefuse.fusion.auto.ridge_level import ridge_candidate
from ridgefuse.fusion.auto.trial import CHEAP_DATA, OWN_ROWS, Candidate, Trial, run_trial
from ridgefuse.fusion.auto.weighing import inflation, stacking_weights
from ridgefuse.fusion.ensemble import Ensemble, Source
from ridgefuse.fusion.summary import CandidateScore, FitSummary
from ridgefuse.gp.observations import rounded
from ridgefuse.gp.output import spanning
from ridgefuse.records import Array

_FEWEST_ROWS_FOR_A_SUBSPACE = 10
# A cheap level whose model leaves more of its variance than this unexplained has nothing to pass on.
_USELESS_ERROR = 0.9
TRACE = []
SRC = []


@dataclass(frozen=True)
class AutoFit:
    """`residual` has each row's cross-validation error, NaN where it was not computed."""

    ensemble: Ensemble
    summary: FitSummary
    residual: Array


def _try(candidate: Candidate, quick: bool) -> Trial:
    return run_trial(candidate, effort_for(candidate.posterior.likelihood.data.sites.size, quick))


def _mixture(trials: Sequence[Trial], weights: Array, quick: bool, seed: int) -> tuple[Ensemble, Array]:
    """The ensemble of the trials that have weight, and its leave-one-out variance at each row."""
    processes, shares, reads, moments = [], [], [], []
    for index in np.flatnonzero(weights):
        trial, candidate = trials[index], trials[index].candidate
        budget = effort_for(candidate.posterior.likelihood.data.sites.size, quick).members
        members = trial.members(max(2, round(budget * weights[index])), np.random.default_rng([seed, index]))
        processes += [member.process for member in members]
        shares += [weights[index] / len(members)] * len(members)
        reads += [candidate.reads] * len(members)
        moments += [candidate.held_out(member) for member in members]
    ensemble = Ensemble((), tuple(processes), np.array(shares), tuple(reads), 1.0)
    means, variances = np.swapaxes(moments, 0, 1)
    return ensemble, ensemble.mixed(means, variances)[1]


def _summary(trials: Sequence[Trial], weights: Array, residuals: Array, unit: float, z: Array) -> FitSummary:
    errors = unit * np.sqrt(np.mean(residuals**2, axis=0))
    scores = [
        CandidateScore(trial.candidate.name, trial.candidate.uses, float(weight), float(error))
        for trial, weight, error in zip(trials, weights, errors, strict=True)
    ]
    alone, gain = residuals[:, [score.uses == OWN_ROWS for score in scores]], None
    if alone.shape != residuals.shape:
        squares = [np.mean((alone @ stacking_weights(alone)) ** 2), np.mean((residuals @ weights) ** 2)]
        gain = float(squares[0] / squares[1]) if squares[1] else 1.0
    scores.sort(key=lambda score: (-score.weight, score.rmse))
    return FitSummary(scores[0].name, tuple(scores), gain, z)


def fit_auto(
    problem: Problem, levels: Sequence[Level], quick: bool, seed: int, reduce: bool = True
) -> AutoFit:
    """The automatic model of `problem`, given the cheap `levels` from `fit_levels`."""
    trials, links = own_row_trials(problem, quick, seed), link(problem, levels)
    ridge_sources: list[Source] = []
    if links.usable:
        trials += [_try(candidate, quick) for candidate in linked_candidates(links, quick)]
    if reduce and not quick and len(problem.y) >= _FEWEST_ROWS_FOR_A_SUBSPACE and len(problem.groups) > 1:
        candidate, *ridge_sources = ridge_candidate(problem, trials[0], len(levels))
        trials.append(_try(candidate, quick))

    unit, cheap = (
        spanning(problem.y).scale,
        np.array([trial.candidate.uses == CHEAP_DATA for trial in trials]),
    )
    residuals = problem.y[:, None] - np.column_stack([trial.predicted for trial in trials])
    scored = np.isfinite(residuals).all(axis=1)
    hidden = np.outer(links.twin_error() if links.usable else np.zeros(len(problem.y)), cheap)
    honest = rounded((residuals + hidden)[scored] / unit)
    weights = stacking_weights(honest)
    ensemble, variance = _mixture(trials, weights, quick, seed)
    TRACE[:] = [trials, weights, honest, variance]

    z = residuals @ weights / np.sqrt(variance)
    linked = weights[[bool(trial.candidate.reads) for trial in trials] & cheap].sum()
    sources = [
        *(links.sources(linked) if links.usable else [level.source for level in levels]),
        *ridge_sources,
    ]
    SRC[:] = sources
    factor = inflation(z[np.isfinite(z)])
    ensemble = replace(ensemble, sources=tuple(sources[: max(ensemble.reads)]), inflation=factor)
    return AutoFit(
        ensemble, _summary(trials, weights, honest, unit, z / factor**0.5), (residuals + hidden) @ weights
    )


def fit_levels(
    tables: Sequence[tuple[Array, Array]], groups: list[list[int]], quick: bool, seed: int
) -> list[Level]:
    """A model of each useful cheap level, on scaled inputs that are NaN where the level lacks them.

    Larger tables come first, whatever order they were given in, and each may build on those before.
    """
    levels: list[Level] = []
    for x, y in sorted(tables, key=lambda table: -len(table[1])):
        present = [group for group in groups if np.ptp(x[:, group], axis=0).max() > 0]
        if not present:
            continue
        problem = Problem(np.nan_to_num(x), y, present)
        fit = fit_auto(problem, levels, quick, seed, reduce=False)
        if np.nanmean(fit.residual**2) < _USELESS_ERROR * y.var():
            # Its inputs include the earlier levels' columns, so that each level is evaluated only once.
            model = replace(fit.ensemble, sources=(), given=len(levels))
            levels.append(
                Level(problem, Source(model, spanning(y), problem.width + len(levels)), fit.residual)
            )
    return levels
