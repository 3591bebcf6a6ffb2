"""Reads large, regular text tables at the speed of NumPy's parser."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ridgefuse.tables.delimited import SPACES
from ridgefuse.tables.grid import SUMMARY
from ridgefuse.tables.table import Table

_NEEDS_CARE = re.compile(r"[#%!/']")


def extend_to_whole_file(head: Table, separator: str, encoding: str) -> Table | None:
    """The table whose first rows are `head`, or None if the file needs the careful reader throughout."""
    is_text = [head.is_text(name) for name in head.names]
    layout = np.dtype([(f"column{index}", object if text else float) for index, text in enumerate(is_text)])
    try:
        with head.path.open(encoding=encoding) as file, warnings.catch_warnings(action="ignore"):
            records = np.loadtxt(
                file,
                layout,
                comments=None,
                delimiter=None if separator == SPACES else separator,
                skiprows=head.lines[0] - 1,
                quotechar='"',
            )
    except ValueError:
        return None
    columns = {
        name: _labels(records[field]) if text else records[field]
        for name, field, text in zip(head.names, layout.names or (), is_text, strict=True)
    }
    frame = pd.DataFrame(columns, copy=False)
    # The careful reader has the last word: the rows that both have read must agree.
    agrees = all(frame[name][: len(head.frame)].equals(head.frame[name]) for name in head.names)
    if not agrees or (is_text[0] and _has_other_rows(columns[head.names[0]])):
        return None
    return replace(head, frame=frame, lines=head.lines[0] + np.arange(len(frame)))


def _labels(cells: np.ndarray) -> np.ndarray:
    return np.array([cell.strip() or np.nan for cell in cells], dtype=object)


def _has_other_rows(first_cells: Sequence[object] | np.ndarray) -> bool:
    return any(_NEEDS_CARE.match(str(cell)) or SUMMARY.fullmatch(str(cell)) for cell in set(first_cells))
