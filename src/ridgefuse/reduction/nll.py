"""Nonlinear level-set learning (Zhang, Zhang and Hinkle 2019): training the RevNet with torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ridgefuse.errors import RidgefuseError
from ridgefuse.records import Array
from ridgefuse.reduction.active import complete_gradient_rows
from ridgefuse.reduction.revnet import (
    LevelSetMap,
    ShearOperations,
    apply_shears,
    carry_covectors,
    padded_halves,
    shear_steps,
)
from ridgefuse.reduction.settings import NllSettings

_STEP = 0.25
_DETERMINANT_WEIGHT = 0.01


def learn_level_sets(x: Array, gradients: Array, settings: NllSettings, seed: int) -> LevelSetMap:
    """A map whose first coordinate alone changes the output, from `gradients` (n, d) at `x` (n, d)."""
    x, gradients = level_set_samples(x, gradients)
    inputs = x.shape[1]
    half = (inputs + 1) // 2
    # Each shear's K, with its b as a last column, drawn as torch draws a linear layer.
    start = np.random.default_rng(seed).uniform(-1, 1, (2 * settings.layers, 2 * half, half + 1)) / half**0.5
    with _single_threaded_torch() as torch:
        trained = _descend(torch, _loss_function(torch, x, gradients, len(start)), start, settings)
    return LevelSetMap(trained[:, :, :-1].copy(), trained[:, :, -1].copy(), inputs, _STEP)


def level_set_samples(x: Array, gradients: Array) -> tuple[Array, Array]:
    """The rows that have a gradient, with gradients scaled so that the output's units do not matter."""
    rows = complete_gradient_rows(gradients)
    return x[rows], gradients[rows] / (np.sqrt(np.sum(gradients[rows] ** 2) / rows.sum()) or 1)


@contextmanager
def _single_threaded_torch() -> Iterator[Any]:
    """torch on one thread, which is fastest for tensors this small and does not vary with the cores."""
    try:
        import torch
    except ImportError as error:
        raise RidgefuseError(
            "Nonlinear level-set learning needs torch. Run `pip install 'ridgefuse[nll]'`."
        ) from error
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield torch
    finally:
        torch.set_num_threads(threads)


def _loss_function(torch: Any, x: Array, gradients: Array, shears: int) -> Callable[[Any], Any]:
    """The gradients' size along the inverse Jacobian's unit inactive columns, and a determinant term."""

    def tensor(array: Array) -> Any:
        return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32)

    rows, inputs = x.shape
    ops = ShearOperations(torch.tanh, torch.addmm, torch.baddbmm, torch.stack)
    steps, slopes = tensor(shear_steps(shears, inputs, _STEP)), tensor(gradients[:, None, :])
    u, v = map(tensor, padded_halves(x))
    upper, lower = (tensor(half.T).expand(rows, -1, -1) for half in padded_halves(np.eye(inputs)))

    def loss(parameters: Any) -> Any:
        weights, biases = parameters[:, :, :-1], parameters[:, :, -1]
        outward = weights * steps
        hidden = apply_shears(u, v, zip(weights.mT, biases, outward, strict=True), ops)[2]
        columns = torch.cat(carry_covectors(upper, lower, hidden, weights, outward, ops), 1)[:, :inputs]
        lengths = columns.norm(dim=2)
        leak = ((columns * slopes).sum(2) / lengths)[:, 1:].norm() / rows**0.5
        # Shears keep volumes, so the normalised determinant is 1 over the product of the lengths.
        # Without this term the columns collapse onto each other and the first coordinate means nothing.
        return leak + _DETERMINANT_WEIGHT * lengths.log().sum() / rows

    return loss


def _descend(torch: Any, loss: Callable[[Any], Any], start: Array, settings: NllSettings) -> Array:
    """The best parameters that Adam meets while its rate falls linearly to zero."""
    parameters = torch.tensor(start, dtype=torch.float32, requires_grad=True)
    optimiser = torch.optim.Adam([parameters], settings.learning_rate, fused=True)
    best, lowest = start, np.inf
    for epoch in range(settings.epochs):
        value = loss(parameters)
        if value.item() < lowest:
            best, lowest = parameters.detach().numpy().astype(float), value.item()
        (parameters.grad,) = torch.autograd.grad(value, parameters)
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - epoch / settings.epochs)
        optimiser.step()
    return best
