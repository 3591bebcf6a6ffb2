"""The user's other source files that a script uses, found by reading it and never by running it."""

import ast
import re
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path

SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".m", ".jl", ".R", ".r", ".pl", ".tcl", ".js", ".lua", ".jar"}
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")


def is_script(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix in SCRIPT_SUFFIXES or file.read(2) == b"#!"


def find_module(module: str, base: Path) -> Path | None:
    """The source of a module that is in the folder `base` or installed."""
    search, origin = [str(base.absolute()), *sys.path], None
    for part in module.split("."):
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            return None
        search, origin = list(spec.submodule_search_locations or []), spec.origin
    return Path(origin) if origin else None


def with_dependencies(paths: Sequence[Path]) -> list[Path]:
    """`paths`, and what the scripts among them import or call, however indirectly."""
    found = list(dict.fromkeys(paths))
    roots = {path.parent for path in paths}
    for path in filter(is_script, found):
        for used in _imported(path, roots) if path.suffix == ".py" else _called(path):
            if used not in found and is_script(used):
                found.append(used)
    return found


def _called(script: Path) -> Iterator[Path]:
    """The scripts beside this one that it names outside its comments."""
    text = re.sub(r"(?m)^\s*#.*", "", script.read_text(encoding="utf-8", errors="replace"))
    for name in re.findall(r"[\w.-]{1,100}\.\w{1,4}\b", text):
        if Path(name).suffix in SCRIPT_SUFFIXES:
            yield script.with_name(name)


def _imported(script: Path, roots: set[Path]) -> Iterator[Path]:
    """Where each import might lead. Of installed packages, only the script's own is followed."""
    packages = {folder.parent for folder in script.parents if (folder / "__init__.py").exists()}
    for parts, level in _import_names(script):
        for root in script.parents[level - 1 : level] if level else {*roots, *packages, script.parent}:
            if root.name in _LIBRARY_FOLDERS and not script.is_relative_to(root / parts[0]):
                continue
            for stem in (root.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)):
                yield from (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")


def _import_names(script: Path) -> Iterator[tuple[list[str], int]]:
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError):
        return  # It may be meant for a solver's own Python 2.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name.split("."), 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            yield from (([*package, alias.name], node.level) for alias in node.names)
