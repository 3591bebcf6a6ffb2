"""The fidelity at which a run removes most of the top level's uncertainty for its cost."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import pearsonr

from ridgefuse.acquisition.belief import Belief, least_spread
from ridgefuse.errors import RidgefuseError
from ridgefuse.fusion.cokriging import fit_cokriging
from ridgefuse.fusion.nargp import with_level_below
from ridgefuse.gp.settings import GpSettings
from ridgefuse.records import Array
from ridgefuse.surrogate.model import Surrogate

_MOST_ROWS = 300
_SINGLE_LEVEL_METHODS = ("linear", "gp")


def checked_costs(models: Sequence[Surrogate], costs: Sequence[float]) -> Array:
    values = np.asarray(costs, dtype=float)
    for model in models:
        cheap_levels = len(model.training.low_fidelity)
        if values.shape != (cheap_levels + 1,) or not (np.isfinite(values) & (values > 0)).all():
            raise RidgefuseError(
                f"The costs are {values.tolist()}. Give a positive cost for each low-fidelity table that "
                f"'{model.output}' was fitted to ({cheap_levels}), then one for a high-fidelity run."
            )
        if cheap_levels and model.method in _SINGLE_LEVEL_METHODS:
            raise RidgefuseError(f"The method '{model.method}' ignores cheap runs. Fit with 'auto' instead.")
    return values


def _nearest_rows(x: Array, y: Array, batch: Array) -> tuple[Array, Array]:
    """The runs that bear most on the `batch`, few enough to fit at once."""
    rows = np.argsort(KDTree(batch).query(x)[0])[:_MOST_ROWS]
    return x[rows], y[rows]


def _related(cheap: Array, top: Array) -> bool:
    """Whether the levels correlate beyond chance. On few rows co-kriging finds a link even to noise."""
    return bool(np.ptp(cheap) and np.ptp(top) and pearsonr(cheap - cheap[0], top - top[0]).pvalue < 0.01)


class _Link:
    """The part of the top level's uncertainty at the `batch` that is one cheap level's, by co-kriging."""

    def __init__(self, model: Surrogate, level: int, batch: Array, seed: int) -> None:
        data, scaled = model.training, model.inputs.scaled
        cheap_x, cheap_y = scaled(data.low_fidelity[level][0]), data.low_fidelity[level][1]
        # Random values of an input that the level lacks teach the cheap process to ignore it.
        cheap_x = np.where(
            np.isnan(cheap_x), np.random.default_rng(seed).uniform(-1, 1, cheap_x.shape), cheap_x
        )
        points = scaled(batch)
        levels = [_nearest_rows(x, y, points) for x, y in [(cheap_x, cheap_y), (scaled(data.x), data.y)]]
        fused = fit_cokriging(levels, GpSettings(restarts=3), seed)
        cheap, top = fused.levels
        total = fused.predict(points, noise=False)[1]
        discrepancy = top.predict(with_level_below(points, cheap.mean(points), cheap), noise=False)[1]
        # With few top runs co-kriging may find no discrepancy at all. The model's own error bar guards that.
        uncertainty = np.maximum(total, model.predict(batch, noise=False).std ** 2) + least_spread(model) ** 2
        self.share = (total - discrepancy) / uncertainty * _related(cheap.mean(scaled(data.x)), data.y)
        self.cheap, self.batch = replace(model, core=cheap), batch
        self.variance = cheap.predict(points, noise=False)[1] + least_spread(model) ** 2
        self.noise = cheap.predict(points)[1] - cheap.predict(points, noise=False)[1]

    def explained(self, row: int, earlier: Array) -> float:
        """The share of the uncertainty at a `row` that a cheap run removes, after the `earlier` ones."""
        left = Belief(self.cheap, self.batch[earlier]).unexplained(self.batch[[row]])[0]
        variance = left * self.variance[row]
        return float(self.share[row] * left * variance / (variance + self.noise[row]))


def choose_fidelities(
    models: Sequence[Surrogate], batch: Array, costs: Array, needs_top: Array, seed: int
) -> Array:
    """The index into `costs` for each point. Rows in `needs_top` get the top level whatever it costs."""
    top = len(costs) - 1
    links = [[_Link(model, level, batch, seed) for model in models] for level in range(top)]
    # A noisy top run does not remove all uncertainty either, and no cheap run is worth more than it.
    at_top = np.mean(
        [(m.predict(batch, noise=False).std / (m.predict(batch).std + least_spread(m))) ** 2 for m in models],
        axis=0,
    )
    chosen = np.full(len(batch), top)
    for row in np.flatnonzero(~needs_top):
        explained = [
            np.mean([link.explained(row, chosen == level) for link in links[level]]) for level in range(top)
        ]
        worth = np.minimum(np.array([*explained, 1]), at_top[row]) / costs
        chosen[row] = top - np.argmax(worth[::-1])
    return chosen
