"""Read the sheets of a workbook."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as CompressionError

import numpy as np

from cdarel.inputs.cells import UNCALCULATED, text
from cdarel.inputs.sources.header import HEAD_ROWS, Expected, build, find_header
from cdarel.inputs.sources.workbook_repairs import (
    FAR_CELLS,
    MOST_EMPTY_CELLS,
    repaired,
)
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_DIGITS = {float(digit): str(digit) for digit in range(10)}


def read_workbook(path: Path, expected: Expected) -> dict[str, Table | CdarelError | None]:
    """Each sheet's table: None if it is empty, and the error if it cannot be read."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets: dict[str, Table | CdarelError | None] = {}
    try:
        with CalamineWorkbook.from_object(repaired(path)) as book:
            for about in book.sheets_metadata:
                source = f"{path}, sheet {about.name}" if len(book.sheet_names) > 1 else str(path)
                try:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                    table = _table(source, sheet, expected)
                    is_hidden = about.visible != SheetVisibleEnum.Visible
                    sheets[about.name] = table and replace(table, is_hidden=is_hidden)
                except CalamineError as error:
                    sheets[about.name] = CdarelError(f"{source} cannot be read: {error}.")
                except CdarelError as error:
                    sheets[about.name] = error
    except (CalamineError, BadZipFile, CompressionError) as error:
        raise CdarelError(f"{path} cannot be read as a workbook: {error}.") from None
    return sheets


def _table(source: str, sheet: Any, expected: Expected) -> Table | None:
    rows, columns = (size + 1 for size in sheet.end or (0, 0))
    if rows * columns > 5 * MOST_EMPTY_CELLS:
        raise CdarelError(
            f"{source} reaches to row {rows:,} and column {columns:,}. Delete any cells far from "
            "the table, or save it as CSV."
        )
    # An error such as #REF! must not pass for a missing answer, as it would through pandas.
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    notes = []
    if grid and str(grid[-1][0]).startswith(FAR_CELLS):
        far = grid.pop()[0].removeprefix(FAR_CELLS).split()
        if len(far) > 3:
            raise CdarelError(f"{source} has cells far from the table, as at {far[0]}. Move them.")
        notes.append(f"Left out {', '.join(far)} of {source}, far from the table.")
    cells = np.array([list(map(_cell_text, row)) for row in grid], dtype=object)
    if not cells.any():
        return None
    head = cells[:HEAD_ROWS].tolist()
    header, start = find_header(head, expected)
    table = build(
        source, None if header is None else head[header], list(cells[start:].T), head[:start]
    )
    return replace(table, has_formulas=bool((cells == UNCALCULATED).any())).noting(*notes)


def _cell_text(cell: Any) -> str:
    """Nearly every cell is a digit. TRUE equals 1 too, but is written otherwise."""
    return _DIGITS[cell] if type(cell) is float and cell in _DIGITS else text(cell)
