"""What a calibrated model says at any settings, given the measurements and averaged over posterior draws."""

from dataclasses import replace

import numpy as np

from ridgefuse.calibration.likelihood import Likelihood
from ridgefuse.calibration.priors import parameter_values
from ridgefuse.records import Array, record

_DRAWS = 200


@record("forecast")
class Forecast:
    """Each is a mean and a variance, stacked as (2, k, n).

    `model` is the emulator at the calibrated parameters. `reality` adds what the measurements say about the
    `discrepancy` and about the emulator's error. `noise` (k, n) is the variance of a new measurement's error.
    """

    model: Array
    discrepancy: Array
    reality: Array
    noise: Array


def spread_draws(z: Array, count: int = _DRAWS) -> Array:
    return z[np.linspace(0, len(z) - 1, min(count, len(z))).astype(int)]


def pooled(moments: Array) -> Array:
    """The moments of an equal mixture of draws (b, 2, k, n)."""
    return np.stack([moments[:, 0].mean(axis=0), moments[:, 1].mean(axis=0) + moments[:, 0].var(axis=0)])


def forecast(likelihood: Likelihood, z: Array, settings: Array) -> Forecast:
    """At those of the response's settings which the indices `settings` name."""
    z = spread_draws(z)
    theta = parameter_values(likelihood.priors, z)
    likelihood = replace(likelihood, response=likelihood.response.anchored(theta))
    mean, std = likelihood.response(theta)
    parts = np.array_split(np.arange(len(z)), -(-len(z) // likelihood.draws_at_once))
    moments = [_conditioned(likelihood, z[rows], mean[rows], std[rows], settings) for rows in parts]
    model, discrepancy, reality = map(pooled, np.concatenate(moments, axis=1))
    data = likelihood.data
    typical = np.nanmean(np.where(np.isnan(data.values), np.nan, data.error**2), axis=0)
    absolute = typical * np.mean(likelihood.error_model.unpack(z).noise ** 2, axis=0)
    relative = data.relative[:, None]
    return Forecast(
        model, discrepancy, reality, np.where(relative, (relative * reality[0]) ** 2, absolute[:, None])
    )


def _conditioned(likelihood: Likelihood, z: Array, mean: Array, std: Array, settings: Array) -> Array:
    """The moments (3, b, 2, k, n) of the model, the discrepancy and reality."""
    errors, groups = likelihood.error_model.unpack(z), likelihood.groups
    covariance, residual = likelihood.system(errors, mean, std)
    precision = np.linalg.inv(covariance)
    emulation, discrepancy = likelihood.covariances(errors, std, settings, groups.setting)
    mean, variance = mean[..., settings], std[..., settings] ** 2

    def updated(cross: Array, prior_mean: Array | float, prior_variance: Array) -> Array:
        cross = cross * groups.present.reshape(cross.shape[1], 1, -1)
        gain = cross @ precision
        shift, explained = (
            (gain @ residual[..., None]).reshape(mean.shape),
            (gain * cross).sum(-1).reshape(mean.shape),
        )
        return np.stack([prior_mean + shift, np.maximum(prior_variance - explained, 0)], axis=1)

    size = errors.amplitude[..., None] ** 2
    alone = updated(np.broadcast_to(discrepancy, emulation.shape), 0.0, size)
    return np.stack(
        [np.stack([mean, variance], axis=1), alone, updated(emulation + discrepancy, mean, variance + size)]
    )
