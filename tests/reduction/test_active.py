import numpy as np
import pytest

from ridgefuse.errors import RidgefuseError
from ridgefuse.reduction.active import active_subspace


def ridge_gradients(rng, rows, inputs, rank):
    """Gradients of a sum of sines of `rank` orthonormal directions, and those directions."""
    basis = np.linalg.qr(rng.normal(size=(inputs, rank)))[0]
    return np.cos(3 * rng.uniform(-1, 1, (rows, inputs)) @ basis) @ basis.T, basis


@pytest.mark.parametrize(("inputs", "rank"), [(1, 1), (5, 1), (8, 2), (30, 3)])
def test_recovers_a_planted_subspace_and_its_dimension(inputs, rank):
    gradients, basis = ridge_gradients(np.random.default_rng(inputs), 200, inputs, rank)
    subspace = active_subspace(gradients)
    assert subspace.dimension == rank
    found = subspace.transform(np.eye(inputs))
    np.testing.assert_allclose(found @ found.T, basis @ basis.T, atol=1e-12)


def test_full_activity_scores_are_mean_squared_derivatives():
    gradients = np.random.default_rng(0).normal(size=(40, 4)) * [3, 1, 0.1, 2]
    np.testing.assert_allclose(active_subspace(gradients, 4).activity_scores, (gradients**2).mean(axis=0))


def test_bootstrap_ranges_cover_the_true_values_about_as_often_as_stated():
    direction = np.array([0.6, -0.8, 0.0])
    covered = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        gradients = 2 * rng.normal(size=(150, 1)) * direction + 0.5 * rng.normal(size=(150, 3))
        subspace = active_subspace(gradients, bootstrap=100, seed=seed)
        ranges = subspace.eigenvalue_ranges[0], subspace.direction_ranges[0], subspace.activity_ranges[1]
        truths = 4.25, -0.6, 4.25 * 0.64
        covered.append([low <= truth <= high for (low, high), truth in zip(ranges, truths, strict=True)])
    assert np.all(np.mean(covered, axis=0) > 0.8)
    assert np.mean(covered) < 1


def test_rows_with_missing_components_are_left_out():
    gradients, _ = ridge_gradients(np.random.default_rng(0), 20, 4, 2)
    holed = np.vstack([gradients, [np.nan, 9, 9, 9]])
    np.testing.assert_array_equal(active_subspace(holed).eigenvalues, active_subspace(gradients).eigenvalues)


def test_impossible_requests_name_the_remedy():
    with pytest.raises(RidgefuseError, match="from 1 to 3"):
        active_subspace(np.ones((5, 3)), 4)
    with pytest.raises(RidgefuseError, match="complete gradient"):
        active_subspace(np.full((5, 3), np.nan))
