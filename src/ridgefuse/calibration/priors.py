"""Priors on parameters. Each is a transform of a standard normal, which is what the sampler explores."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy.special import ndtr

from ridgefuse.errors import RidgefuseError
from ridgefuse.records import Array, record
from ridgefuse.space.distributions import split_distribution


def _require(holds: bool, prior: "Prior", remedy: str) -> None:
    if not (holds and all(math.isfinite(value) for value in vars(prior).values())):
        raise RidgefuseError(f"The prior {prior} is impossible. Give finite numbers, with {remedy}.")


@record("uniform-prior")
class Uniform:
    low: float
    high: float

    def __post_init__(self) -> None:
        _require(self.low < self.high, self, "the lower bound first")

    def __str__(self) -> str:
        return f"uniform({self.low:g}, {self.high:g})"

    def from_standard(self, z: Array) -> Array:
        return self.low + (self.high - self.low) * ndtr(z)


@record("normal-prior")
class Normal:
    mean: float
    std: float

    def __post_init__(self) -> None:
        _require(self.std > 0, self, "a positive standard deviation")

    def __str__(self) -> str:
        return f"normal({self.mean:g}, {self.std:g})"

    def from_standard(self, z: Array) -> Array:
        return self.mean + self.std * z


@record("log-normal-prior")
class LogNormal:
    """`median` is in the parameter's units; `log_std` is the standard deviation of its natural logarithm."""

    median: float
    log_std: float

    def __post_init__(self) -> None:
        _require(self.median > 0 and self.log_std > 0, self, "a positive median and spread of the logarithm")

    def __str__(self) -> str:
        return f"lognormal({self.median:g}, {self.log_std:g})"

    def from_standard(self, z: Array) -> Array:
        return self.median * np.exp(self.log_std * z)


Prior: TypeAlias = Uniform | Normal | LogNormal
_FAMILIES: dict[str, type[Prior]] = {"uniform": Uniform, "normal": Normal, "lognormal": LogNormal}


def parse_prior(text: str) -> Prior:
    """The prior that `text` spells, such as "normal(0.02, 0.005)"."""
    try:
        family, (first, second) = split_distribution(text)
        build = _FAMILIES[family]
    except (KeyError, ValueError):
        raise RidgefuseError(
            f"'{text}' is no prior. Write uniform(LOW, HIGH), normal(MEAN, STD) "
            "or lognormal(MEDIAN, LOG_STD)."
        ) from None
    return build(first, second)


def parameter_values(priors: Sequence[Prior], z: Array) -> Array:
    """The parameters (n, p), in the user's units, that the leading columns of `z` stand for."""
    values = np.empty((len(z), len(priors)))
    for column, prior in enumerate(priors):
        values[:, column] = prior.from_standard(z[:, column])
    return values
