"""Finds the columns that hold an output's derivatives."""

import re
from collections.abc import Sequence

from ridgefuse.errors import RidgefuseError
from ridgefuse.tables.names import fold, split_unit
from ridgefuse.tables.table import Table

DEFAULT_PATTERNS = ("d{output}_d{input}", "d{output}/d{input}")


def gradient_columns(table: Table, pattern: str, output: str, inputs: Sequence[str]) -> dict[str, str]:
    """The column of the derivative by each input that has one.

    In `pattern`, {output} and {input} stand for names, {index} for an input's position from 1, and * for
    any text. With neither {input} nor {index}, the matching columns follow the order of the inputs.
    """
    if "{input}" not in pattern and "{index}" not in pattern:
        found = _matches(table, pattern, output, "", "")
        if len(found) != len(inputs):
            raise RidgefuseError(
                f"{table.path}: the gradient pattern '{pattern}' matches {len(found)} columns, but there are "
                f"{len(inputs)} inputs. Use a pattern such as '{DEFAULT_PATTERNS[0]}', or name the inputs."
            )
        return dict(zip(sorted(inputs, key=table.names.index), found, strict=True))
    columns: dict[str, str] = {}
    for index, name in enumerate(sorted(inputs, key=table.names.index), 1):
        found = _matches(table, pattern, output, _literal(name), f"0*{index}")
        # Inputs such as T and t differ in letter case alone.
        found = [column for column in found if len(found) == 1 or split_unit(name)[0] in column]
        if len(found) > 1:
            raise RidgefuseError(f"{table.path}: {found} all match '{pattern}'. Give a narrower pattern.")
        columns |= dict.fromkeys([name], found[0]) if found else {}
    return columns


def pattern_columns(table: Table, pattern: str, output: str) -> list[str]:
    """Every column that the pattern can name, before the inputs are known."""
    any_input = "|".join(_literal(name) for name in table.names)
    return _matches(table, pattern, output, f"(?:{any_input})", r"\d+")


def _literal(name: str) -> str:
    return re.escape(fold(split_unit(name)[0]))


def _matches(table: Table, pattern: str, output: str, input_regex: str, index_regex: str) -> list[str]:
    fields = {"{output}": _literal(output), "{input}": input_regex, "{index}": index_regex, "*": ".*"}
    parts = re.split(r"(\{output\}|\{input\}|\{index\}|\*)", pattern)
    regex = re.compile(
        "".join(fields.get(part, re.escape(fold(part))) for part in parts) + r"(\[.*\]|\(.*\))?"
    )
    return [name for name in table.names if name != output and regex.fullmatch(fold(name))]
