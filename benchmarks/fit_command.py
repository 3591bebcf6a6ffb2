"""Times `ridgefuse fit` and `predict`, and checks the error and the Sobol indices that the report states."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import ridgefuse
from benchmarks.measure import command_cost, parser, print_table, shared_path, timed
from ridgefuse.analysis.sensitivity import sobol_indices
from ridgefuse.analysis.validation import cross_validate
from ridgefuse.tables.reader import read_table
from ridgefuse.tables.writer import write_table

COMMAND = (sys.executable, "-m", "ridgefuse")
ISHIGAMI = np.array([[0.3139, 0.4424, 0.0], [0.5576, 0.4424, 0.2437]])


def command_rows(cars: pd.DataFrame, folder: Path, point_counts: tuple[int, ...]) -> Iterator[tuple]:
    write_table(cars.sample(100, random_state=0), folder / "runs.csv")
    commands = {
        "--help": ["--help"],
        "fit and report, 100 rows": ["fit", "runs.csv", "--output=cd", "--out=."],
    }
    inputs = cars.drop(columns="cd")
    for count in point_counts:
        points = np.random.default_rng(0).uniform(inputs.min(), inputs.max(), (count, inputs.shape[1]))
        write_table(pd.DataFrame(points, columns=inputs.columns), folder / f"{count}.csv")
        commands[f"predict, {count:,} points"] = ["predict", "model.h5", f"{count}.csv", "-o", "out.csv"]
    for name, arguments in commands.items():
        cost = command_cost([*COMMAND, *arguments], cwd=folder)
        yield name, cost.seconds, cost.peak_megabytes


def table_rows(folder: Path, row_counts: tuple[int, ...]) -> Iterator[tuple]:
    path = folder / "table.csv"
    for count in row_counts:
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(count, 20))).add_prefix("x")
        tasks = {
            "write": (
                lambda frame=frame: frame.to_csv(path, index=False),
                lambda frame=frame: write_table(frame, path),
            ),
            "read": (lambda: pd.read_csv(path, float_precision="round_trip"), lambda: read_table(path)),
        }
        for name, pair in tasks.items():
            peer, ours = (timed(task)[1] for task in pair)
            yield f"{name} {count:,} rows × 20", ours, ours / peer


def stated_error_rows(cars: pd.DataFrame, splits: int) -> Iterator[tuple]:
    ratios = []
    for seed in range(splits):
        train = cars.sample(100, random_state=seed)
        rest = cars.drop(train.index)
        model = ridgefuse.fit(train.drop(columns="cd"), train["cd"])
        stated = cross_validate(model, baselines=False).held_out.rmse
        actual = float(np.sqrt(np.mean((model.mean(rest) - rest["cd"]) ** 2)))
        ratios.append(stated / actual)
        yield seed, stated, actual, ratios[-1]
    yield "mean ratio", "", "", float(np.mean(ratios))
    yield "mean of abs(ratio − 1)", "", "", float(np.mean(np.abs(np.subtract(ratios, 1))))


def ishigami_rows(seeds: int) -> Iterator[tuple]:
    for seed in range(seeds):
        x = np.random.default_rng(100 + seed).uniform(-np.pi, np.pi, (200, 3))
        model = ridgefuse.fit(x, np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2)
        found = sobol_indices(model, cross_validate(model, baselines=False).fold_models)
        low, high = np.moveaxis([found.first_range, found.total_range], -1, 0)
        inside = np.sum((low <= ISHIGAMI) & (high >= ISHIGAMI))
        yield seed, float(np.abs([found.first, found.total] - ISHIGAMI).max()), f"{inside} of 6"


def main() -> None:
    quick = parser(__doc__).parse_args().quick
    path = shared_path("data/drivaerml.csv")
    cars = path and read_table(path).frame.drop(columns=["Run", "cl", "clf", "clr"])
    with tempfile.TemporaryDirectory() as folder:
        if cars is not None:
            rows = command_rows(cars, Path(folder), (1000,) if quick else (1000, 1_000_000))
            print_table(["Command on DrivAerML (16 inputs)", "Seconds", "Peak MB, all processes"], rows)
        rows = table_rows(Path(folder), (20_000,) if quick else (2000, 20_000, 200_000))
        print_table(["Table (synthetic)", "Seconds", "Time over pandas' time"], rows)
    if cars is not None:
        header = ["DrivAerML cd, split", "Stated RMSE, 100 rows", "RMSE on the other 384", "Ratio"]
        print_table(header, stated_error_rows(cars, 1 if quick else 10))
    header = ["Ishigami (synthetic), 200 rows, seed", "Largest error of an index", "Exact indices in range"]
    print_table(header, ishigami_rows(1 if quick else 8))


if __name__ == "__main__":
    main()
