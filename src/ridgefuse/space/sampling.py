"""Sampling designs on the cube [-1, 1]^d."""

from typing import Literal, TypeAlias

import numpy as np

from ridgefuse.records import Array

Design: TypeAlias = Literal["lhs", "sobol", "random"]


def sample_cube(design: Design, count: int, dimension: int, seed: int) -> Array:
    """Points (count, dimension). A larger `sobol` or `random` design starts with the smaller one."""
    if design == "random" or count == 0:
        return np.random.default_rng(seed).uniform(-1, 1, (count, dimension))
    from scipy.stats import qmc  # Slow to import, and most jobs sample at random.

    if design == "lhs":
        return 2 * qmc.LatinHypercube(dimension, seed=seed).random(count) - 1
    return 2 * qmc.Sobol(dimension, seed=seed).random_base2((count - 1).bit_length())[:count] - 1
