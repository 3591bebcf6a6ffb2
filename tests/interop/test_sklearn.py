import numpy as np
import pandas as pd
import pytest

pytest.importorskip("sklearn", minversion="1.6")
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import ridgefuse
from ridgefuse.interop.sklearn import RidgefuseRegressor
from ridgefuse.space.sampling import sample_cube


def test_check_estimator():
    results = check_estimator(RidgefuseRegressor(effort="quick"), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_predicts_as_ridgefuse_fit_does_with_names_and_categories():
    x = pd.DataFrame(sample_cube("lhs", 16, 2, 0), columns=["a", "b"]).assign(alloy=["tin", "zinc"] * 8)
    y = (x.a * x.b + (x.alloy == "tin")).rename("cd")
    regressor = RidgefuseRegressor(effort="quick").fit(x, y)
    expected = ridgefuse.fit(x, y, effort="quick").predict(x)
    np.testing.assert_array_equal(regressor.predict(x, return_std=True), [expected.mean, expected.std])
    assert (regressor.model_.inputs.names, regressor.model_.output) == (("a", "b", "alloy"), "cd")


def test_cheap_data_survives_cross_validation():
    x, cheap = sample_cube("lhs", 15, 1, 0), sample_cube("lhs", 60, 1, 1)
    regressor = RidgefuseRegressor("cokriging", low_fidelity=[(cheap, np.sin(12 * cheap[:, 0]))], restarts=4)
    assert cross_val_score(regressor, x, 2 * np.sin(12 * x[:, 0]) + 1, cv=2).min() > 0.99
