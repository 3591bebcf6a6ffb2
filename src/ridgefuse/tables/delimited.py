"""Text tables: finds the separator, and splits lines into cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ridgefuse.errors import RidgefuseError
from ridgefuse.tables.cells import is_number
from ridgefuse.tables.grid import build_table
from ridgefuse.tables.header import SAMPLE_ROWS, Body, Row, find_header
from ridgefuse.tables.table import Table

SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", SPACES)
# A spreadsheet's error value, such as #N/A, starts a row and no comment.
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|%|!|//)+")
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+)')
_NAME_WITH_UNIT = re.compile(r"\S+(?: (?:\(\S*\)|\[[^\]]*\]))?(?: @ \S+(?:(?<=,) \S+)*)?")


def parse_lines(path: Path, lines: Sequence[str], separator: str) -> Table:
    rows = split_rows(lines, separator)
    return build_table(path, rows, spaced=separator == SPACES, decimal="," if separator == ";" else "")


def find_separator(lines: Sequence[str]) -> str:
    """The separator that gives a header and leaves the most text in whole numbers."""
    sample = [line for line in lines[: 10 * SAMPLE_ROWS] if line.strip()]
    start = next((index for index, line in enumerate(sample) if not _COMMENT.match(line)), 0)
    sample = sample[max(0, start - 5) : start + 60]
    return max(_SEPARATORS, key=lambda separator: _merit(sample, separator))


def _merit(sample: Sequence[str], separator: str) -> tuple[bool, float, int]:
    try:
        split = split_rows(sample, separator)
    except RidgefuseError:
        split = split_rows([line.replace('"', "")[:10_000] for line in sample], separator)
    rows = [row for row in split if any(row.cells)]
    body = Body.of(rows)
    header = find_header(rows, body, separator == SPACES)
    # Under the header 'a,b', the line '1,5' is two numbers and not one with a decimal comma.
    if body.width == 1 and any("," in row.cells[0] and not is_number(row.cells[0]) for row in rows):
        return False, 0, 0
    digits = sum(len(cell) for row in rows if not row.is_comment for cell in row.cells if is_number(cell))
    # Spaces also split labels such as 'DP 12', so they must win clearly.
    return (
        header is not None and len(rows[header].cells) > max(body.numeric),
        digits * (0.7 if separator == SPACES else 1),
        len(rows[-1].cells) if rows and separator != SPACES else 0,
    )


def split_rows(lines: Sequence[str], separator: str) -> list[Row]:
    return _split_at_spaces(lines) if separator == SPACES else list(_split_at(separator, lines))


def _split_at(separator: str, lines: Sequence[str]) -> Iterator[Row]:
    markers = [_COMMENT.match(line) for line in lines]
    # A stray quote in a comment must not swallow the lines below it.
    balanced = (
        line.replace('"', "") if marker and line.count('"') % 2 else line
        for line, marker in zip(lines, markers, strict=True)
    )
    uncommented = (
        (line[marker.end() :] if marker else line) + "\n"
        for line, marker in zip(balanced, markers, strict=True)
    )
    reader = csv.reader(uncommented, delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if reader.line_num > start + 1 and _swallowed_rows(cells, separator):
                raise csv.Error
            if (marker := markers[start]) and cells and not cells[0]:
                cells[0] = marker[0].strip()
            yield Row(start + 1, cells, bool(marker))
            start = reader.line_num
    except csv.Error:
        raise RidgefuseError(
            f"line {start + 1} opens a quote that does not close, or has a huge cell. Correct that line."
        ) from None


def _swallowed_rows(cells: Sequence[str], separator: str) -> bool:
    inner = [line for cell in cells for line in cell.split("\n")[1:] if separator in line]
    return any(2 * sum(map(is_number, line.split(separator))) > line.count(separator) for line in inner)


def _split_at_spaces(lines: Sequence[str]) -> list[Row]:
    texts = [line[marker.end() :] if (marker := _COMMENT.match(line)) else line for line in lines]
    rows = [
        Row(number, _spaced_cells(text), len(text) < len(line))
        for number, (text, line) in enumerate(zip(texts, lines, strict=True), 1)
    ]
    body = Body.of(rows[:SAMPLE_ROWS])
    for index, row in enumerate(rows[:SAMPLE_ROWS]):
        if body.is_data(row):
            break
        if row.cells and len(row.cells) != body.width:
            rows[index] = row._replace(cells=_spaced_names(texts[index], body.width) or row.cells)
    return rows


def _spaced_cells(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _SPACED_CELL.findall(text)] if '"' in text else text.split()


def _spaced_names(text: str, width: int) -> list[str]:
    """Names that hold spaces themselves, as in COMSOL's 'T (K)', if they can be split into `width`."""
    splits = (re.split(r"\s{2,}|\t", text.strip()), _NAME_WITH_UNIT.findall(text))
    return next((names for names in splits if len(names) == width), [])
