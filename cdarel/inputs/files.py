"""Open a file of any supported kind, and choose among a workbook's sheets."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from cdarel.inputs.cells import text
from cdarel.inputs.delimited import read_delimited
from cdarel.inputs.layout import HEAD_ROWS, Expected, build, find_header, is_data
from cdarel.inputs.names import ATTRIBUTE, ID, ITEM, KEY, QMATRIX, locate, overlap
from cdarel.inputs.table import Table, from_frame
from cdarel.support.errors import CdarelError, listed

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_STATISTICAL = (".sav", ".zsav", ".dta")


def read_file(
    source: str | PathLike[str],
    role: str,
    encoding: str | None,
    sheet: str | int | None,
    expected: Expected,
) -> Table:
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise CdarelError(f"{path} is a folder. Name the file that holds the {role}.")
        if path.is_file() and not path.stat().st_size:
            raise CdarelError(f"{path} is empty.")
        if not path.exists():
            raise CdarelError(f"{path}: there is no such file.")
        if suffix in _WORKBOOKS:
            return _read_workbook(path, role, sheet, expected)
        if sheet is not None:
            raise CdarelError(f"{path} is not a workbook, so it has no sheet {sheet!r}.")
        if suffix in _STATISTICAL:
            return _read_statistical(path, encoding)
        return read_delimited(path, encoding, expected)
    except OSError as error:
        raise CdarelError(f"{path} cannot be read: {error.strerror or error}.") from None


def _read_statistical(path: Path, encoding: str | None) -> Table:
    try:
        import pyreadstat
    except ImportError:
        raise CdarelError(f"Reading {path} needs pyreadstat: pip install pyreadstat.") from None
    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        frame, _ = read(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise CdarelError(f"{path} cannot be read as an SPSS or Stata file: {error}.") from None
    table = from_frame(pd.DataFrame(frame), str(path))
    return replace(table, index=None, lines=np.arange(1, len(table) + 1), is_file=True)


def _read_workbook(path: Path, role: str, sheet: str | int | None, expected: Expected) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(str(path)) as book:
            titles = book.sheet_names
            # An error such as #REF! must not pass for a missing answer, as it would through pandas.
            grids = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True
                )
                for title in (titles if sheet is None else [_named_sheet(path, titles, sheet)])
            }
    except CalamineError as error:
        raise CdarelError(f"{path} cannot be read as a workbook: {error}.") from None
    tables = {}
    for title, grid in grids.items():
        rows = [[text(cell) for cell in row] for row in grid]
        if any(map(any, rows)):
            header, start = find_header(rows[:HEAD_ROWS], expected)
            columns = list(np.array(rows, dtype=object)[start:].T)
            source = f"{path}, sheet {title}" if len(titles) > 1 else str(path)
            tables[title] = build(source, None if header is None else rows[header], columns, start)
    if not tables:
        raise CdarelError(f"{path} is empty{'' if sheet is None else f' on sheet {sheet}'}.")
    title = _likely_sheet(path, tables, role, expected)
    notes = [f"Read the {role} from sheet {title} of {path}."] if len(titles) > 1 else []
    return tables[title].noting(*notes)


def _named_sheet(path: Path, titles: list[str], sheet: str | int) -> str:
    (position,) = locate([str(sheet)], titles, str(path))
    if position is not None:
        return titles[position]
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
        return titles[int(sheet) - 1]
    raise CdarelError(f"{path} has no sheet {sheet!r}. Its sheets are {listed(titles, 20)}.")


def _likely_sheet(path: Path, tables: dict[str, Table], role: str, expected: Expected) -> str:
    """The only sheet that can hold what is wanted."""
    titles = list(tables)
    for fits in (
        lambda title, table: len(table) and len(table.columns) > 1,
        lambda title, table: _role(title, table) == role,
        lambda title, table: any(is_data(table.cells(n)) for n in range(min(len(table), 9))),
        lambda title, table: any(overlap(names, table.names) > 0.5 for names in expected),
    ):
        titles = [title for title in titles if fits(title, tables[title])] or titles
    if len(titles) == 1:
        return titles[0]
    remedy = "Save the key in a file of its own."
    if role != "key":
        option = "qmatrix_sheet" if role == "Q-matrix" else "sheet"
        remedy = f"Choose one, as with {tables[titles[0]].option(option, titles[0])}."
    raise CdarelError(f"{path}: sheets {listed(titles)} could each hold the {role}. {remedy}")


def _role(title: str, table: Table) -> str:
    names = table.names
    if title in QMATRIX:
        return "Q-matrix"
    if any(name in ID for name in names):
        return "responses"
    if title in KEY or (len(names) == 2 and names[1] in KEY):
        return "key"
    return "Q-matrix" if any(name in ITEM or name in ATTRIBUTE for name in names) else "responses"
