"""Ansys Workbench's design point exports, which keep names, units and history in comments."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ridgefuse.errors import RidgefuseError
from ridgefuse.tables.delimited import find_separator, parse_lines, split_rows
from ridgefuse.tables.names import split_unit
from ridgefuse.tables.table import Table

_DEFINITIONS = re.compile(r'"?#[\s"]*([,;\t])\s*"?P\d+ - ')
_HEADER = re.compile(r'"?Name"?[,;\t]\s*"?P\d+\b')
_INVALIDATION = re.compile(r'"?#.*invalidated design point results')


def is_workbench(lines: Sequence[str]) -> bool:
    return any(map(_DEFINITIONS.match, lines[:100])) and any(map(_HEADER.match, lines[:100]))


def parse_workbench(path: Path, lines: Sequence[str]) -> Table:
    """The design points that still hold, under the parameters' own names."""
    header = _last(_HEADER, lines)
    invalidation = _last(_INVALIDATION, lines)
    start = max(header, invalidation)
    is_point = [bool(line.strip('",;\t ')) and not re.match(r'"?(#|Name\b)', line) for line in lines]
    if not any(is_point[start + 1 :]):
        raise RidgefuseError(f"no design points follow line {start + 1}. Update them in Workbench.")
    current = [line if index == header or index > start else "" for index, line in enumerate(lines)]
    separator = find_separator(current)
    table = _with_real_names(parse_lines(path, current, separator), lines[_last(_DEFINITIONS, lines)])
    if earlier := sum(is_point[:start]):
        change = "invalidated their results" if any(is_point[:invalidation]) else "changed the parameters"
        note = f"Left out {earlier} design points above line {start + 1}: Workbench {change}."
        return replace(table, notes=(note, *table.notes))
    return table


def _last(pattern: re.Pattern[str], lines: Sequence[str]) -> int:
    return max((index for index, line in enumerate(lines) if pattern.match(line)), default=0)


def _with_real_names(table: Table, definitions: str) -> Table:
    separator = re.split(r'\s*"?P\d+ - ', definitions, maxsplit=1)[0][-1:].strip(' "#') or "\t"
    cells = split_rows([definitions], separator)[0].cells
    defined = {cell.split(" - ")[0]: split_unit(cell.split(" - ", 1)[1]) for cell in cells if " - " in cell}
    real = [name for name, _ in defined.values()]
    names, units = {}, {}
    aliases: dict[str, str] = {}
    for code in set(defined) & set(table.names):
        name, unit = defined[code]
        names[code] = name if real.count(name) == 1 and name not in table.names else f"{code} - {name}"
        units[names[code]] = unit or table.unit(code)
        aliases |= dict.fromkeys((code, f"{code} - {name}", f"{code} - {name} [{unit}]"), names[code])
    return replace(table, frame=table.frame.rename(columns=names), units=units, aliases=aliases)
