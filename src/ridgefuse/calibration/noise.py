"""Reads what the user says about measurement error."""

from collections.abc import Mapping, Sequence

import numpy as np

from ridgefuse.calibration.request import Correlation, Noise
from ridgefuse.errors import RidgefuseError
from ridgefuse.records import Array
from ridgefuse.tables.cells import is_number
from ridgefuse.tables.names import name_lines
from ridgefuse.tables.table import Table


def known_errors(noise: Noise, measured: Table, outputs: Sequence[str]) -> tuple[Array, Array]:
    """Standard deviations (n, k), NaN where they are unknown or relative, and the relative errors (k,)."""
    columns = measured.columns(outputs)
    by_column: Mapping[str, Noise] = dict.fromkeys(columns, noise)
    if isinstance(noise, Mapping):
        by_column = dict(zip(measured.columns(list(noise)), noise.values(), strict=True))
    if strangers := set(by_column) - set(columns):
        raise RidgefuseError(
            f"The noise of '{strangers.pop()}' is given, but it is no output. Remove or add it."
        )
    error, relative = np.full((len(measured.frame), len(outputs)), np.nan), np.zeros(len(outputs))
    for index, column in enumerate(columns):
        if (given := by_column.get(column)) is None:
            continue
        text, values = str(given).strip(), measured.numbers(column)
        if text.endswith("%") and is_number(text[:-1].strip()):
            relative[index] = float(text[:-1]) / 100
            sizes = relative[index] * np.abs(values)
        else:
            error[:, index] = float(text) if is_number(text) else measured.numbers(text)
            sizes = error[:, index]
        if (bad := ~np.isnan(values) & ~(np.isfinite(sizes) & (sizes > 0))).any():
            raise RidgefuseError(
                f"{measured.path}, {name_lines(measured.lines[bad])}: the noise '{text}' gives '{column}' no "
                "positive standard deviation. Give a positive one, or none to have it estimated."
            )
    return error, relative


def known_correlation(correlation: Correlation, count: int) -> Array | None:
    """The matrix (k, k) that a coefficient or a matrix stands for. None if absent or to be estimated."""
    if correlation is None or (isinstance(correlation, str) and correlation == "estimate"):
        return None
    try:
        matrix = np.array(correlation, dtype=float)
        matrix = np.where(np.eye(count), 1.0, matrix) if matrix.ndim == 0 else matrix.reshape(count, count)
        if (
            np.allclose(matrix, matrix.T)
            and np.allclose(matrix.diagonal(), 1)
            and np.linalg.eigvalsh(matrix)[0] > 1e-9
        ):
            return matrix
    except ValueError:
        pass
    raise RidgefuseError(
        f"{correlation} is no correlation of {count} outputs. Give 'estimate', one coefficient, "
        f"or a positive definite {count} × {count} matrix with ones on its diagonal."
    )
