"""Prediction with the automatic model: a weighted mixture of processes that may read cheaper models."""

from typing import TYPE_CHECKING

import numpy as np

from ridgefuse.gp.output import OutputMap
from ridgefuse.gp.process import GaussianProcess
from ridgefuse.records import Array, record

if TYPE_CHECKING:
    from ridgefuse.fusion.protocol import Model


@record("source")
class Source:
    """A cheaper model whose mean, scaled by `span`, is an extra input column.

    Where its variance exceeds `seen_variance`, its mean at the training rows, the members have not
    met its error. That excess reaches the output multiplied by `gain`.
    """

    model: "Model"
    span: OutputMap
    gain: float = 0.0
    seen_variance: float = 0.0

    def column(self, mean: Array) -> Array:
        return (mean - self.span.offset) / self.span.scale


@record("ensemble")
class Ensemble:
    """Members read the inputs, then a column for each source, then zeros up to their own width."""

    sources: tuple[Source, ...]
    members: tuple[GaussianProcess, ...]
    weights: Array
    inflation: float

    def _member_inputs(self, x: Array, source_means: list[Array] | None = None) -> list[Array]:
        means = source_means or [source.model.mean(x) for source in self.sources]
        columns = [source.column(mean) for source, mean in zip(self.sources, means, strict=True)]
        widths = [member.sites.points.shape[1] for member in self.members]
        padding = np.zeros((len(x), max(0, max(widths) - x.shape[1] - len(columns))))
        extended = np.column_stack([x, *columns, padding])
        return [extended[:, :width] for width in widths]

    def mean(self, x: Array) -> Array:
        means = [member.mean(own) for member, own in zip(self.members, self._member_inputs(x), strict=True)]
        return means[0] + self.weights @ (np.array(means) - means[0])

    def predict(self, x: Array, noise: bool = True) -> tuple[Array, Array]:
        source_means, passed_on = [], np.zeros(len(x))
        for source in self.sources:
            mean, variance = source.model.predict(x, False) if source.gain else (source.model.mean(x), 0.0)
            source_means.append(mean)
            passed_on += source.gain * np.maximum(variance - source.seen_variance, 0.0)
        pairs = zip(self.members, self._member_inputs(x, source_means), strict=True)
        means, variances = np.array([member.predict(own, noise) for member, own in pairs]).swapaxes(0, 1)
        mean = means[0] + self.weights @ (means - means[0])
        return mean, self.inflation * (self.weights @ (variances + (means - mean) ** 2)) + passed_on

    def covariance(self, left: Array, right: Array) -> Array:
        """The members' mean covariance plus the covariance of their means. Sources count as known."""
        total, means = np.zeros((len(left), len(right))), []
        sides = zip(
            self.members, self.weights, self._member_inputs(left), self._member_inputs(right), strict=True
        )
        for member, weight, own_left, own_right in sides:
            total += weight * member.covariance(own_left, own_right)
            means.append(np.concatenate([member.mean(own_left), member.mean(own_right)]))
        deviations = np.array(means) - self.weights @ np.array(means)
        total += (deviations[:, : len(left)].T * self.weights) @ deviations[:, len(left) :]
        return self.inflation * total
