"""Digests of data files and of the source code that a function can reach."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_MODULE_NAME = re.compile(r"\bridgefuse(?:\.\w+)+")
_FROM_IMPORT = re.compile(r"from (ridgefuse[\w.]*) import (\([^)]*\)|.*)")


def text_digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _module_path(module: str) -> Path:
    return _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _source(module: str) -> str:
    return _module_path(module).read_text(encoding="utf-8")


@cache
def _named_modules(module: str) -> frozenset[str]:
    """The modules that `module` names anywhere, so lazy imports count too."""
    source = _source(module)
    names = set(_MODULE_NAME.findall(source))
    for package, imported in _FROM_IMPORT.findall(source):
        names.update(f"{package}.{name}" for name in re.findall(r"\w+", imported))
    return frozenset(name for name in names if _module_path(name).is_file())


@cache
def reachable_modules(functions: tuple[str, ...]) -> tuple[str, ...]:
    """Every ridgefuse module that the `functions`, each given as "module:name", may run."""
    found: set[str] = set()
    waiting = {function.partition(":")[0] for function in functions}
    while waiting:
        found |= waiting
        waiting = {name for module in waiting for name in _named_modules(module)} - found
    return tuple(sorted(found))


@cache
def code_digest(functions: tuple[str, ...]) -> str:
    modules = reachable_modules(functions)
    folders = sorted({_module_path(module).parent for module in modules})
    templates = [path for folder in folders for path in sorted(folder.glob("templates/*"))]
    return text_digest("\0".join([*functions, *map(_source, modules), *map(file_digest, templates)]))


def record_modules(functions: tuple[str, ...]) -> list[str]:
    """The modules to import before reading what the `functions` returned."""
    return [module for module in reachable_modules(functions) if "\n@record(" in _source(module)]
