"""Excel workbooks."""

from dataclasses import replace
from pathlib import Path

from ridgefuse.errors import RidgefuseError
from ridgefuse.tables.cells import is_number
from ridgefuse.tables.grid import build_table
from ridgefuse.tables.header import Row
from ridgefuse.tables.table import Table


def read_workbook(path: Path) -> Table:
    """The visible sheet that holds the most numbers."""
    sheets = _sheets(path)
    title = max(sheets, key=lambda name: sum(is_number(cell) for row in sheets[name] for cell in row.cells))
    width = max((len(row.cells) for row in sheets[title]), default=0)
    rows = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in sheets[title]]
    table = build_table(path, rows, decimal=".")
    if others := [name for name in sheets if name != title and sheets[name]]:
        note = f"Read the sheet '{title}', which holds the most numbers, and not: {', '.join(others)}."
        return replace(table, notes=(note, *table.notes))
    return table


def _sheets(path: Path) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in visible]
        values = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except CalamineError as error:
        raise RidgefuseError(
            "it is damaged, encrypted or no workbook. Save it again as xlsx or CSV."
        ) from error
    return {
        name: [Row(line, [_text(cell) for cell in cells]) for line, cells in enumerate(rows, 1)]
        for name, rows in values.items()
    }


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    # With an exponent, 1.234 cannot be taken for a number with a thousands separator.
    return str(int(cell)) if cell.is_integer() else f"{cell:.17e}"
