"""Read the sheets of a workbook."""

import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile
from zlib import error as CompressionError

import numpy as np

from cdarel.inputs.cells import UNCALCULATED, text
from cdarel.inputs.layout import HEAD_ROWS, Expected, build, find_header
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_DIGITS = {float(digit): str(digit) for digit in range(10)}
# The reader lays out every cell up to the last filled one, so wider gaps than these are closed.
_ROW_GAP, _COLUMN_GAP = 1000, 100
_MOST_EMPTY_CELLS = 10_000_000
_FAR = "Cells far from the table:"

_FORMULA = re.compile(
    rb"<c\b([^>]*)><f\b[^>]*(?:/>|>[^<]*</f>)\s*(?:<v\s*/>|<v>([^<]*)</v>)?\s*</c>"
)
_FILLED_CELL = re.compile(rb'<c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</c>', re.DOTALL)
_ODS_FORMULA = re.compile(rb"<table:table-cell(?![^>]*value-type=)[^>]* table:formula=[^>]*/>")
_ODS_EMPTY_CELL = rb"<table:table-cell(?![^>]*value-type=)[^>]*/>"
_ODS_EMPTY_COLUMNS = re.compile(rb'(?=<[^>]*columns-repeated="\d{4})' + _ODS_EMPTY_CELL)
_ODS_EMPTY_ROWS = re.compile(
    rb'<table:table-row [^>]*repeated="\d{4,}"[^>]*(?:/>|>(?:\s*%s)*\s*</table:table-row>)'
    % _ODS_EMPTY_CELL
)


def read_workbook(path: Path, expected: Expected) -> dict[str, Table | CdarelError | None]:
    """Each sheet's table: None if it is empty, and the error if it cannot be read."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets: dict[str, Table | CdarelError | None] = {}
    try:
        with CalamineWorkbook.from_object(_prepared(path)) as book:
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
    if rows * columns > 5 * _MOST_EMPTY_CELLS:
        raise CdarelError(
            f"{source} reaches to row {rows:,} and column {columns:,}. Delete any cells far from "
            "the table, or save it as CSV."
        )
    # An error such as #REF! must not pass for a missing answer, as it would through pandas.
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    notes = []
    if grid and str(grid[-1][0]).startswith(_FAR):
        far = grid.pop()[0].removeprefix(_FAR).split()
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


def _prepared(path: Path) -> Path | BytesIO:
    """The workbook, or a copy without the two things that the reader would get wrong.

    It takes a formula that was never calculated for an empty cell, and it spends gigabytes on a
    single cell far from the others.
    """
    if not is_zipfile(path):
        return path
    with ZipFile(path) as archive:
        names, changed = archive.namelist(), {}
        is_stale = "xl/workbook.xml" in names and b"fullCalcOnLoad" in archive.read(
            "xl/workbook.xml"
        )
        for name in names:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml|content\.xml", name):
                stored = archive.read(name)
                is_ods = name == "content.xml"
                xml = _prepared_ods(stored) if is_ods else _near(_marked(stored, is_stale))
                if xml != stored:
                    changed[name] = xml
        if not changed:
            return path
        copy = BytesIO()
        with ZipFile(copy, "w") as new:
            for name in names:
                new.writestr(name, changed.get(name) or archive.read(name))
    copy.seek(0)
    return copy


def _text_cell(attributes: bytes, words: str) -> bytes:
    place = b"".join(re.findall(rb' r="\w+"', attributes))
    return b'<c%s t="inlineStr"><is><t>%s</t></is></c>' % (place, words.encode())


def _marked(xml: bytes, is_stale: bool) -> bytes:
    """Some programs store 0 for every formula, and ask the next one to calculate them."""
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    all_zero = is_stale and all(value in (b"0", b"") for _, value in formulas)

    def mark(cell: re.Match[bytes]) -> bytes:
        is_stored = cell[2] or (b't="str"' in cell[1] and b"<v" in cell[0])
        return cell[0] if is_stored and not all_zero else _text_cell(cell[1], UNCALCULATED)

    return _FORMULA.sub(mark, xml) if formulas else xml


def _near(xml: bytes) -> bytes:
    """Replace the cells beyond a wide gap by a last row that lists them."""
    letters = set(re.findall(rb' r="([A-Z]+)', xml))
    columns = {name: sum((c - 64) * 26**n for n, c in enumerate(name[::-1])) for name in letters}
    height = max(map(int, re.findall(rb'<row [^>]*?r="(\d+)"', xml)), default=0)
    if height * max(columns.values(), default=0) < 5 * xml.count(b"</c>") + _MOST_EMPTY_CELLS // 10:
        return xml
    filled = [(columns[cell[1]], int(cell[2])) for cell in _FILLED_CELL.finditer(xml)]
    last_column = _before_gap({column for column, _ in filled}, _COLUMN_GAP)
    last_row = _before_gap({row for _, row in filled}, _ROW_GAP)
    far = []

    def keep(cell: re.Match[bytes]) -> bytes:
        if columns[cell[1]] <= last_column and int(cell[2]) <= last_row:
            return cell[0]
        far.append((cell[1] + cell[2]).decode())
        return b""

    xml = _FILLED_CELL.sub(keep, xml)
    row = _text_cell(b' r="A%d"' % (last_row + 1), " ".join([_FAR, *far[:4]]))
    ending = b'<row r="%d">%s</row></sheetData>' % (last_row + 1, row)
    return xml.replace(b"</sheetData>", ending) if far else xml


def _before_gap(places: set[int], gap: int) -> int:
    last = 0
    for place in sorted(places):
        if place - last > gap:
            break
        last = place
    return last


def _prepared_ods(xml: bytes) -> bytes:
    rows = b'<table:table-row table:number-rows-repeated="%d"><table:table-cell/></table:table-row>'
    columns = b'<table:table-cell table:number-columns-repeated="%d"/>'
    xml = _ODS_EMPTY_COLUMNS.sub(columns % _COLUMN_GAP, _ODS_EMPTY_ROWS.sub(rows % _ROW_GAP, xml))
    cell = b'<table:table-cell office:value-type="string" office:string-value="%s"/>'
    return _ODS_FORMULA.sub(cell % UNCALCULATED.encode(), xml)
