"""The HDF5 file that holds a model or a stage's result. docs/formats.md describes the layout."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ridgefuse.errors import RidgefuseError
from ridgefuse.records import Array
from ridgefuse.storage.atomic import atomic_path
from ridgefuse.storage.tree import from_tree, to_tree

FORMAT_VERSION = 1
_VERSIONED_PACKAGES = ("ridgefuse", "numpy", "scipy", "h5py", "torch", "GPy", "emukit", "athena")


def write_artifact(
    path: str | Path, kind: str, content: Any, *, settings: Mapping[str, Any], seed: int
) -> None:
    """Store `content`, any nesting of records, string-keyed dicts, sequences, arrays and scalars."""
    arrays: dict[str, Array] = {}
    tree = json.dumps(to_tree(content, arrays)).encode()
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in _VERSIONED_PACKAGES}
    with atomic_path(path) as temporary, h5py.File(temporary, "w", locking=False) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["kind"] = kind
        file.attrs["seed"] = seed
        file.attrs["settings"] = json.dumps(settings, default=str)
        file.attrs["versions"] = json.dumps({name: found for name, found in versions.items() if found})
        for name, array in {"tree": np.frombuffer(tree, dtype=np.uint8), **arrays}.items():
            file.create_dataset(name, data=array, fletcher32=array.ndim > 0 and array.size > 0)


def read_artifact(path: str | Path, kind: str) -> Any:
    """The content stored at `path`. The modules that define its records must have been imported."""
    if not Path(path).is_file():
        raise RidgefuseError(f"{path}: no such file. Check the path of the {kind} file.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs["format_version"] > FORMAT_VERSION:
                raise RidgefuseError(
                    f"{path} has format version {file.attrs['format_version']}, newer than the version "
                    f"{FORMAT_VERSION} that this ridgefuse reads. Upgrade ridgefuse."
                )
            if file.attrs["kind"] != kind:
                raise RidgefuseError(f"{path} holds a '{file.attrs['kind']}'. Give a {kind} file instead.")
            return from_tree(json.loads(file["tree"][()].tobytes()), lambda name: np.asarray(file[name][()]))
    except RidgefuseError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise RidgefuseError(
            f"{path} is truncated, damaged or not a ridgefuse {kind} file. Copy or compute it again."
        ) from error
