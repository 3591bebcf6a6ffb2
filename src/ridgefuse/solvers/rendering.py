"""A run's input files and arguments."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ridgefuse.errors import RidgefuseError, nearest_hint
from ridgefuse.solvers.definition import PLACEHOLDER, Definition, Point

INPUTS_FILE = "inputs.json"
# Decks are not always UTF-8. Their other bytes pass through unchanged.
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape"}


def fill_arguments(arguments: Sequence[str], values: Point) -> list[str]:
    """Each argument stays one argument, whatever its values hold."""

    def fill(match: re.Match[str]) -> str:
        literal, name, style = match.groups()
        try:
            return literal or (format(values[name], style or "") if name in values else match[0])
        except ValueError as error:
            raise RidgefuseError(f"solver.command: {match[0]}: {error}. Correct its format.") from None

    return [PLACEHOLDER.sub(fill, argument) for argument in arguments]


def rendered_name(template: Path) -> str:
    return template.name.removesuffix(".j2").removesuffix(".template")


def write_inputs(definition: Definition, point: Point, threads: int, folder: Path) -> None:
    (folder / INPUTS_FILE).write_text(json.dumps(point))
    for path in map(Path, definition.files):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
    values = {"threads": threads, "inputs": point, **point}
    for path in map(Path, definition.templates):
        try:
            text = _environment().from_string(path.read_text(**_TEXT)).render(values)
        except Exception as error:  # A template's expressions can raise anything.
            raise RidgefuseError(f"{path} cannot be filled at {point}: {error}. Correct it.") from None
        target = folder / rendered_name(path)
        target.write_text(text.removeprefix("\ufeff"), **_TEXT)
        target.chmod(path.stat().st_mode | 0o200)


def check_template(path: Path, names: Sequence[str]) -> None:
    """Refuse a template that cannot work before any run is spent on it."""
    from jinja2 import TemplateSyntaxError, meta

    if path.is_dir():
        raise RidgefuseError(
            f"solver.templates: {path} is a folder. List the files in it that are templates."
        )
    text = path.read_text(**_TEXT)
    try:
        used = meta.find_undeclared_variables(_environment().parse(text))
    except TemplateSyntaxError as error:
        raise RidgefuseError(f"{path}, line {error.lineno}: {error.message}. Correct the template.") from None
    for name in sorted(used - {*names, "inputs"}):
        raise RidgefuseError(f"{path} uses '{name}', which is no input. {nearest_hint(name, names)}")
    for name in names:
        if name not in used and re.search(rf"(?<![{{$])\{{{re.escape(name)}\}}", text):
            raise RidgefuseError(f"{path} holds {{{name}}}. In a template, write {{{{ {name} }}}}.")


def _environment() -> Any:
    from jinja2 import StrictUndefined, sandbox  # Slow to import, and many solvers have no template.

    return sandbox.SandboxedEnvironment(
        undefined=StrictUndefined, keep_trailing_newline=True, trim_blocks=True
    )
