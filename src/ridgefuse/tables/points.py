"""A table of new points, and the same table with a model's predictions beside them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ridgefuse.errors import RidgefuseError, nearest_hint
from ridgefuse.records import Array
from ridgefuse.tables.names import name_lines
from ridgefuse.tables.table import Table


def input_matrix(table: Table, names: Sequence[str], categories: Sequence[Sequence[str]]) -> Array:
    """The named inputs as floats (n, d), with each category as its position among its input's labels."""
    x = np.empty((len(table.frame), len(names)))
    for index, (column, known) in enumerate(zip(table.columns(names), categories, strict=True)):
        x[:, index] = _codes(table, column, known) if known else table.matrix([column])[:, 0]
    return x


def _codes(table: Table, column: str, known: Sequence[str]) -> Array:
    labels = table.labels(column)
    codes = pd.Index(known).get_indexer(labels)
    if (unknown := codes < 0).any():
        label = labels[unknown][0]
        raise RidgefuseError(
            f"{table.path}, {name_lines(table.lines[labels == label])}: no training run had '{label}' "
            f"as its '{column}'. {nearest_hint(label, known)}"
        )
    return codes


def with_columns(table: Table, added: Mapping[str, Array]) -> pd.DataFrame:
    """The table's own columns, with whole numbers written as such, followed by the `added` ones."""
    columns = {}
    for name, cells in table.frame.items():
        is_whole = cells.dtype.kind == "f" and (cells.abs() < 2**53).all() and (cells.round() == cells).all()
        if name not in added:
            columns[name] = cells.astype(int) if is_whole else cells
    return pd.DataFrame(columns | dict(added), copy=False)
