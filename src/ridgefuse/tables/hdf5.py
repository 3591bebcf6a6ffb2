"""Tables in HDF5: a dataset for each column, matrices of columns, or a compound dataset."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from ridgefuse.errors import RidgefuseError
from ridgefuse.records import Array
from ridgefuse.tables.table import Table

MAX_CELLS = 250_000_000


def read_hdf5(path: Path) -> Table:
    try:
        with h5py.File(path, "r", locking=False) as file:
            if "format_version" in file.attrs and "kind" in file.attrs:
                raise RidgefuseError(f"it holds a ridgefuse {file.attrs['kind']}. Give a table instead.")
            columns = _columns(file)
    except OSError as error:
        raise RidgefuseError("it is a truncated or damaged HDF5 file. Copy or write it again.") from error
    lengths = [len(values) for values in columns.values()]
    if not any(lengths):
        raise RidgefuseError(
            "it holds no columns. Store a dataset for each column, with a value for each run."
        )
    count = max(lengths, key=lambda length: length * lengths.count(length))
    kept = {name: values for name, values in columns.items() if len(values) == count}
    short = [name.rpartition("/")[2] for name in kept]
    names = [last if short.count(last) == 1 else name for name, last in zip(kept, short, strict=True)]
    others = ", ".join(name for name in columns if name not in kept)
    notes = (f"Left out datasets that do not have {count} rows: {others}.",) if others else ()
    frame = pd.DataFrame(dict(zip(names, map(_cells, kept.values()), strict=True)))
    return Table(frame, path, np.arange(1, count + 1), notes, aliases=dict(zip(kept, names, strict=True)))


def _columns(file: h5py.File) -> dict[str, Array]:
    names: list[str] = []
    file.visit(names.append)
    datasets = {name: file[name] for name in names if getattr(file[name], "ndim", 0) in (1, 2)}
    if sum(dataset.size for dataset in datasets.values()) > MAX_CELLS:
        raise RidgefuseError(f"it holds over {MAX_CELLS:,} values. Copy the table to a file of its own.")
    columns: dict[str, Array] = {}
    for name, dataset in datasets.items():
        if "pandas_type" in dataset.parent.attrs:
            columns |= _pandas_block(name, dataset)
        elif dataset.dtype.names:
            columns |= {f"{name}/{field}": dataset[field].ravel() for field in dataset.dtype.names}
        elif dataset.ndim == 1 or dataset.shape[1] == 1:
            columns[name] = dataset[()].ravel()
        else:
            columns |= dict(zip(_matrix_names(name, dataset), dataset[()].T, strict=True))
    return columns


def _pandas_block(name: str, dataset: Any) -> dict[str, Array]:
    """The columns of one block of DataFrame.to_hdf, which pickles all but numbers."""
    if dataset.dtype.names or dataset.dtype.kind == "O":
        raise RidgefuseError("pandas pickled part of it, and loading that could run code. Save it as CSV.")
    if not name.endswith("_values"):
        return {}
    labels = _cells(dataset.file[name.removesuffix("values") + "items"][()])
    return {f"{name}/{label}": values for label, values in zip(labels, dataset[()].T, strict=True)}


def _matrix_names(name: str, dataset: Any) -> list[str]:
    for key in ("columns", "column_names", "names", "labels"):
        if np.shape(dataset.attrs.get(key)) == dataset.shape[1:]:
            return [f"{name}/{label}" for label in _cells(np.asarray(dataset.attrs[key]))]
    return [f"{name}{index + 1}" for index in range(dataset.shape[1])]


def _cells(values: Array) -> Array:
    if values.dtype.kind in "fiu":
        return values.astype(float)
    texts = [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in values]
    return np.array([text.strip() for text in texts], dtype=object)
