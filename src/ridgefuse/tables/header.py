"""Finds the header and the unit row among titles, comments and data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ridgefuse.tables.cells import is_number, is_word

SAMPLE_ROWS = 300
_SYMBOL = (
    r"(?:[GMkcdmµμun]?(?:m|g|s|N|Pa|Hz|W|J|K|V|A|T|L|l|Nm|bar|rad|mol|Wh)|°[CF]?|deg(?:ree)?s?[CF]?|C|F|%"
    r"|rpm|min|h|sec|in|ft|lbf?|[pk]si|t|dB|counts?|1)(?:\^?-?\d|[²³])?"
)
_UNIT = re.compile(rf"\[.*\]|\(.*\)|[-–—]*|(?i:units?|none)|(?:{_SYMBOL}[ */·.()-]*){{1,4}}")


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool = False


@dataclass(frozen=True)
class Body:
    """The shape of the data rows: how many cells they have, and which of those are numbers."""

    width: int
    numeric: tuple[int, ...]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Body":
        data = [row.cells for row in rows if not row.is_comment and any(map(is_number, row.cells))]
        widths = Counter(len(cells) for cells in data)
        # Weighted by width, so that lines such as 'Nodes,100' and runs cut short do not set the shape.
        width = max(widths, key=lambda size: size * widths[size], default=0)
        full = [cells for cells in data if len(cells) == width]
        counts = [sum(is_number(cells[index]) for cells in full) for index in range(width)]
        return cls(width, tuple(index for index, count in enumerate(counts) if 2 * count >= len(full)))

    def is_data(self, row: Row) -> bool:
        numbers = sum(is_number(row.cells[index]) for index in self.numeric if index < len(row.cells))
        return not row.is_comment and 3 * numbers > 2 * len(self.numeric)

    def named(self, row: Row) -> int:
        """How many of the numeric columns the row gives a name."""
        cells = [row.cells[index] for index in self.numeric if index < len(row.cells)]
        return sum(is_word(cell) or cell.isalpha() for cell in cells) if any(map(is_word, cells)) else 0

    def could_be_header(self, row: Row, exact: bool) -> bool:
        """`exact` asks for one cell a column, as only that aligns names that are split at spaces."""
        if len(row.cells) != self.width if exact else len(row.cells) <= max(self.numeric, default=0):
            return False
        numbers = sum(map(is_number, row.cells))
        return self.named(row) > 0 and 2 * self.named(row) >= len(self.numeric) and numbers < self.named(row)


def is_unit_row(row: Row) -> bool:
    """Whether most cells are units, and none is a value."""
    filled = [cell for cell in row.cells if cell]
    if any(is_number(cell) and cell != "1" for cell in filled) or set(filled) <= {"1"}:
        return False
    return 2 * sum(len(cell) < 30 and bool(_UNIT.fullmatch(cell)) for cell in filled) >= len(filled)


def find_header(rows: Sequence[Row], body: Body, exact: bool) -> int | None:
    """The position of the header: the last row before the data that names its columns and is no unit row."""
    first_data = next((index for index, row in enumerate(rows) if body.is_data(row)), len(rows))
    candidates = [index for index in range(first_data) if body.could_be_header(rows[index], exact)]
    if not candidates:
        return None
    candidates = [i for i in candidates if not (i - 1 in candidates and _has_units_below(rows, i - 1, body))]
    return max(candidates, key=lambda index: (body.named(rows[index]), not rows[index].is_comment, index))


def _has_units_below(rows: Sequence[Row], index: int, body: Body) -> bool:
    above, below = rows[index], rows[index + 1]
    names, units = ([cell for cell in row.cells if cell] for row in (above, below))
    if body.named(above) < body.named(below) or len(set(names)) < len(names) or names[0].endswith(":"):
        return False
    if above.is_comment:
        return below.is_comment and all(map(_UNIT.fullmatch, units))
    return is_unit_row(below) or len(set(units)) < len(units)
