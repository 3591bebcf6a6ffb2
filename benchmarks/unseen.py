"""A synthetic response of any width, for timings on inputs that no model was developed on."""

import numpy as np
import pandas as pd

from ridgefuse.space.functions import Formula


def response(inputs: int, bias: float = 0.0) -> Formula:
    """Two bent ridges and a weak bowl. With a `bias`, it is a cheaper model of itself."""
    first, second = np.random.default_rng(inputs).normal(size=(2, inputs)) / inputs**0.5

    def expression(*columns):
        x = np.stack(columns, axis=-1)
        u, v = x @ first, x @ second
        return 3 + np.tanh(1.5 * u) + 0.5 * np.cos(2 * v + u) + 0.3 * (x**2).mean(axis=-1) + bias * (1 + v)

    return Formula(expression, {f"x{index + 1}": (-1, 1) for index in range(inputs)}, "y")


def runs(rows: int, inputs: int, seed: int, bias: float = 0.0, noise: float = 0.01) -> pd.DataFrame:
    """Uniform inputs, then the output `y` with normal noise."""
    formula, generator = response(inputs, bias), np.random.default_rng(seed)
    x = generator.uniform(-1, 1, (rows, inputs))
    return pd.DataFrame(x, columns=list(formula.bounds)).assign(
        y=formula(x) + generator.normal(0, noise, rows)
    )


def split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    return table.drop(columns="y"), table["y"]
