"""Rows of cells, from a text file or a sheet, as a table."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ridgefuse.errors import RidgefuseError
from ridgefuse.tables.cells import as_label, decimal_marks, is_number, is_word, parse_column
from ridgefuse.tables.header import SAMPLE_ROWS, Body, Row, find_header, is_unit_row
from ridgefuse.tables.names import fold, name_lines
from ridgefuse.tables.table import Table

MAX_COLUMNS = 20_000
SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|std?\.? ?(dev)?|count):?",
    re.IGNORECASE,
)


def build_table(path: Path, rows: Sequence[Row], *, spaced: bool = False, decimal: str = "") -> Table:
    """`spaced` rows were split at white space. `decimal` is the mark to assume if no cell proves one."""
    rows = [row for row in rows if any(row.cells)]
    body = Body.of(rows[:SAMPLE_ROWS])
    if body.width > MAX_COLUMNS:
        raise RidgefuseError(f"it has over {MAX_COLUMNS:,} columns. Put each run in a row of its own.")
    start = _header_position(rows, body, spaced)
    header, below = rows[start], rows[start + 1 :]
    unit_row = below.pop(0) if below and is_unit_row(below[0]) and not body.is_data(below[0]) else Row(0, [])
    data, notes = _data_rows(header, unit_row, below, body, spaced)
    if skipped := [row.line for row in rows[:start] if not row.is_comment]:
        notes.insert(0, f"The header is line {header.line}; {name_lines(skipped)} above it left out.")
    lines = [row.line for row in data]
    marks = decimal_marks(cell for row in data[:SAMPLE_ROWS] for cell in row.cells) or set(decimal)
    columns, units = {}, {}
    for index, cells in enumerate(zip(*(row.cells for row in data), strict=True)):
        name = " ".join(as_label(header.cells[index]).split())
        if not name and not any(cells):
            continue
        name = name or f"unnamed {index + 1}"
        if name in columns:
            raise RidgefuseError(f"line {header.line}: two columns are named '{name}'. Rename one of them.")
        columns[name], unit = parse_column(name, cells, lines, marks)
        units[name] = unit or _stated_unit(unit_row, index)
    units = {name: unit for name, unit in units.items() if unit}
    return Table(pd.DataFrame(columns), path, np.array(lines), tuple(notes), units)


def _header_position(rows: Sequence[Row], body: Body, spaced: bool) -> int:
    plain = [index for index, row in enumerate(rows) if not row.is_comment]
    if not plain:
        raise RidgefuseError("it holds no rows. Give a table with a header and a row for each run.")
    if not body.numeric:
        return plain[0]
    found = find_header(rows[:SAMPLE_ROWS], body, spaced)
    if found is not None:
        return found
    first = rows[plain[0]]
    if not any(map(is_number, first.cells)):
        raise RidgefuseError(
            f"line {first.line}: the header has {sum(map(bool, first.cells))} names, but the rows have "
            f"{body.width} cells. Name every column, and quote names or numbers that hold the separator."
        )
    raise RidgefuseError(
        f"the header is missing: line {first.line} already holds numbers. Add a line that names the columns."
    )


def _stated_unit(unit_row: Row, index: int) -> str:
    cell = unit_row.cells[index] if index < len(unit_row.cells) else ""
    unit = cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()") else cell
    return "" if unit.lower() in ("-", "1", "unit", "units", "none") else unit


def _data_rows(
    header: Row, unit_row: Row, rows: Sequence[Row], body: Body, spaced: bool
) -> tuple[list[Row], list[str]]:
    """The runs, each with one cell a column, and notes on the other rows."""
    header.cells.extend([""] * (body.width - len(header.cells)))
    width = len(header.cells)
    last_run = next((row.line for row in reversed(rows) if _is_run(row, body)), 0)
    data: list[Row] = []
    left_out: dict[str, list[int]] = {}
    for row in rows:
        if row.is_comment:
            reason = "commented out" if body.is_data(Row(row.line, row.cells)) else ""
        elif row.cells == unit_row.cells or _repeats_header(row, header):
            reason = ""
        elif row.line > last_run and body.numeric:
            reason = "a summary or text below the table"
        elif len(row.cells) != width and _is_ragged(row, width, body, spaced):
            reason = "incomplete, so its cells cannot be matched to columns"
        else:
            data.append(row if len(row.cells) == width else Row(row.line, (row.cells + [""] * width)[:width]))
            continue
        if reason:
            left_out.setdefault(reason, []).append(row.line)
    if not data:
        raise RidgefuseError(f"no rows follow the header on line {header.line}. Add a row for each run.")
    return data, [f"Left out {name_lines(lines)}: {reason}." for reason, lines in left_out.items()]


def _is_run(row: Row, body: Body) -> bool:
    first = next(cell for cell in row.cells if cell)
    return not row.is_comment and not SUMMARY.fullmatch(first) and any(map(is_number, row.cells))


def _repeats_header(row: Row, header: Row) -> bool:
    """Whether the header comes again, as in files that were joined end to end."""
    if not is_word(row.cells[-1] or row.cells[0]):
        return False
    cells, names = ([fold(cell) for cell in each.cells if cell] for each in (row, header))
    if cells != names and 2 * len(set(cells) & set(names)) > len(names):
        raise RidgefuseError(
            f"line {row.line} is a second header that differs from line {header.line}. "
            "Keep one table in a file."
        )
    return cells == names


def _is_ragged(row: Row, width: int, body: Body, spaced: bool) -> bool:
    if spaced:
        return True
    if any(row.cells[width:]):
        raise RidgefuseError(
            f"line {row.line} has {len(row.cells)} cells, but the header has {width}. "
            "Quote cells that hold the separator, or remove the extra ones."
        )
    return len(row.cells) <= max(body.numeric, default=-1)
