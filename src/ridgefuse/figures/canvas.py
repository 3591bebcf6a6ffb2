"""The look that all figures share, and how they are saved."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatter, LogFormatterSciNotation

from ridgefuse.storage.atomic import atomic_path

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#000000")
_DOTS_PER_INCH = 150
_STYLE: Any = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A column named with dollar signs stays text.
}


class _PlainLogFormatter(LogFormatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


@contextmanager
def canvas(width: float, height: float, *, synthetic: bool = False) -> Iterator[Figure]:
    """A figure of that size in inches, to be drawn inside the block. Synthetic data is labelled on it."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        if synthetic:
            figure.supxlabel(
                "Synthetic data", x=0.99, ha="right", fontsize=8, style="italic", color="#555555"
            )
        yield figure
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            # Matplotlib's own labels for a log axis are formulas, which this style does not parse.
            if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(1, 0.4)))


def render(figure: Figure, file_format: str = "png") -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure.savefig(buffer, format=file_format, dpi=_DOTS_PER_INCH)
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """Write the figure in the format that the suffix of `path` names."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(render(figure, path.suffix.lstrip(".")))
