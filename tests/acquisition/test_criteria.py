"""The acquisition's formulas, against quadrature and against conditioning by hand."""

import numpy as np
import pytest
from scipy import integrate, stats

import ridgefuse
from ridgefuse.acquisition.belief import Belief, Limit
from ridgefuse.acquisition.expected_gain import log_expected_gain, log_expected_improvement
from ridgefuse.space.sampling import sample_cube


@pytest.fixture(scope="module")
def model():
    x = sample_cube("lhs", 8, 2, 0)
    return ridgefuse.fit(x, np.sin(3 * x[:, 0]) + x[:, 1] ** 2, method="gp", restarts=2)


@pytest.mark.parametrize("gain", [-20, -6, -2.0001, -1.9999, 0, 3])
def test_log_expected_improvement_matches_quadrature(gain):
    exact = integrate.quad(lambda g: g * stats.norm.pdf(g, gain, 2), 0, 40, epsabs=0)[0]
    assert log_expected_improvement(np.array([gain]), np.array([2.0]))[0] == pytest.approx(np.log(exact))


def test_log_expected_improvement_stays_ordered_far_into_the_tail():
    values = log_expected_improvement(-np.logspace(12, -3, 200), np.ones(200))
    assert np.isfinite(values).all() and (np.diff(values) > 0).all()


def test_belief_is_the_conditional_normal(model):
    expected, x = np.split(sample_cube("random", 9, 2, 1), [3])
    cross = model.covariance(expected, x)
    left = model.covariance(x, x) - cross.T @ np.linalg.solve(model.covariance(expected, expected), cross)
    share = Belief(model, np.vstack([expected, expected])).unexplained(x)
    np.testing.assert_allclose(share, np.diag(left) / np.diag(model.covariance(x, x)), rtol=1e-4)


def test_a_skewed_prediction_promises_less_than_a_normal_of_its_variance():
    x = sample_cube("lhs", 14, 2, 0)
    y = np.exp(2 * x[:, 0] + np.sin(3 * x[:, 1]))
    model, corner = ridgefuse.fit(x, y, effort="quick"), np.array([[1.5, 1.0]])
    prediction = model.predict(corner, noise=False)
    normal = log_expected_improvement(y.min() - prediction.mean, prediction.std)
    assert log_expected_gain(Belief(model, x[:0]), corner, -1, -y.min()) < normal - 1


@pytest.mark.parametrize(("lower", "upper"), [(-np.inf, 0.3), (0.3, np.inf), (0.1, 0.6)])
def test_limit_probability_is_the_normal_mass(model, lower, upper):
    x = sample_cube("random", 20, 2, 2)
    prediction = model.predict(x, noise=False)
    normal = stats.norm(prediction.mean, prediction.std)
    found = np.exp(Limit(model, lower, upper).log_probability(x))
    np.testing.assert_allclose(found, normal.cdf(upper) - normal.cdf(lower), atol=1e-7)
