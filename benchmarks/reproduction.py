"""Prints the tables of docs/reproduction.md from the studies' scores, and can write them into that page."""

import io
import re
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import parser, print_table

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reproduction.md"
SWEPT = ("n_high", "extra_low_fidelity", "engine")
SHOWN_CELLS = 6


def study_table(path: Path) -> str:
    """Mean R² over the repeats for a few evenly spaced cells, and each model's coverage over all cells."""
    scores = pd.read_csv(path)
    table = scores.pivot_table(
        "r2", [key for key in SWEPT if key in scores], "model", sort=False
    ).sort_index()
    shown = table.iloc[np.unique(np.linspace(0, len(table) - 1, SHOWN_CELLS).round().astype(int))]
    rows = [
        [", ".join(map(str, np.atleast_1d(cell))), *row.map("{:.4f}".format)]
        for cell, row in shown.iterrows()
    ]
    rows.append(["Coverage", *scores.groupby("model").coverage95.mean()[table.columns].map("{:.0%}".format)])
    origin = "synthetic" if scores.synthetic.any() else "real"
    with redirect_stdout(io.StringIO()) as text:
        print(f"`{path.parent.name}`: {origin} data; repeats: {scores['repeat'].nunique()}.\n")
        print_table([", ".join(table.index.names), *(f"`{model}`" for model in table.columns)], rows)
    return text.getvalue()


def main() -> None:
    command_line = parser(__doc__)
    command_line.add_argument("results", nargs="?", type=Path, default=Path("results"))
    command_line.add_argument("--write", action="store_true", help="replace those tables in the page")
    arguments = command_line.parse_args()
    for path in sorted(arguments.results.glob("*/scores.csv")):
        table, mark = study_table(path), f"<!-- {path.parent.name} -->\n"
        print(table, end="")
        if arguments.write:
            marked = re.compile(f"(?<={re.escape(mark)}).*?(?=<!-- end -->)", re.DOTALL)
            PAGE.write_text(marked.sub(table, PAGE.read_text(encoding="utf-8"), count=1), encoding="utf-8")


if __name__ == "__main__":
    main()
