"""Accurate surrogates with honest error bars from a few expensive simulations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ridgefuse.errors import RidgefuseError as RidgefuseError
    from ridgefuse.surrogate.files import load as load
    from ridgefuse.surrogate.fitting import fit as fit
    from ridgefuse.surrogate.model import Prediction as Prediction
    from ridgefuse.surrogate.model import Surrogate as Surrogate
    from ridgefuse.surrogate.model import SurrogateSet as SurrogateSet

__version__ = "0.1.0"

# Names load on first use, so that `ridgefuse --help` imports no numerics.
_HOMES = {
    "RidgefuseError": "errors",
    "fit": "surrogate.fitting",
    "load": "surrogate.files",
    "Prediction": "surrogate.model",
    "Surrogate": "surrogate.model",
    "SurrogateSet": "surrogate.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ridgefuse' has no attribute {name!r}")
    return getattr(import_module(f"ridgefuse.{_HOMES[name]}"), name)
