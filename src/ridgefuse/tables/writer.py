"""The one writer of tables."""

from pathlib import Path

import pandas as pd

from ridgefuse.storage.atomic import atomic_path
from ridgefuse.tables.cells import is_number


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write CSV in UTF-8, whole or not at all. Numbers keep every digit, and text never runs as a formula."""
    safe = frame.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(_as_text)
    with atomic_path(path) as temporary:
        safe.to_csv(temporary, index=False, lineterminator="\n", compression=None)


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) and not is_number(cell)
    return f"'{cell}" if is_formula else cell
