"""What `suggest` gains at equal cost. All problems are synthetic.

Optimisation: median regret against BoTorch's default log-EI loop, from the same first runs, one run a round.
Adaptive sampling: test error against a Latin hypercube of the same size, with the same model.
"""

import json
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import ridgefuse
from benchmarks.formulas import ENGINEERING
from benchmarks.measure import parser, print_table
from benchmarks.problems import formula_split, relative_error
from ridgefuse.parallel import parallel_map
from ridgefuse.records import Array
from ridgefuse.space.functions import Formula
from ridgefuse.space.sampling import sample_cube
from ridgefuse.storage.atomic import write_text


@dataclass(frozen=True)
class Search:
    """A test function of BoTorch's, to be minimised with `first` sampled runs and `total` runs in all."""

    name: str
    options: dict
    first: int
    total: int

    def function(self):
        from botorch import test_functions

        return getattr(test_functions, self.name)(**self.options)

    def regret(self, propose: Callable[[Array, Array], Array], seed: int) -> float:
        """How far the best run ends above the minimum. `propose` works on the unit cube."""
        import torch

        function = self.function()
        lower, upper = function.bounds
        x = (sample_cube("lhs", self.first, function.dim, seed) + 1) / 2
        while True:
            y = function(lower + torch.tensor(x) * (upper - lower)).numpy()
            if len(x) == self.total:
                return float(y.min() - function.optimal_value)
            x = np.vstack([x, propose(x, y)])


SEARCHES = [
    Search("Branin", {}, 8, 28),
    Search("Hartmann", {"dim": 3}, 10, 30),
    Search("Rosenbrock", {"dim": 4, "bounds": [(-2.048, 2.048)] * 4}, 12, 40),
]


def _our_proposal(x: Array, y: Array) -> Array:
    model = ridgefuse.fit(x, y, effort="quick")
    return ridgefuse.suggest(model, 1, goal="minimise", bounds=dict.fromkeys(model.inputs.names, (0, 1))).x


def _botorch_proposal(x: Array, y: Array) -> Array:
    """The loop of BoTorch's getting-started page, with the restarts of its tutorials."""
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(len(x))
    gains = torch.tensor(-y[:, None])
    model = SingleTaskGP(torch.tensor(x), gains)
    bounds = torch.tensor([[0.0], [1.0]], dtype=torch.float64).repeat(1, x.shape[1])
    with warnings.catch_warnings(action="ignore"):
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = LogExpectedImprovement(model, best_f=gains.max())
        return optimize_acqf(acquisition, bounds, q=1, num_restarts=10, raw_samples=512)[0].numpy()


def botorch_regret(search: Search, cache: Path, seed: int) -> float:
    path = (
        cache / f"regret-botorch-{version('botorch')}-{search.name}-{search.first}-{search.total}-{seed}.json"
    )
    if not path.exists():
        write_text(path, json.dumps(search.regret(_botorch_proposal, seed)))
    return json.loads(path.read_text())


def optimisation_rows(searches: list[Search], seeds: range, cache: Path) -> Iterator[list]:
    for search in searches:
        theirs = median(parallel_map(partial(botorch_regret, search, cache), seeds))
        ours = median(parallel_map(partial(search.regret, _our_proposal), seeds))
        yield [search.name, search.function().dim, search.total, theirs, ours, theirs / ours, "at least 2"]


def _peak(a: Array, b: Array) -> Array:
    return np.sin(1.5 * a) + 0.5 * b + 2.5 * np.exp(-18 * ((a - 0.35) ** 2 + (b + 0.3) ** 2))


def _front(a: Array, b: Array, c: Array) -> Array:
    return np.tanh(6 * (a + 0.5 * b - 0.5)) + 0.4 * c + 0.3 * a * c


@dataclass(frozen=True)
class Sampling:
    """A response, learned from `first` sampled runs and then in batches up to `total`."""

    name: str
    formula: Formula
    first: int
    batch: int
    total: int
    target: float

    def errors(self, seed: int) -> tuple[float, float]:
        """Test error after a Latin hypercube of `total` runs, and after adaptive sampling."""
        hypercube, x = (
            formula_split(self.formula, self.total, seed),
            formula_split(self.formula, self.first, seed).x,
        )
        while len(x) < self.total:
            model = ridgefuse.fit(x, self.formula(x), effort="quick")
            bounds = dict(zip(model.inputs.names, self.formula.bounds.values(), strict=True))
            x = np.vstack([x, ridgefuse.suggest(model, self.batch, bounds=bounds, seed=seed).x])
        models = [ridgefuse.fit(runs, self.formula(runs)) for runs in (hypercube.x, x)]
        plain, adaptive = (relative_error(hypercube, model.mean(hypercube.x_test)) for model in models)
        return plain, adaptive


SAMPLINGS = [
    Sampling("narrow peak (local)", Formula(_peak, dict.fromkeys("ab", (-1, 1)), "y"), 20, 5, 50, 1.5),
    Sampling("steep front (local)", Formula(_front, dict.fromkeys("abc", (-1, 1)), "y"), 20, 5, 60, 1.5),
    Sampling("piston (smooth)", ENGINEERING["piston"], 20, 5, 50, 1),
]


def sampling_rows(samplings: list[Sampling], seeds: range) -> Iterator[list]:
    for each in samplings:
        plain, adaptive = map(geometric_mean, zip(*parallel_map(each.errors, seeds), strict=True))
        inputs = len(each.formula.bounds)
        yield [each.name, inputs, each.total, plain, adaptive, plain / adaptive, f"at least {each.target}"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cache", type=Path, default=Path("results/peer-cache"), help="BoTorch's regrets")
    options = arguments.parse_args()
    seeds, count = (range(1), 1) if options.quick else (range(10), None)
    header = ["Minimised (synthetic)", "Inputs", "Runs", "BoTorch's regret", "Ours", "Ratio", "Target"]
    print_table(header, optimisation_rows(SEARCHES[:count], seeds, options.cache))
    header = ["Learned (synthetic)", "Inputs", "Runs", "Hypercube's error", "Adaptive", "Ratio", "Target"]
    print_table(header, sampling_rows(SAMPLINGS[:count], seeds))


if __name__ == "__main__":
    main()
