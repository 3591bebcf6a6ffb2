import numpy as np
import pytest

import ridgefuse
from ridgefuse.acquisition.batch import suggest
from ridgefuse.errors import RidgefuseError
from ridgefuse.space.sampling import sample_cube

TOP, CHEAP = sample_cube("lhs", 12, 3, 0), sample_cube("lhs", 25, 3, 1)


def wave(x):
    return np.sin(3 * x[:, 0]) + x[:, 0] * np.cos(2 * x[:, 1])


def fused(*levels, **options):
    return ridgefuse.fit(TOP, 2 * wave(TOP) + 0.1 * TOP[:, 2], low_fidelity=levels, effort="quick", **options)


@pytest.fixture(scope="module")
def model():
    return fused((CHEAP, wave(CHEAP)))


def test_a_faithful_level_is_used_when_it_is_cheap_and_only_then(model):
    assert (suggest(model, 4, costs=[1, 100]).fidelity == 0).sum() >= 3
    assert (suggest(model, 4, costs=[1, 1]).fidelity == 1).all()
    assert (suggest(model, 4).fidelity == 1).all()


def test_a_level_of_noise_is_not_bought():
    noise = np.random.default_rng(0).normal(size=len(CHEAP))
    assert (suggest(fused((CHEAP, noise)), 4, costs=[1, 10]).fidelity == 1).all()


def test_a_level_that_is_already_known_is_not_bought():
    dense = sample_cube("lhs", 120, 3, 2)
    model = ridgefuse.fit(TOP, TOP[:, 0] + wave(TOP), low_fidelity=[(dense, dense[:, 0])], effort="quick")
    assert (suggest(model, 4, costs=[1, 100]).fidelity == 1).all()


def test_the_useful_one_of_two_levels_is_bought_though_it_lacks_an_input():
    noise = np.random.default_rng(0).normal(size=len(CHEAP))
    model = fused((CHEAP[:18, :2], wave(CHEAP[:18])), (CHEAP, noise))
    fidelity = suggest(model, 4, costs=[1, 1, 100]).fidelity
    assert 0 in fidelity and 1 not in fidelity


def test_a_sure_improvement_is_run_at_high_fidelity():
    model = ridgefuse.fit(TOP, TOP.sum(axis=1), low_fidelity=[(CHEAP, CHEAP.sum(axis=1))], effort="quick")
    assert suggest(model, 1, goal="minimise", costs=[1, 1e6]).fidelity[0] == 1


def test_costs_are_refused_for_a_method_that_ignores_cheap_runs():
    with pytest.raises(RidgefuseError, match="ignores cheap runs"):
        suggest(fused((CHEAP, wave(CHEAP)), method="linear"), costs=[1, 10])


def test_improvement_goes_where_the_cheap_level_has_no_runs():
    top, cheap = (sample_cube("lhs", rows, 2, rows) * [0.6, 1] - [0.4, 0] for rows in (12, 50))
    model = ridgefuse.fit(top, 2 * wave(top), low_fidelity=[(cheap, wave(cheap))], effort="quick")
    assert (suggest(model, 3, bounds={"x1": (-1, 1)}).x[:, 0] > 0.3).all()
