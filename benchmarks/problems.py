"""The accuracy benchmark's cases, and their seeded splits into training and test rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks import measure
from benchmarks.formulas import ENGINEERING, FURTHER, HARDER, HELD_OUT
from ridgefuse.records import Array
from ridgefuse.seeds import derive_seed
from ridgefuse.space.functions import Formula
from ridgefuse.space.sampling import sample_cube

DATA = measure.SHARED / "data"
TEST_ROWS = 1000
NOISE_ROWS = 150


@dataclass(frozen=True)
class Split:
    """Rows in the problem's own units. `gradients` is there wherever the source has them."""

    x: Array
    y: Array
    x_test: Array
    y_test: Array
    gradients: Array | None = None
    low_fidelity: tuple[tuple[Array, Array], ...] = ()


@dataclass(frozen=True)
class Case:
    """A problem at a size. `draw(rows, seed)` makes a split."""

    name: str
    draw: Callable[[int, int], Split]
    rows: int
    real: bool
    with_gradients: bool = False

    def split(self, seed: int) -> Split:
        return self.draw(self.rows, seed)

    def resized(self, rows: int) -> "Case":
        """The same case with another number of high-fidelity rows."""
        return replace(self, rows=rows)

    def fit_arguments(self, split: Split) -> dict:
        """What `ridgefuse.fit(split.x, split.y, ...)` is given beside the rows."""
        gradients = split.gradients if self.with_gradients else None
        return {"gradients": gradients, "low_fidelity": list(split.low_fidelity)}


def formula_split(formula: Formula, rows: int, seed: int) -> Split:
    """A Latin hypercube to train on, and uniform test points."""

    def points(design, count):
        cube = sample_cube(design, count, len(formula.bounds), derive_seed(design, seed))
        return formula.lower + (cube + 1) / 2 * (formula.upper - formula.lower)

    x, x_test = points("lhs", rows), points("random", TEST_ROWS)
    return Split(x, formula(x), x_test, formula(x_test), formula.gradient(x))


@dataclass(frozen=True)
class Source:
    """Columns of a public table. `variant` keeps the rows whose first cell starts with it."""

    file: str
    inputs: range
    output: str
    gradient_prefix: str = ""
    variant: str = ""

    def shuffled(self, seed: int) -> tuple[Array, Array, Array | None]:
        frame = _read(self.file)
        frame = frame[frame.iloc[:, 0].astype(str).str.startswith(self.variant)]
        rng = np.random.default_rng(derive_seed(self.file, self.variant, seed))
        frame = frame.iloc[rng.permutation(len(frame))]
        gradients = frame.filter(like=self.gradient_prefix).to_numpy(float) if self.gradient_prefix else None
        return frame.iloc[:, self.inputs].to_numpy(float), frame[self.output].to_numpy(float), gradients


@cache
def _read(file: str) -> pd.DataFrame:
    return pd.read_csv(DATA / file)


def table_split(source: Source, cheap: tuple[tuple[Source, int], ...], rows: int, seed: int) -> Split:
    """Random rows to train on, and up to TEST_ROWS of the others to test on."""
    x, y, gradients = source.shuffled(seed)
    test = slice(max(rows, len(y) - TEST_ROWS), None)
    levels = tuple(tuple(part[:count] for part in level.shuffled(seed)[:2]) for level, count in cheap)
    return Split(
        x[:rows], y[:rows], x[test], y[test], None if gradients is None else gradients[:rows], levels
    )


def noise_split(draw: Callable[[int, int], Split], rows: int, seed: int) -> Split:
    """A split with a cheap level that has the output's mean and spread, and no relation to the inputs."""
    split, rng = draw(rows, seed), np.random.default_rng(derive_seed("noise", seed))
    x = rng.uniform(split.x.min(axis=0), split.x.max(axis=0), (NOISE_ROWS, split.x.shape[1]))
    return replace(split, low_fidelity=((x, rng.normal(split.y.mean(), split.y.std(), NOISE_ROWS)),))


def _formula_cases(formulas: dict[str, Formula]) -> list[Case]:
    return [
        Case(name, partial(formula_split, formula), 40 if name == "borehole" else 50, real=False)
        for name, formula in formulas.items()
    ]


def _table_case(name: str, source: Source, rows: int, *cheap: tuple[Source, int]) -> Case:
    return Case(name, partial(table_split, source, cheap), rows, real=True)


def _drivaernet(variant: str) -> Source:
    return Source("drivaernet.csv", range(1, 24), "Average Cd", variant=variant)


def _dnsrom(level: str) -> Source:
    return Source(f"dnsrom_{level}.csv", range(6), "toughness")


FORMULAS = _formula_cases(ENGINEERING)
HARDER_FORMULAS = _formula_cases(HARDER)
FURTHER_FORMULAS = _formula_cases(FURTHER)
HELD_OUT_FORMULAS = _formula_cases(HELD_OUT)
REAL = [
    _table_case("drivaerml cd", Source("drivaerml.csv", range(1, 17), "cd"), 50),
    _table_case("drivaerml cl", Source("drivaerml.csv", range(1, 17), "cl"), 50),
    _table_case("drivaernet Cd", _drivaernet("F_S_WWC"), 75),
    _table_case("naca0012 Drag", Source("naca0012.csv", range(1, 19), "Drag", "ddrag"), 50),
    _table_case("naca0012 Lift", Source("naca0012.csv", range(1, 19), "Lift", "dlift"), 50),
]
GRADIENTS = [
    replace(case, name=f"{case.name}, gradients", with_gradients=True) for case in [*FORMULAS, *REAL[3:]]
]
CHEAP = [
    _table_case("dnsrom, two levels", _dnsrom("high_dns"), 15, (_dnsrom("rom_source3"), 150)),
    _table_case(
        "dnsrom, four levels",
        _dnsrom("high_dns"),
        15,
        (_dnsrom("rom_source3"), 150),
        (_dnsrom("rom_source2"), 100),
        (_dnsrom("rom_source1"), 50),
    ),
    _table_case("drivaernet, two levels", _drivaernet("F_S_WWC"), 30, (_drivaernet("N_S_WW_"), 200)),
]
# Each pair is a case with a useless cheap level, and the same case without it.
NOISE = [
    (replace(case, name=f"{case.name}, noise level", draw=partial(noise_split, case.draw)), case)
    for case in (FORMULAS[0], HARDER_FORMULAS[0], REAL[0], REAL[3])
]
PLAIN = [*FORMULAS, *HARDER_FORMULAS, *FURTHER_FORMULAS, *HELD_OUT_FORMULAS, *REAL]
COMPARED = [*PLAIN, *GRADIENTS, *CHEAP]
CASES = {case.name: case for case in [*COMPARED, *(noisy for noisy, _ in NOISE)]}


def relative_error(split: Split, mean: Array) -> float:
    """Test mean squared error over test variance."""
    return measure.relative_error(split.y_test, mean)


def coverage(split: Split, lower: Array, upper: Array) -> float:
    return float(np.mean((lower <= split.y_test) & (split.y_test <= upper)))
