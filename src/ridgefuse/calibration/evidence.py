"""The marginal likelihood by bridge sampling (Meng and Wong), with its Monte Carlo error."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ridgefuse.calibration.sampler import Chains, LogDensity, effective_size, log_prior
from ridgefuse.records import Array, record

_PROPOSAL_DRAWS = 3000


@record("estimate")
class Estimate:
    """A Monte Carlo estimate and its standard error."""

    value: float
    error: float

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference of two independent estimates."""
        return Estimate(self.value - other.value, float(np.hypot(self.error, other.error)))


def log_evidence(log_likelihood: LogDensity, chains: Chains, random: np.random.Generator) -> Estimate:
    """The error follows Frühwirth-Schnatter (2004), with the chains' autocorrelation."""
    mixture, (steps, count, width) = chains.mixture, chains.latest.shape
    proposed = mixture.sample(_PROPOSAL_DRAWS, random)
    at_proposed: Array = log_likelihood(proposed) + log_prior(proposed) - mixture.log_density(proposed)
    at_proposed = np.append(at_proposed, np.full(_PROPOSAL_DRAWS - len(proposed), -np.inf))
    at_draws = chains.latest_density - mixture.log_density(chains.latest.reshape(-1, width)).reshape(
        steps, count
    )
    effective = float(effective_size(at_draws))
    log_odds = np.log(effective / _PROPOSAL_DRAWS)

    def imbalance(log_value: float) -> float:
        from_proposal = expit(at_proposed - log_value + log_odds).sum()
        return from_proposal - effective * expit(log_value - at_draws - log_odds).mean()

    value = brentq(imbalance, at_draws.min() - 100, at_draws.max() + 100)
    first, second = expit(at_proposed - value + log_odds), expit(value - at_draws - log_odds)
    variance = first.var() / first.mean() ** 2 / _PROPOSAL_DRAWS
    variance += second.var() / second.mean() ** 2 / float(effective_size(second, "mean"))
    return Estimate(float(value), float(np.sqrt(variance)))
