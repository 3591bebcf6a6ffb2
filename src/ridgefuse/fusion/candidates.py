"""The kernels that the automatic model tries, and what it believes about their hyperparameters."""

from collections.abc import Sequence

import numpy as np

from ridgefuse.gp.kernel import Kernel
from ridgefuse.gp.likelihood import Likelihood
from ridgefuse.gp.observations import Observations
from ridgefuse.gp.posterior import Posterior
from ridgefuse.gp.prior import Prior, exchangeable, independent, joined
from ridgefuse.gp.standard import axis_term
from ridgefuse.gp.terms import Term

Part = tuple[Term, Prior]
P = dict(
    var=-1.5,
    varw=2.0,
    sc=0.8,
    scw=1.0,
    spread=0.6,
    nu=3.0,
    lin=0.4,
    linw=1.5,
    lspread=0.6,
    bend=0.35,
    bendnu=3.0,
    obend=0.4,
    noise=-7.0,
    noisew=4.0,
)


def curved(shape: str, width: int, groups: Sequence[Sequence[int]]) -> Part:
    scales = exchangeable(
        len(groups), np.log(P["sc"] / len(groups) ** 0.5), P["scw"], P["spread"], (-9, 3), P["nu"]
    )
    return axis_term(shape, width, groups), joined(independent(1, P["var"], P["varw"], (-16, 9)), scales)


def trend(width: int, groups: Sequence[Sequence[int]]) -> Part:
    scales = exchangeable(
        len(groups), np.log(P["lin"] / len(groups) ** 0.5), P["linw"], P["lspread"], (-9, 2), P["nu"]
    )
    return axis_term("linear", width, groups), joined(independent(1, -1.5, 1.0, (-6, 3)), scales)


def posterior_of(parts: Sequence[Part], data: Observations, bent: Sequence[int]) -> Posterior:
    terms, priors = zip(*parts, strict=True)
    kernel = Kernel(terms, np.eye(data.sites.points.shape[1])[:, list(bent)] if bent else None)
    prior = joined(
        *priors,
        independent(len(bent), 0.0, P["bend"], (-4, 4), P["bendnu"]),
        independent(data.noise_pattern.shape[1], P["noise"], P["noisew"], (-26, 1), 4.0),
        independent(1, 0.0, P["obend"], (-3, 3), 3.0),
    )
    return Posterior(Likelihood(kernel, data, warps_output=True), prior)
