"""The one writer of tables."""

import re
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from ridgefuse.errors import RidgefuseError
from ridgefuse.storage.atomic import atomic_path
from ridgefuse.tables.cells import is_number

_CELLS_AT_ONCE = 200_000
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^[#%!/]')


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write CSV in UTF-8, whole or not at all. Numbers keep every digit, and text never runs as a formula."""
    if Path(path).is_dir() or Path(path).suffix.lower() in (".xlsx", ".xls", ".h5", ".hdf5"):
        raise RidgefuseError(f"{path}: tables are written as CSV. Give a file name that ends in .csv.")
    step = max(1, _CELLS_AT_ONCE // max(1, frame.shape[1]))
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(_cell_text, frame.columns)) + "\n")
        for start in range(0, len(frame), step):
            columns = [_column_text(cells) for _, cells in frame.iloc[start : start + step].items()]
            file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def _column_text(cells: pd.Series) -> list[str]:
    values = cells.to_numpy()
    if values.dtype.kind in "fiu" and not np.isinf(values).any():
        # orjson prints the shortest exact digits about ten times faster than DataFrame.to_csv.
        listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
        return listed[1:-1].decode().replace("null", "").split(",")
    if values.dtype.kind == "b":
        return np.where(values, "True", "False").tolist()
    return ["" if missing else _cell_text(cell) for cell, missing in zip(cells, cells.isna(), strict=True)]


def _cell_text(cell: object) -> str:
    text = str(cell)
    if isinstance(cell, str) and text.lstrip().startswith(tuple("=+-@")) and not is_number(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
