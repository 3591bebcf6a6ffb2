"""RBF and Matérn 5/2 covariances between values and slopes, and their pullback.

Both are a profile p(q) of the closeness q = -|z - z'|² / 2 in scaled coordinates z. With
A = u · (z' - z) for a slope along u at z, a slope and a value have covariance p' A, and two slopes
have p'' A A' + p' u · u'.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ridgefuse.gp.sites import Sites
from ridgefuse.records import Array

# Given symmetric weights M, the gradient of sum(M * K) / 2 by the stacked sites.
SitePullback: TypeAlias = Callable[[Array], Array]

# Covariances below exp(-80) are clipped: denormal numbers slow LAPACK down many times over.
LOWEST_EXPONENT = -80.0


def _with_norm(points: Array) -> Array:
    """The points, then -|z|² / 2, then a column to fill."""
    extended = np.empty((*points.shape[:-1], points.shape[-1] + 2))
    extended[..., :-2] = points
    extended[..., -2] = -0.5 * np.einsum("...j,...j->...", points, points)
    return extended


def _closeness(left: Array, right: Array, offset: float) -> Array:
    """q + offset for every pair of rows, as one matrix product. Leading axes are a batch."""
    first = _with_norm(left)
    second = first.copy() if right is left else _with_norm(right)
    first[..., -1] = first[..., -2] + offset
    first[..., -2] = second[..., -1] = 1.0
    return first @ second.swapaxes(-1, -2)


def _rbf_profile(left: Array, right: Array, log_variance: float, order: int) -> list[Array]:
    exponent = _closeness(left, right, log_variance)
    if exponent.min(initial=0.0) < LOWEST_EXPONENT:
        np.maximum(exponent, LOWEST_EXPONENT, out=exponent)
    return [np.exp(exponent, out=exponent)] * (order + 1)


def _matern_profile(left: Array, right: Array, log_variance: float, order: int) -> list[Array]:
    radius = _closeness(left, right, 0.0)
    radius *= 10
    np.sqrt(np.abs(radius, out=radius), out=radius)
    np.minimum(radius, -LOWEST_EXPONENT, out=radius)
    decay = np.exp(log_variance - radius)
    scaled = radius * decay
    first = scaled + decay
    scaled *= radius
    scaled /= 3
    scaled += first
    profile = [scaled]
    if order >= 1:
        profile.append(first * (5 / 3))
    if order >= 2:
        profile += [decay * (25 / 3), decay * (125 / 3) / np.maximum(radius, 1e-6)]
    return profile


# Each returns the profile and at least `order` of its derivatives by q.
PROFILES = {"rbf": _rbf_profile, "matern": _matern_profile}
CURVATURE_AT_ZERO = {"rbf": 1.0, "matern": 5 / 3}


def _alignment(directions: Array, origins: Array, targets: Array) -> Array:
    """A (m, k, n): each direction's product with the step from its own point to each target."""
    own = np.einsum("ikd,id->ik", directions, origins[: len(directions)])
    return directions @ targets.T - own[:, :, None]


def _assemble(profile: list[Array], left: Sites, right: Sites) -> Array:
    if left.directions is None and right.directions is None:
        return profile[0]
    rows, columns = profile[0].shape
    matrix = np.empty((left.size, right.size))
    matrix[:rows, :columns] = profile[0]
    if left.directions is not None:
        forward = _alignment(left.directions, left.points, right.points)
        matrix[rows:, :columns] = (forward * profile[1][: len(forward), None]).reshape(-1, columns)
    if right.directions is not None:
        backward = _alignment(right.directions, right.points, left.points).transpose(2, 0, 1)
        matrix[:rows, columns:] = (backward * profile[1][:, : backward.shape[1], None]).reshape(rows, -1)
    if left.directions is not None and right.directions is not None:
        m, k = len(left.directions), len(right.directions)
        block = matrix[rows:, columns:]
        np.matmul(left.stacked()[rows:], right.stacked()[columns:].T, out=block)
        by_point = block.reshape(m, -1, block.shape[1])
        per_point = right.directions.shape[1]
        by_point *= np.repeat(profile[1][:m, :k], per_point, axis=1)[:, None]
        cross = np.repeat(forward[:, :, :k] * profile[2][:m, None, :k], per_point, axis=2)
        cross *= backward[:m].reshape(m, 1, -1)
        by_point += cross
    return matrix


def stationary_cross(shape: str, log_variance: float, left: Sites, right: Sites) -> Array:
    order = (left.directions is not None) + (right.directions is not None)
    return _assemble(PROFILES[shape](left.points, right.points, log_variance, order), left, right)


def stationary_gram(shape: str, log_variance: float, sites: Sites) -> tuple[Array, SitePullback]:
    points, directions = sites.points, sites.directions
    profile = PROFILES[shape](points, points, log_variance, 1 if directions is None else 3)

    def pullback(weights: Array) -> Array:
        n = len(points)
        by_closeness = weights[:n, :n] * profile[1]
        if directions is None:
            return _closeness_pullback(by_closeness, points)
        return _slope_pullback(weights, by_closeness, profile, points, directions)

    return _assemble(profile, sites, sites), pullback


def _closeness_pullback(symmetric: Array, points: Array) -> Array:
    extended = np.empty((len(points), points.shape[1] + 1))
    extended[:, :-1], extended[:, -1] = points, 1.0
    product = symmetric @ extended
    return product[:, :-1] - product[:, -1:] * points


def _slope_pullback(
    weights: Array, by_closeness: Array, profile: list[Array], points: Array, directions: Array
) -> Array:
    (n, width), (m, k, _) = points.shape, directions.shape
    flat = directions.reshape(-1, width)
    alignment = _alignment(directions, points, points)
    mixed = weights[n:, :n].reshape(m, k, n)
    # Indexed (j, (i, p), q): one matrix product for each point j then sums over its directions q.
    paired = weights[n:, n:].reshape(m * k, m, k).transpose(1, 0, 2)
    turned = (paired @ directions).reshape(m, m, k, width)
    steps = points[None, :m] - points[:m, None]
    aligned = (turned @ steps[..., None])[..., 0].transpose(1, 2, 0)

    one_sided = profile[2][:m] * np.einsum("ipj,ipj->ij", mixed, alignment)
    by_closeness[:m] += one_sided
    by_closeness[:, :m] += one_sided.T
    by_closeness[:m, :m] += profile[3][:m, :m] * np.einsum("ipj,ipj->ij", aligned, alignment[:, :, :m])
    by_closeness[:m, :m] += profile[2][:m, :m] * np.einsum("jipd,ipd->ij", turned, directions)

    by_alignment = mixed * profile[1][:m, None]
    by_alignment[:, :, :m] += aligned * profile[2][:m, None, :m]
    totals = by_alignment.sum(axis=2, keepdims=True)
    by_points = _closeness_pullback(by_closeness, points) + by_alignment.reshape(-1, n).T @ flat
    by_points[:m] -= (totals * directions).sum(axis=1)
    by_directions = by_alignment @ points - totals * points[:m, None]
    by_directions += np.einsum("ij,jipd->ipd", profile[1][:m, :m], turned)
    return np.concatenate([by_points, by_directions.reshape(-1, width)])
