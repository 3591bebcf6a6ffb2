"""The reversible network of eq. 17. Its formulas serve NumPy for prediction and torch for training.

A layer is two shears. Each adds h·Kᵀ tanh(K v + b) of one half v of the state to the other half, with
alternating sign. For an odd number of coordinates the second half ends in a zero that no shear moves.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ridgefuse.records import Array, record


class ShearOperations(NamedTuple):
    """What differs between NumPy and torch. Both products map (c, a, b) to c + a @ b."""

    tanh: Callable[..., Any] = np.tanh
    add_product: Callable[..., Any] = lambda c, a, b: c + a @ b
    add_batch_product: Callable[..., Any] = add_product
    stack: Callable[..., Any] = np.stack


def shear_steps(shears: int, coordinates: int, step: float) -> Array:
    """The signed step (shears, 1, half) by which each shear moves each coordinate of its half."""
    steps = np.full((shears, 1, (coordinates + 1) // 2), step)
    steps[1::2] *= -1
    steps[1::2, :, coordinates // 2 :] = 0
    return steps


def padded_halves(x: Array) -> list[Array]:
    """The two halves of the last axis of `x`."""
    padding = np.zeros((*x.shape[:-1], x.shape[-1] % 2))
    return np.split(np.concatenate([x, padding], axis=-1), 2, axis=-1)


def apply_shears(u: Any, v: Any, shears: Iterable[Any], ops: ShearOperations) -> tuple[Any, Any, list[Any]]:
    """Both halves after an even number of shears (Kᵀ, b, ±h·K), and each shear's hidden values."""
    hidden = []
    for inward, bias, outward in shears:
        hidden.append(ops.tanh(ops.add_product(bias, v, inward)))
        u, v = v, ops.add_product(u, hidden[-1], outward)
    return u, v, hidden


def carry_covectors(
    u: Any, v: Any, hidden: list[Any], inward: Any, outward: Any, ops: ShearOperations
) -> tuple[Any, Any]:
    """Multiply the columns with halves `u` and `v` (n, half, k) by the inverse map's transposed Jacobian.

    A shear's Jacobian is [[I, H], [0, I]], so its inverse transpose is [[I, 0], [−Hᵀ, I]].
    """
    shears, width, half = outward.shape
    outer_products = (inward[:, :, :, None] * outward[:, :, None, :]).reshape(shears, width, -1)
    negated_blocks = (ops.stack(hidden) ** 2 - 1) @ outer_products
    for block in negated_blocks.reshape(shears, -1, half, half):
        u, v = ops.add_batch_product(v, block, u), u
    return u, v


@record("level-set-map")
class LevelSetMap:
    """A RevNet on x @ frame: a bijection that keeps volumes, whose first coordinate labels level sets.

    `frame` has orthonormal rows. `weights` is (shears, width, half) and `biases` is (shears, width).
    """

    frame: Array
    weights: Array
    biases: Array
    step: float

    def transform(self, x: Array) -> Array:
        return self.forward(x)[:, :1]

    def forward(self, x: Array) -> Array:
        """All the new coordinates of the points `x` (n, d)."""
        u, v, _ = self._run(x)
        return np.hstack([u, v])[:, : self.frame.shape[1]]

    def inverse(self, z: Array) -> Array:
        """The points whose new coordinates are `z`."""
        u, v = padded_halves(z)
        undone = zip(self.weights.swapaxes(1, 2)[::-1], self.biases[::-1], -self._outward[::-1], strict=True)
        v, u, _ = apply_shears(v, u, undone, ShearOperations())
        return np.hstack([u, v])[:, : z.shape[1]] @ self.frame.T

    def inverse_jacobian(self, x: Array) -> Array:
        """The derivatives (n, d, d) of `inverse` at `forward(x)`: entry [i, j, k] is ∂x_j/∂z_k."""
        u, v = (half.T for half in padded_halves(self.frame))
        u, v = carry_covectors(u, v, self._run(x)[2], self.weights, self._outward, ShearOperations())
        return np.concatenate([u, v], axis=1)[:, : self.frame.shape[1]].swapaxes(1, 2)

    @property
    def _outward(self) -> Array:
        return self.weights * shear_steps(len(self.weights), self.frame.shape[1], self.step)

    def _run(self, x: Array) -> tuple[Array, Array, list[Array]]:
        u, v = padded_halves(x @ self.frame)
        shears = zip(self.weights.swapaxes(1, 2), self.biases, self._outward, strict=True)
        return apply_shears(u, v, shears, ShearOperations())
