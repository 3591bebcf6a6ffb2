"""What the benchmarks share: timing, peak memory, Markdown tables and public data."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil

from ridgefuse.records import Array

Result = TypeVar("Result")

SHARED = Path(__file__).resolve().parents[2] / "shared"
_MEMORY_POLL_SECONDS = 0.02


def parser(description: str | None) -> argparse.ArgumentParser:
    """A command line with the `--quick` flag that every benchmark has."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--quick", action="store_true", help="smaller sizes and fewer seeds")
    return arguments


def timed(task: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """The result of `task`, and the median of its wall times in seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = task()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float


def command_cost(command: Sequence[str | Path], **popen_options: Any) -> Cost:
    """Wall time of a command that must succeed, and the peak resident memory of it and its children."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command, **{"stdout": subprocess.DEVNULL, **popen_options}) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # A process may end while it is being read.
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(_MEMORY_POLL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, peak / 1e6)


def relative_error(truth: Array, predicted: Array) -> float:
    """Mean squared error over the variance of `truth`, which is 1 − R²."""
    return float(np.mean((truth - predicted) ** 2) / np.var(truth))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, each row as soon as it is known. Floats keep three significant digits."""
    _print_row(header)
    _print_row(["---"] * len(header))
    for row in rows:
        _print_row(row)
    print()


def _print_row(cells: Sequence[Any]) -> None:
    texts = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def shared_path(relative: str) -> Path | None:
    """Public data beside the checkout, such as `data/drivaerml.csv`. If absent, says so and gives None."""
    if (SHARED / relative).exists():
        return SHARED / relative
    print(f"Skipping {relative}: this public data is not in {SHARED}.", file=sys.stderr)
    return None
