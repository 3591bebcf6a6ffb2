"""Writes the synthetic tables that stand in for the Volkswagen Jetta runs, which are not public.

Only the names, ranges, designs and sizes follow the paper. The drag coefficient is made up: it comes from
seeded random coefficients, and says nothing about any car. Run `python stand_ins.py [FOLDER]`.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from ridgefuse.records import Array
from ridgefuse.seeds import derive_seed
from ridgefuse.space.sampling import Design, sample_cube
from ridgefuse.tables.writer import write_table

HERE = Path(__file__).parent
BASE_DRAG, DRAG_SPREAD, NOISE = 0.28, 0.006, 0.0006
# The RANS stand-in reads high, sees most of the DDES response, and adds an unrelated one.
RANS_BIAS, RANS_SHARED, RANS_OWN = 0.012, 0.8, 0.6


def random_response(name: str, inputs: int) -> Callable[[Array], Array]:
    """A trend, a smooth step such as flow separation gives, and interactions. Mean 0 and variance 1."""
    rng = np.random.default_rng(derive_seed("response", name))
    relevance = rng.permutation(1 / np.sqrt(np.arange(1, inputs + 1)))
    relevance /= np.linalg.norm(relevance)
    trend, step = rng.choice([-1, 1], inputs) * relevance, rng.normal(size=inputs) * relevance
    interactions = rng.normal(size=(inputs, inputs)) * np.outer(relevance, relevance)

    def response(x: Array) -> Array:
        return x @ trend + 0.3 * np.tanh(3 * x @ step) + 0.5 * np.sum(x @ interactions * x, axis=1)

    reference = response(rng.uniform(-1, 1, (10_000, inputs)))
    return lambda x: (response(x) - reference.mean()) / reference.std()


def stand_in(
    name: str, ranges: dict[str, list[float]], parts: list[tuple[Design, int]], drag: Callable[[Array], Array]
) -> pd.DataFrame:
    cubes = [sample_cube(*part, len(ranges), derive_seed(name, index)) for index, part in enumerate(parts)]
    x = np.vstack(cubes)
    lower, upper = np.array(list(ranges.values())).T
    frame = pd.DataFrame(lower + (x + 1) / 2 * (upper - lower), columns=list(ranges)).round(3)
    noise = np.random.default_rng(derive_seed(name, "noise")).normal(0, NOISE, len(x))
    return frame.assign(cd=(drag(x) + noise).round(5))


def main(folder: Path) -> None:
    studies = yaml.safe_load((HERE / "paper.yaml").read_text())["studies"]
    rear, ddes, unrelated = (
        random_response("rear", 6),
        random_response("ddes", 12),
        random_response("rans", 12),
    )

    def rans(x: Array) -> Array:
        return RANS_SHARED * ddes(x) + RANS_OWN * unrelated(x)

    tables: dict[str, tuple[list[tuple[Design, int]], Callable[[Array], Array]]] = {
        "jetta6": ([("lhs", 101)], lambda x: BASE_DRAG + DRAG_SPREAD * rear(x)),
        "jetta12-rans": (
            [("sobol", 250), ("lhs", 51)],
            lambda x: BASE_DRAG + RANS_BIAS + DRAG_SPREAD * rans(x),
        ),
        "jetta12-ddes": ([("lhs", 75), ("lhs", 50)], lambda x: BASE_DRAG + DRAG_SPREAD * ddes(x)),
    }
    for name, (parts, drag) in tables.items():
        write_table(stand_in(name, studies[name]["inputs"], parts, drag), folder / f"{name}-synthetic.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE)
