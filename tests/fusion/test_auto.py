import numpy as np
import pandas as pd
import pytest

import ridgefuse
from ridgefuse.space.functions import FUNCTIONS

PISTON = FUNCTIONS["piston"]


def piston_points(count, seed):
    return np.random.default_rng(seed).uniform(PISTON.lower, PISTON.upper, (count, 7))


def wavy(x):
    return np.sin(5 * x[:, 0] + 2 * x[:, 1]) + x[:, 2]


def cube(count, seed, width=3):
    return np.random.default_rng(seed).uniform(0, 1, (count, width))


def error(model, x, truth):
    return np.mean((model.mean(x) - truth) ** 2) / np.var(truth)


def coverage(model, x, truth):
    lower, upper = model.predict(x).interval(0.95)
    return np.mean((lower <= truth) & (truth <= upper))


NEW = cube(400, 99)


def test_auto_beats_the_plain_process_and_says_how():
    x, new = piston_points(50, 0), piston_points(400, 1)
    model = ridgefuse.fit(x, PISTON(x))
    assert (
        error(model, new, PISTON(new)) < error(ridgefuse.fit(x, PISTON(x), method="gp"), new, PISTON(new)) / 2
    )
    assert coverage(model, new, PISTON(new)) > 0.85
    summary = model.summary
    assert summary.winner == max(summary.candidates, key=lambda each: each.weight).name
    assert sum(each.weight for each in summary.candidates) == pytest.approx(1)
    assert "reduction" in {each.uses for each in summary.candidates}


def test_no_candidate_claims_to_predict_pure_noise():
    ratios = []
    for seed in range(3):
        y = np.random.default_rng(seed).normal(size=40)
        candidates = ridgefuse.fit(cube(40, seed, 6 + 2 * seed), y).summary.candidates
        ratios.append(min(each.rmse for each in candidates) / y.std())
    assert np.mean(ratios) > 0.85


@pytest.mark.parametrize("kind", ["exact", "noisy", "some rows", "some inputs"])
def test_gradients_lower_the_error(kind):
    x, new = piston_points(16, 0), piston_points(400, 1)
    gradients = PISTON.gradient(x)
    if kind == "noisy":
        gradients *= np.random.default_rng(0).normal(1, 0.05, gradients.shape)
    if kind == "some rows":
        gradients[::2] = np.nan
    if kind == "some inputs":
        gradients[:, 4:] = np.nan
    model = ridgefuse.fit(x, PISTON(x), gradients)
    assert error(model, new, PISTON(new)) < error(model.refit(use_gradients=False), new, PISTON(new)) / 2
    assert coverage(model, new, PISTON(new)) > 0.8


def test_gradients_with_fifty_inputs():
    direction = np.random.default_rng(0).normal(size=50) / 3
    x, new = cube(8, 0, 50) - 0.5, cube(300, 1, 50) - 0.5
    model = ridgefuse.fit(x, np.sin(x @ direction), np.cos(x @ direction)[:, None] * direction)
    assert error(model, new, np.sin(new @ direction)) < 0.05


@pytest.mark.parametrize("cheap_of", [lambda y: 5 - 30 * y, lambda y: np.exp(y)], ids=["linear", "nonlinear"])
def test_cheap_data_helps_through_either_link(cheap_of):
    x, cheap = cube(12, 0), cube(60, 1)
    model = ridgefuse.fit(x, wavy(x), low_fidelity=[(cheap, cheap_of(wavy(cheap)))])
    assert error(model, NEW, wavy(NEW)) < 0.02
    assert model.summary.fusion_gain > 3


def test_order_of_levels_does_not_matter():
    x, many, few = cube(8, 0), cube(50, 1), cube(20, 2)
    levels = [(many, wavy(many) + many[:, 1]), (few, wavy(few) + 0.1 * few[:, 0])]
    means = [
        ridgefuse.fit(x, wavy(x), low_fidelity=each, effort="quick").mean(NEW)
        for each in (levels, levels[::-1])
    ]
    np.testing.assert_array_equal(*means)
    assert np.mean((means[0] - wavy(NEW)) ** 2) < 0.02 * wavy(NEW).var()


def test_a_level_of_pure_noise_changes_nothing():
    x, noise = cube(20, 0), (cube(60, 1), np.random.default_rng(2).normal(size=60))
    with_noise = ridgefuse.fit(x, wavy(x), low_fidelity=[noise])
    np.testing.assert_array_equal(with_noise.mean(NEW), ridgefuse.fit(x, wavy(x)).mean(NEW))


def test_a_level_with_fewer_inputs():
    x, cheap = cube(10, 0), cube(50, 1)
    level = pd.DataFrame({"b": cheap[:, 1], "a": cheap[:, 0]}), wavy(cheap) - cheap[:, 2]
    model = ridgefuse.fit(pd.DataFrame(x, columns=list("abc")), wavy(x), low_fidelity=[level])
    assert error(model, NEW, wavy(NEW)) < 0.01


def test_nested_levels_do_not_hide_the_cheap_models_error():
    def rugged(x):
        return wavy(x) + 0.3 * np.sin(40 * x[:, 2] * x[:, 1])

    cheap = cube(60, 0)
    model = ridgefuse.fit(cheap[:20], 1.1 * rugged(cheap[:20]), low_fidelity=[(cheap, rugged(cheap))])
    assert coverage(model, NEW, 1.1 * rugged(NEW)) > 0.85


def test_categorical_inputs():
    def table(count, seed):
        x, kind = cube(count, seed), np.arange(count) % 3
        frame = pd.DataFrame({"a": x[:, 0], "metal": np.array(["steel", "brass", "tin"])[kind], "b": x[:, 1]})
        return frame, np.array([1.0, 3.0, -2.0])[kind] * x[:, 0] + x[:, 1] ** 2

    model = ridgefuse.fit(*table(36, 0))
    assert error(model, *table(300, 1)) < 0.01
    with pytest.raises(ridgefuse.RidgefuseError, match="Did you mean 'steel'"):
        model.predict(pd.DataFrame({"a": [0.5], "metal": ["steal"], "b": [0.5]}))
