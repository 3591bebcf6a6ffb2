"""The one reader of users' tables."""

import re
from contextlib import suppress
from pathlib import Path

from bs4.dammit import UnicodeDammit

from ridgefuse.errors import RidgefuseError
from ridgefuse.tables.ansys import is_workbench, parse_workbench
from ridgefuse.tables.bulk import extend_to_whole_file
from ridgefuse.tables.delimited import find_separator, parse_lines
from ridgefuse.tables.table import Table
from ridgefuse.tables.workbook import read_workbook

MAX_BYTES = 2 * 1024**3
_HEAD_BYTES = 200_000
# In this order, unless a byte-order mark says otherwise.
_ENCODINGS = ["utf-8", "cp1252"]
_INVISIBLE = re.compile("\\x1b\\[[0-9;]*m|[\0\x1a\u200b\ufeff]")
_HDF5_SIGNATURE = b"\x89HDF"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: str | Path) -> Table:
    """Read delimited text, a solver's export, a workbook or HDF5. The content decides, not the suffix."""
    file = Path(path)
    try:
        return _read(file)
    except RidgefuseError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise RidgefuseError(f"{file}{joint}{error}") from error.__cause__


def _read(path: Path) -> Table:
    if not path.is_file():
        raise RidgefuseError("no such file. Check the path of the table.")
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == _HDF5_SIGNATURE:
        from ridgefuse.tables.hdf5 import read_hdf5

        return read_hdf5(path)
    if path.stat().st_size > MAX_BYTES:
        raise RidgefuseError(f"it is larger than {MAX_BYTES >> 30} GB. Split it into several files.")
    return read_workbook(path) if signature in _WORKBOOK_SIGNATURES else _read_text(path)


def _read_text(path: Path) -> Table:
    if path.stat().st_size > 10 * _HEAD_BYTES and (table := _read_in_bulk(path)):
        return table
    lines, _ = _decode(path.read_bytes())
    if is_workbench(lines):
        return parse_workbench(path, lines)
    return parse_lines(path, lines, find_separator(lines))


def _read_in_bulk(path: Path) -> Table | None:
    """A large file whose first lines show how to read all of it."""
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES) + file.readline()
    with suppress(RidgefuseError):
        lines, encoding = _decode(start)
        if not is_workbench(lines):
            separator = find_separator(lines)
            return extend_to_whole_file(parse_lines(path, lines, separator), separator, encoding)
    return None


def _decode(content: bytes) -> tuple[list[str], str]:
    """The lines of a file, and its encoding."""
    decoded = UnicodeDammit(content or b"\n", user_encodings=_ENCODINGS)
    text = _INVISIBLE.sub("", decoded.unicode_markup or "")
    if "\0" in (decoded.unicode_markup or "")[:10]:
        raise RidgefuseError("it is not text in a known encoding. Save it as CSV in UTF-8, or as xlsx.")
    return re.split(r"\r*\n|\r", text), decoded.original_encoding or _ENCODINGS[0]
