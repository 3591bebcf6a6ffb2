"""The subspace stage: each reduction learned from the training rows' gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ridgefuse.errors import RidgefuseError
from ridgefuse.records import Array
from ridgefuse.reduction.settings import NllSettings
from ridgefuse.studies.rows import Fitted, Rows

Method = Callable[..., Any]
_BOOTSTRAP_DRAWS = 100


def _with_gradients(train: Rows, process: Fitted | None) -> tuple[Array, Array, Array]:
    """x, y and gradients: those of `process` if there is one, else the rows that have their own."""
    gradients = process.gradients if process else train.gradients
    assert gradients is not None
    complete = np.isfinite(gradients).all(axis=1)
    if complete.sum() < 2:
        raise RidgefuseError(
            "Fewer than two training rows have all their gradients. Set 'gradients: estimated'."
        )
    return train.x[complete], train.y[complete], gradients[complete]


def active(
    method: Method, train: Rows, seed: int, process: Fitted | None = None, dimension: int | None = None
) -> Any:
    return method(_with_gradients(train, process)[2], dimension, bootstrap=_BOOTSTRAP_DRAWS, seed=seed)


def level_sets(method: Method, train: Rows, seed: int, process: Fitted | None = None, **settings: Any) -> Any:
    x, _, gradients = _with_gradients(train, process)
    return method(x, gradients, NllSettings(**settings), seed)


def extension(method: Method, train: Rows, seed: int, process: Fitted | None = None) -> Any:
    """A kernel-based or a local active subspace."""
    return method(*_with_gradients(train, process), seed)
