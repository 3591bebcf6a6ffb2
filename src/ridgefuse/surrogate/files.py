"""Model files."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from ridgefuse.storage.artifact import read_artifact, write_artifact
from ridgefuse.surrogate.model import Surrogate, SurrogateSet

# Importing these registers every record that a model file may name. They need NumPy alone.
_RECORD_MODULES = (
    "ridgefuse.fusion.ensemble",
    "ridgefuse.fusion.linear_link",
    "ridgefuse.fusion.low_level",
    "ridgefuse.fusion.nargp",
    "ridgefuse.reduction.active",
    "ridgefuse.reference.models",
)


def save(model: Surrogate | SurrogateSet, path: str | Path) -> None:
    options = (model if isinstance(model, Surrogate) else next(iter(model.models.values()))).options
    write_artifact(path, "model", model, settings=asdict(options), seed=options.seed)


def load(path: str | Path) -> Surrogate | SurrogateSet:
    """The model saved at `path`. The file holds only numbers and text, so loading it runs no code."""
    for module in _RECORD_MODULES:
        import_module(module)
    model: Surrogate | SurrogateSet = read_artifact(path, "model")
    return model
