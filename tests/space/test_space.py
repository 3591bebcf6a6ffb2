import numpy as np
import pytest

from ridgefuse.space.functions import FUNCTIONS
from ridgefuse.space.sampling import sample_cube


@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_match_finite_differences(name):
    formula = FUNCTIONS[name]
    span = formula.upper - formula.lower
    x = formula.lower + span * np.random.default_rng(0).uniform(size=(5, len(span)))
    differences = [formula(x + step) - formula(x - step) for step in 1e-5 * np.diag(span)]
    np.testing.assert_allclose(
        formula.gradient(x) * span, np.transpose(differences) / 2e-5, rtol=1e-4, atol=1e-7
    )


def test_a_latin_hypercube_fills_every_stratum():
    strata = np.floor((sample_cube("lhs", 20, 3, 0) + 1) * 10)
    assert (np.sort(strata, axis=0) == np.arange(20)[:, None]).all()


@pytest.mark.parametrize("design", ["sobol", "random"])
def test_a_larger_design_starts_with_the_smaller_one(design):
    np.testing.assert_array_equal(sample_cube(design, 40, 3, 1)[:11], sample_cube(design, 11, 3, 1))
