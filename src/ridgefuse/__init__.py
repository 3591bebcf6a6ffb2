"""Accurate surrogates with honest error bars from a few expensive simulations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ridgefuse.errors import RidgefuseError as RidgefuseError

__version__ = "0.1.0"

# Names load on first use, so that `ridgefuse --help` imports no numerics.
_HOMES = {
    "RidgefuseError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ridgefuse' has no attribute {name!r}")
    return getattr(import_module(f"ridgefuse.{_HOMES[name]}"), name)
