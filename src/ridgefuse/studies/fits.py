"""The stages that fit the paper's models. `method` is the engine's function for the stage."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ridgefuse.fusion.low_level import ResponseSurface, generate_level
from ridgefuse.gp.settings import GpSettings
from ridgefuse.studies.rows import Fitted, Level, Rows, timed_fit

Method = Callable[..., Any]


def fit_baseline(method: Method, train: Rows) -> Fitted:
    return timed_fit(len(train.y), method, train.x, train.y)


def fit_process(method: Method, train: Rows, restarts: int, ard: bool, seed: int) -> Fitted:
    """A Gaussian process, with the gradients of its mean at the training rows."""
    fit = timed_fit(len(train.y), method, train.x, train.y, GpSettings(restarts, ard), seed)
    return replace(fit, gradients=fit.model.mean_gradient(train.x))


def fit_surface(method: Method, train: Rows, reduction: Any, restarts: int, seed: int) -> Fitted:
    fit = timed_fit(len(train.y), method, reduction.transform(train.x), train.y, GpSettings(restarts), seed)
    return replace(fit, model=ResponseSurface(reduction, fit.model))


def generate(fit: Fitted, train: Rows, extra: int, seed: int) -> Level:
    """A level of rows from the model. With one seed, more `extra` points start with the fewer."""
    return Level(*generate_level(fit.model, train.x, extra, seed))


def fuse(
    method: Method,
    levels: Sequence[Rows | Level],
    rows: int,
    restarts: int,
    seed: int,
    noise_bounds: Sequence[float] | None = None,
) -> Fitted:
    """One model of all `levels`, cheapest first. `rows` counts the simulated high-fidelity rows."""
    settings = GpSettings(restarts, noise_bounds=(noise_bounds[0], noise_bounds[1]) if noise_bounds else None)
    return timed_fit(rows, method, [(level.x, level.y) for level in levels], settings, seed)
