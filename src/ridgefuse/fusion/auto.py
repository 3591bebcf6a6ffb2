"""The automatic model."""

from collections.abc import Sequence

import numpy as np

from ridgefuse.fusion.candidates import curved, posterior_of, trend
from ridgefuse.fusion.ensemble import Ensemble, Source
from ridgefuse.fusion.problem import Problem
from ridgefuse.fusion.summary import CandidateScore, FitSummary
from ridgefuse.gp.conditioning import condition
from ridgefuse.gp.observations import rounded
from ridgefuse.gp.output import spanning
from ridgefuse.gp.posterior import Posterior
from ridgefuse.records import Array


def fit_auto(
    problem: Problem, levels: Sequence[tuple[Array, Array]], quick: bool, seed: int
) -> tuple[Ensemble, FitSummary]:
    sources = []
    for x, y in levels:
        groups = [group for group in problem.groups if np.isfinite(x[0, group]).all()]
        sources.append(Source(fit_auto(Problem(np.nan_to_num(x), y, groups), (), True, seed)[0], spanning(y)))
    if sources:
        x = np.column_stack(
            [problem.x, *(rounded(each.column(each.model.mean(problem.x))) for each in sources)]
        )
        problem = Problem(
            x, problem.y, problem.groups + [[column] for column in range(problem.x.shape[1], x.shape[1])]
        )
    data, order = problem.observations()
    width, groups = problem.x.shape[1], problem.groups
    bent = [
        group[0]
        for group in groups
        if len(np.unique(problem.x[:, group[0]])) > 2 and abs(problem.x[:, group[0]]).max() <= 1
    ]
    full = posterior_of([curved("rbf", width, groups), trend(width, groups)], data, bent)
    posterior = Posterior(full.likelihood.on(data.thinned(300)), full.prior)
    thetas = [posterior.mode(posterior.prior.start, 100).theta]
    if len(problem.y) <= 150 and data.sites.size <= 150:
        thetas = posterior.draws(
            thetas[0], posterior.frame(thetas[0]), 4 if quick else 16, 5, np.random.default_rng(seed)
        )
    fitted = [condition(full.likelihood, theta) for theta in thetas]
    held_out = np.mean(
        [each.process.output.value_and_slope(each.held_out_mean)[0] for each in fitted], axis=0
    )
    rmse = float(np.sqrt(np.mean((held_out - problem.y[order][fitted[0].rows]) ** 2)))
    ensemble = Ensemble(
        tuple(sources), tuple(each.process for each in fitted), np.full(len(fitted), 1 / len(fitted)), 1.0
    )
    z = np.full(len(problem.y), np.nan)
    spread = np.mean([each.process.output.moments(each.held_out_mean, each.held_out_variance)[1] for each in fitted], axis=0)
    z[order[fitted[0].rows]] = (problem.y[order][fitted[0].rows] - held_out) / np.sqrt(spread)
    uses = "cheap data" if sources else "high-fidelity rows"
    return ensemble, FitSummary("smooth process", (CandidateScore("smooth process", uses, 1.0, rmse),), None, z)
