"""Edit a workbook's XML in memory, where the reader would get it wrong."""

import re
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from cdarel.inputs.cells import UNCALCULATED

# The reader lays out every cell up to the last filled one, so wider gaps than these are closed.
_ROW_GAP, _COLUMN_GAP = 1000, 100
MOST_EMPTY_CELLS = 10_000_000
FAR_CELLS = "Cells far from the table:"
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


def repaired(path: Path) -> Path | BytesIO:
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
                xml = (
                    _repaired_ods(stored)
                    if is_ods
                    else _without_far_cells(_formulas_marked(stored, is_stale))
                )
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


def _formulas_marked(xml: bytes, is_stale: bool) -> bytes:
    """Some programs store 0 for every formula, and ask the next one to calculate them."""
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    all_zero = is_stale and all(value in (b"0", b"") for _, value in formulas)

    def mark(cell: re.Match[bytes]) -> bytes:
        is_stored = cell[2] or (b't="str"' in cell[1] and b"<v" in cell[0])
        return cell[0] if is_stored and not all_zero else _text_cell(cell[1], UNCALCULATED)

    return _FORMULA.sub(mark, xml) if formulas else xml


def _without_far_cells(xml: bytes) -> bytes:
    """Replace the cells beyond a wide gap by a last row that lists them."""
    letters = set(re.findall(rb' r="([A-Z]+)', xml))
    columns = {name: sum((c - 64) * 26**n for n, c in enumerate(name[::-1])) for name in letters}
    height = max(map(int, re.findall(rb'<row [^>]*?r="(\d+)"', xml)), default=0)
    if height * max(columns.values(), default=0) < 5 * xml.count(b"</c>") + MOST_EMPTY_CELLS // 10:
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
    row = _text_cell(b' r="A%d"' % (last_row + 1), " ".join([FAR_CELLS, *far[:4]]))
    ending = b'<row r="%d">%s</row></sheetData>' % (last_row + 1, row)
    return xml.replace(b"</sheetData>", ending) if far else xml


def _before_gap(places: set[int], gap: int) -> int:
    last = 0
    for place in sorted(places):
        if place - last > gap:
            break
        last = place
    return last


def _repaired_ods(xml: bytes) -> bytes:
    rows = b'<table:table-row table:number-rows-repeated="%d"><table:table-cell/></table:table-row>'
    columns = b'<table:table-cell table:number-columns-repeated="%d"/>'
    xml = _ODS_EMPTY_COLUMNS.sub(columns % _COLUMN_GAP, _ODS_EMPTY_ROWS.sub(rows % _ROW_GAP, xml))
    cell = b'<table:table-cell office:value-type="string" office:string-value="%s"/>'
    return _ODS_FORMULA.sub(cell % UNCALCULATED.encode(), xml)
