"""From a fidelity's settings to its definition: find its files and decide what identifies it."""

import ast
import shlex
import shutil
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path

from ridgefuse.errors import RidgefuseError, nearest_hint
from ridgefuse.solvers.definition import PLACEHOLDER, Definition, path_digest
from ridgefuse.solvers.rendering import check_template
from ridgefuse.solvers.settings import Fidelity

_SCRIPT_SUFFIXES = {".py", ".sh", ".bash", ".m", ".jl", ".r", ".pl", ".tcl", ".js", ".lua", ".jar"}
_SHELL_OPERATORS = {"|", "||", "&&", "&", ";", ">", ">>", "<", "2>", "2>&1", "&>"}


def define(settings: Fidelity, inputs: Sequence[str], outputs: Sequence[str], base: Path) -> Definition:
    """The definition of a solver whose relative paths start at the folder `base`."""
    for name in settings.read.keys() - set(outputs):
        raise RidgefuseError(f"solver.read names '{name}', which is no output. {nearest_hint(name, outputs)}")
    for name in settings.constants.keys() & set(inputs):
        raise RidgefuseError(f"'{name}' is both an input and one of solver.constants. Remove one of them.")
    names = [*inputs, *settings.constants, "threads"]
    templates = [_existing(base, name, "templates") for name in settings.templates]
    files = [_existing(base, name, "files") for name in settings.files]
    for template in templates:
        check_template(template, names)

    arguments: list[str] = []
    program: list[Path] = []
    if settings.function:
        arguments, program = _function_call(settings.function, base)
        words = ["function", settings.function.rpartition(":")[2]]
    elif settings.command:
        words = _split(settings.command, names)
        arguments, words, program = _find_files(words, base, {path.name for path in (*templates, *files)})
    else:
        words = ["by hand", str(settings.by_hand)]

    groups = {"program": _with_imports(program), "templates": templates, "files": files}
    sources = {str(path): path_digest(path) for paths in groups.values() for path in paths}
    contents = {group: sorted([p.name, sources[str(p)]] for p in paths) for group, paths in groups.items()}
    paths = [] if settings.function else [word.split("=", 1)[-1] for word in arguments]
    return Definition(
        identity={"command": words, "version": settings.version, **contents},
        outputs=list(outputs),
        arguments=arguments,
        patterns={name: [rule.file, rule.pattern] for name, rule in settings.read.items()},
        constants=dict(settings.constants),
        templates=[str(path) for path in templates],
        files=[str(path) for path in files],
        sources=sources,
        mentioned=[path for path in paths if path.startswith("/") and path not in sources],
        timeout=settings.timeout,
        give_up_after=settings.give_up_after,
    )


def _existing(base: Path, name: str, key: str) -> Path:
    path = (base / Path(name).expanduser()).absolute()
    if not path.exists():
        raise RidgefuseError(f"solver.{key}: {path} does not exist. Paths start at the config's folder.")
    return path


def _split(command: str | Sequence[str], names: Sequence[str]) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise RidgefuseError(f"solver.command: {error}. Check its quotes, or write it as a list.") from None
    if not words:
        raise RidgefuseError("solver.command is empty. Name the program to run.")
    for word in words:
        if word in _SHELL_OPERATORS:
            raise RidgefuseError(
                f"solver.command holds '{word}', but no shell runs it. Put pipes and redirections in a "
                "script. What the solver prints is kept in solver.log."
            )
        for _, name, _ in PLACEHOLDER.findall(word):
            if name.isidentifier() and name not in names:
                raise RidgefuseError(
                    f"solver.command uses {{{name}}}, which is no input. {nearest_hint(name, names)} "
                    "Double the braces to keep them as text."
                )
    return words


def _find_files(words: list[str], base: Path, copied: set[str]) -> tuple[list[str], list[str], list[Path]]:
    """The words as they are run, the words as they identify the solver, and the files that they name."""
    arguments, identity, program = list(words), list(words), []
    for index, word in enumerate(words):
        option, equals, name = word.partition("=") if word.startswith("-") else ("", "", word)
        if name.removeprefix("./") in copied or (len(name.encode()) > 255 and not name.startswith("/")):
            continue
        path = (base / (Path(name).expanduser() if name.startswith("~/") else name)).absolute()
        if index == 0 and "/" not in name:
            path = Path(shutil.which(name) or path)
            # An installed program counts by its name, so that a new environment repeats no run.
            if name.startswith("python") or not path.is_file() or not _is_script(path):
                continue
        if path.is_file() and (index == 0 or not name.startswith("/") or _is_script(path)):
            arguments[index], identity[index] = f"{option}{equals}{path}", f"{option}{equals}{path.name}"
            program.append(path)
        elif index > 0 and words[index - 1] == "-m" and (module := _find_module(name, base)):
            program.append(module)
        elif path.suffix in _SCRIPT_SUFFIXES and index < 2 and not any(c.startswith(name) for c in copied):
            _existing(base, name, "command")
    return arguments, identity, program


def _is_script(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() in _SCRIPT_SUFFIXES or file.read(2) == b"#!"


def _function_call(function: str, base: Path) -> tuple[list[str], list[Path]]:
    home, _, name = function.rpartition(":")
    path = _existing(base, home, "function") if home.endswith(".py") else _find_module(home, base)
    if path is None:
        raise RidgefuseError(f"solver.function: '{function}' was not found. Write it as 'file.py:name'.")
    folder, module = (path.parent, path.stem) if home.endswith(".py") else (base.absolute(), home)
    return [sys.executable, "-m", "ridgefuse.solvers.call", str(folder), module, name], [path]


def _find_module(module: str, base: Path) -> Path | None:
    """The source of a module beside the config or installed, found without importing it."""
    search, origin = [str(base.absolute()), *sys.path], None
    for part in module.split("."):
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            return None
        search, origin = list(spec.submodule_search_locations or []), spec.origin
    return Path(origin) if origin else None


def _with_imports(paths: Sequence[Path]) -> list[Path]:
    """`paths`, and the user's own modules that Python scripts among them import, however indirectly."""
    found = list(paths)
    roots = {path.parent for path in paths}
    roots |= {parent.parent for path in paths for parent in path.parents if (parent / "__init__.py").exists()}
    for path in found:
        for parts, level in _imported_names(path) if path.suffix == ".py" else []:
            for root in [path.parents[level - 1]] if level else roots:
                for stem in (root.joinpath(*parts[:length]) for length in range(1, len(parts) + 1)):
                    candidates = (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")
                    found += [module for module in candidates if module.is_file() and module not in found]
    return found


def _imported_names(script: Path) -> list[tuple[list[str], int]]:
    try:
        nodes = list(ast.walk(ast.parse(script.read_bytes())))
    except (SyntaxError, ValueError):
        return []  # It may be meant for a solver's own Python 2.
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [(alias.name.split("."), 0) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            names += [([*package, alias.name], node.level) for alias in node.names]
    return names
