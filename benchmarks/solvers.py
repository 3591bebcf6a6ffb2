"""What the workflow adds to each solver run, against a plain Snakefile that runs the same trivial solver."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import command_cost, parser, print_table

SOLVER = """#!/bin/sh
echo "{\\"y\\": $1}" > outputs.json
"""
SNAKEFILE = """
rule all:
    input: expand("runs/{{n}}/outputs.json", n=range({runs}))
rule solve:
    output: "runs/{{n}}/outputs.json"
    shell: "cd runs/{{wildcards.n}} && sh ../../solve.sh {{wildcards.n}} > solver.log"
"""


def measure(runs: int) -> list[object]:
    study = {"inputs": {"x": [0, 1]}, "outputs": ["y"], "solver": {"command": "sh solve.sh {x}"}}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "solve.sh").write_text(SOLVER)
        (folder / "Snakefile").write_text(SNAKEFILE.format(runs=runs))
        (folder / "config.yaml").write_text(json.dumps({"studies": {"line": {**study, "n_high": runs}}}))

        def seconds(*arguments: str) -> float:
            return command_cost(
                [sys.executable, "-m", *arguments], cwd=folder, stderr=subprocess.DEVNULL
            ).seconds

        plain = seconds("snakemake", "--cores", "all", "--scheduler", "greedy")
        ours = seconds("ridgefuse", "run", "--until", "solver_step")
        return [
            runs,
            ours,
            plain,
            ours / plain,
            1000 * (ours - plain) / runs,
            seconds("ridgefuse", "run", "-n"),
        ]


if __name__ == "__main__":
    sizes = (30,) if parser(__doc__).parse_args().quick else (30, 300)
    header = [
        "Runs",
        "ridgefuse (s)",
        "Snakefile (s)",
        "Ratio",
        "Added to a run (ms)",
        "Dry run afterwards (s)",
    ]
    print_table(header, map(measure, sizes))
