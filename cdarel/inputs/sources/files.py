"""Open a file of any supported kind, and choose among its sheets or R objects."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from cdarel.inputs.cells import distinct, text
from cdarel.inputs.items.headings import names_most
from cdarel.inputs.names import locate
from cdarel.inputs.sources.delimited import read_delimited
from cdarel.inputs.sources.header import Expected, is_data
from cdarel.inputs.sources.statistical import R_FILES, READERS, read_r, read_statistical
from cdarel.inputs.sources.workbooks import WORKBOOKS, read_workbook
from cdarel.inputs.table import Detail, Table
from cdarel.inputs.vocabulary import ATTRIBUTE, ID, ITEM, KEY, NAME, QMATRIX
from cdarel.support.errors import CdarelError, listed

Sheets = Mapping[str, Table | CdarelError | None]


@dataclass(frozen=True)
class Wanted:
    """The table that is looked for in a source."""

    role: str  # "responses", "Q-matrix" or "key"
    encoding: str | None = None
    sheet: str | int | None = None
    option: str | None = "sheet"  # the option that gives `sheet`
    expected: Expected = ()
    fits: Callable[[Table], bool] = lambda table: True  # tells it from the other sheets


def read_file(source: str | PathLike[str], wanted: Wanted) -> Table:
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise CdarelError(f"{path} is a folder. Name the file that holds the {wanted.role}.")
        if not path.exists():
            raise CdarelError(f"{path}: there is no such file.")
        if not path.stat().st_size:
            raise CdarelError(f"{path} is empty.")
        if suffix in WORKBOOKS:
            return _choose(path, read_workbook(path, wanted.expected), wanted, "sheet")
        if suffix in R_FILES:
            return _choose(path, read_r(path, wanted.encoding), wanted, "object")
        if wanted.sheet is not None:
            raise CdarelError(f"{path} is not a workbook, so it has no sheet {wanted.sheet!r}.")
        if suffix in READERS:
            return read_statistical(path, wanted.encoding)
        return read_delimited(path, wanted.encoding, wanted.expected)
    except OSError as error:
        raise CdarelError(f"{path} cannot be read: {error.strerror or error}.") from None


def _choose(path: Path, sheets: Sheets, wanted: Wanted, noun: str) -> Table:
    if wanted.sheet is not None:
        titles = [_named(path, list(sheets), wanted.sheet, noun)]
    else:
        titles = _likely({t: s for t, s in sheets.items() if isinstance(s, Table)}, wanted)
    if len(titles) > 1:
        remedy = f"Save the {wanted.role} in a file of its own."
        if wanted.option:
            flag = wanted.option.replace("_", "-")
            remedy = f"Name the right one with --{flag} NAME (in Python, {wanted.option}=)."
        raise CdarelError(
            f"{path}: {noun}s {listed(titles)} could each hold the {wanted.role}. {remedy}"
        )
    table = sheets[titles[0]] if titles else None
    unread = {title: sheet for title, sheet in sheets.items() if isinstance(sheet, CdarelError)}
    if isinstance(table, CdarelError):
        raise table
    if unread and wanted.sheet is None and (table is None or not wanted.fits(table)):
        raise next(iter(unread.values()))
    if table is None:
        raise CdarelError(f"{path} is empty{f' on {noun} {titles[0]}' if titles else ''}.")
    if sum(sheet is not None for sheet in sheets.values()) == 1:
        return table
    table = replace(table, is_one_of_several=True)
    note = f"Read the {wanted.role} from {noun} {titles[0]} of {path}."
    if wanted.sheet is not None:
        return table.noting(Detail(note))
    return table.noting(note + (f" Could not read {listed(unread)}." if unread else ""))


def _named(path: Path, titles: list[str], sheet: str | int, noun: str) -> str:
    for names in (titles, _short(titles)):
        if (position := locate([str(sheet)], names, str(path))[0]) is not None:
            return titles[position]
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(titles):
        return titles[int(sheet) - 1]
    raise CdarelError(f"{path} has no {noun} {sheet!r}. Its {noun}s are {listed(titles, 20)}.")


def _short(titles: list[str]) -> list[str]:
    """An R object's name within its list."""
    return [re.sub(r".*\$", "", title) for title in titles]


def _likely(tables: dict[str, Table], wanted: Wanted) -> list[str]:
    """The sheets that pass the most telling tests that any passes."""
    titles = list(tables)
    if len(titles) < 2:
        return titles
    short = dict(zip(titles, _short(titles), strict=True))
    roles = {title: _role(short[title], tables[title], tables) for title in titles}
    fits: Callable[[str, Table], object] = lambda title, table: wanted.fits(table)  # noqa: E731
    tests: list[Callable[[str, Table], object]] = [
        lambda title, table: len(table) and len(table.columns) > 1,
        *[fits] * (wanted.role != "Q-matrix"),  # a faulty Q-matrix is still the Q-matrix
        lambda title, table: roles[title] == wanted.role,
        lambda title, table: not table.is_hidden,
        lambda title, table: wanted.role == "Q-matrix" and not _has_people(table),
        fits,
        lambda title, table: any(is_data(table.cells(n)) for n in range(min(len(table), 9))),
    ]
    for passes in tests:
        titles = [
            title for title in titles if len(titles) > 1 and passes(title, tables[title])
        ] or titles
    return titles


def _has_people(table: Table) -> bool:
    return any(name in ID or name in NAME for name in table.names)


def _role(title: str, table: Table, tables: dict[str, Table]) -> str:
    names = table.names
    if title in KEY or (len(names) == 2 and names[1] in KEY):
        return "key"
    if any(_lists_items(table, other) for other in tables.values() if other is not table):
        return "Q-matrix"
    if title in QMATRIX and not _has_people(table):
        return "Q-matrix"
    is_headed = any(name in ITEM or name in ATTRIBUTE for name in names)
    return "Q-matrix" if is_headed and not _has_people(table) else "responses"


def _lists_items(table: Table, other: Table) -> bool:
    """Whether a table has a row for each of another's columns."""
    if not table.has_header or not other.has_header:
        return len(table) == len(other.columns) > len(table.columns)
    if len(table) > 3 * len(other.columns):
        return False
    for name, column in zip(table.names[:2], table.columns, strict=False):
        labels = tuple({text(cell) for cell in distinct(column)[1]} - {""})
        is_named = name in ITEM or not all(map(str.isdecimal, labels))
        if is_named and len(labels) > 1 and names_most(other.names, labels):
            return True
    return False
