import numpy as np
import pytest

pytest.importorskip("emukit")
from emukit.bayesian_optimization.loops import BayesianOptimizationLoop
from emukit.core import ContinuousParameter, ParameterSpace
from emukit.experimental_design import ExperimentalDesignLoop
from emukit.experimental_design.acquisitions import IntegratedVarianceReduction

import ridgefuse
from ridgefuse.interop.emukit import EmukitModel
from ridgefuse.space.sampling import sample_cube

SPACE = ParameterSpace([ContinuousParameter(name, -1, 1) for name in "ab"])
X = sample_cube("lhs", 10, 2, 0)


def bowl(x):
    return np.sum((x - 0.3) ** 2, axis=1, keepdims=True)


@pytest.fixture
def model():
    np.random.seed(0)  # noqa: NPY002  Emukit draws from the global state.
    return EmukitModel(ridgefuse.fit(X, bowl(X), effort="quick"))


@pytest.mark.parametrize("batch_size", [1, 2])
def test_bayesian_optimisation_finds_the_minimum(model, batch_size):
    loop = BayesianOptimizationLoop(SPACE, model, batch_size=batch_size)
    loop.run_loop(bowl, 3)
    assert len(model.surrogate.training.y) == 10 + 3 * batch_size
    assert loop.get_results().minimum_value < 0.2 * bowl(X).min()


def test_experimental_design_runs_where_the_model_is_unsure(model):
    grid = sample_cube("sobol", 64, 2, 0)
    before = model.surrogate
    ExperimentalDesignLoop(SPACE, model).run_loop(bowl, 2)
    assert len(model.X) == 12
    assert before.predict(model.X[[10]]).std[0] > np.quantile(before.predict(grid).std, 0.9)


def test_integrated_variance_reduction_is_that_of_conditioning(model):
    grid, point = sample_cube("sobol", 16, 2, 0), np.array([[0.9, -0.9]])
    joint = model.predict_covariance(np.vstack([point, grid]))
    found = IntegratedVarianceReduction(model, SPACE, x_monte_carlo=grid).evaluate(point)
    assert found[0, 0] == pytest.approx(np.mean(joint[0, 1:] ** 2) / joint[0, 0], rel=0.1)


def test_gradients_match_differences_of_the_prediction():
    model = EmukitModel(ridgefuse.fit(X, np.sin(3 * X).sum(axis=1), method="gp", restarts=2))
    x, step = sample_cube("random", 4, 2, 1), np.array([1e-3, 0])
    by_mean, by_variance = model.get_prediction_gradients(x)
    np.testing.assert_allclose(by_mean, model.surrogate.gradient(x), rtol=1e-4)
    differences = (model.predict(x + step)[1] - model.predict(x - step)[1]) / 2e-3
    np.testing.assert_allclose(by_variance[:, :1], differences, rtol=1e-2)
    np.testing.assert_allclose(np.diag(model.predict_covariance(x)), model.predict(x)[1][:, 0], rtol=1e-6)


def test_new_data_keeps_the_gradients_of_unchanged_rows():
    model = EmukitModel(ridgefuse.fit(X, bowl(X), 2 * (X - 0.3), method="linear"))
    x = np.vstack([X[:6], -X[:2]])
    model.set_data(x, bowl(x))
    np.testing.assert_array_equal(model.X, x)
    assert np.isfinite(model.surrogate.training.gradients[:, 0]).tolist() == [True] * 6 + [False] * 2
