"""Read text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, Column, empty, token
from cdarel.inputs.layout import HEAD_ROWS, Expected, Rows, build, find_header
from cdarel.inputs.names import ID, ITEM
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError

_OLD_LINE_END = re.compile(rb"\r(?!\n)")
_WHOLE_CELL = re.compile(r"\d+,\d+|[^\t;|,]+")


def read_delimited(path: Path, encoding: str | None, expected: Expected) -> Table:
    data, as_stored, notes = _as_utf8(path, encoding)
    try:
        separator = _separator(data)
        head = _head(data, separator)
        if not any(map(any, head)):
            raise CdarelError(f"{path} is empty, or begins with {HEAD_ROWS} empty rows.")
        header_row, start = find_header(head, expected)
        body = [row for row in head[start:] if any(row)]
        if not body:
            raise CdarelError(f"{path}: found no rows of data below the header.")
        header = None if header_row is None else _with_row_names(head[header_row], body)
        # pandas reads a path on several threads, but not a buffer.
        source, width = path if as_stored else BytesIO(data), max(map(len, [header or [], *body]))
        columns = _columns(source, separator, start, body, width)
        ragged = _ragged(data, separator, start, columns, header or [""] * mode(map(len, body)))
    except (csv.Error, pd.errors.ParserError) as error:
        raise CdarelError(
            f"{path} cannot be split into columns. Look for a row with too many cells or an "
            f"unclosed quote ({str(error).split('error: ')[-1].strip()})."
        ) from None
    return build(str(path), header, columns, start, ragged).noting(*notes)


def _as_utf8(path: Path, encoding: str | None) -> tuple[bytes, bool, list[str]]:
    """The text, whether the file holds just that, and a note if its encoding is a guess."""
    remedy = "name its encoding with --encoding (in Python, encoding=), such as gbk or cp1252"
    notes, as_stored = [], False
    if encoding is None:
        from charset_normalizer import from_path

        match = from_path(path).best()
        as_stored = match is not None and match.encoding in ("ascii", "utf_8")
        data = b"\0" if match is None else bytes(match.raw) if as_stored else match.output()
        if match is not None and not match.encoding.startswith(("ascii", "utf")):
            notes.append(f"Read {path} as {match.encoding}. If names look wrong, {remedy}.")
    else:
        try:
            data = path.read_text(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise CdarelError(f"{path} cannot be read as {encoding}: {error}.") from None
    if b"\0" in data:
        raise CdarelError(
            f"{path} is not a text file, a workbook (.xlsx, .xls, .ods), or an SPSS or Stata file. "
            f"Save it as CSV or, if it is text, {remedy}."
        )
    if b"\r" in data and _OLD_LINE_END.search(data):
        data, as_stored = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"), False
    return data.removeprefix(BOM_UTF8), as_stored, notes


def _records(data: bytes, separator: str) -> Iterator[list[str]]:
    lines: Iterable[str] = TextIOWrapper(BytesIO(data), "utf-8")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _head(data: bytes, separator: str) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in islice(_records(data, separator), HEAD_ROWS)]


def _separator(data: bytes) -> str:
    """The mark that splits most rows, into the most cells that hold no other mark."""
    start = data[: 1 << 16]
    whole_cells = {}
    for separator in "\t;|,":
        rows = [row for row in _head(start, separator) if any(row)]
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows):
            cells = (cell for row in rows for cell in row)
            whole_cells[separator] = sum(bool(_WHOLE_CELL.fullmatch(cell)) for cell in cells)
    return max(whole_cells, key=whole_cells.__getitem__, default=" ")


def _with_row_names(header: list[str], body: Rows) -> list[str]:
    """R's write.table gives the column of row names no heading."""
    labels = [row[0] for row in body if len(row) == len(header) + 1]
    is_unheaded = (
        len(set(labels)) == len(body)
        and any(row[-1] for row in body)
        and (len(body) < 3 or any(token(label) not in BINARY for label in labels))
        and not (header[0] in ID or header[0] in ITEM)
    )
    return ["", *header] if is_unheaded else header


def _is_answer(cell: str) -> bool:
    return not re.match(r"0\d", cell) and (len(token(cell)) <= 1 or set(cell) <= {"-", "9"})


def _columns(
    source: Path | BytesIO, separator: str, start: int, body: Rows, width: int
) -> list[Column]:
    # Categories make one byte of each answer, but pandas may read them as numbers. Other cells
    # stay text, so that ids keep their zeros.
    wordy = {n for row in body for n, cell in enumerate(row) if not _is_answer(cell)}
    frame = pd.read_csv(
        source,
        compression=None,
        sep=r"\s+" if separator == " " else separator,
        names=range(width),
        index_col=False,
        skiprows=start,
        skip_blank_lines=False,
        skipinitialspace=True,
        na_filter=False,
        dtype={n: object if n in wordy else "category" for n in range(width)},
    )
    return [
        np.asarray(series, dtype=object) if n in wordy else series.array.rename_categories(str)
        for n, series in frame.items()
    ]


def _ragged(
    data: bytes, separator: str, start: int, columns: list[Column], header: list[str]
) -> np.ndarray | None:
    """Mark the rows whose cells do not line up with the header. pandas pads them silently."""
    height, width = len(columns[0]), len(columns)
    if width == len(header) and not empty(columns[-1]).any():
        return None
    if width == len(header) and separator != " " and b'"' not in data[data.find(b"\n") :]:
        above = sum(max(len(row) - 1, 0) for row in islice(_records(data, separator), start))
        if data.count(separator.encode()) - above == height * (width - 1):
            return None
    sizes = np.fromiter(map(len, islice(_records(data, separator), start, None)), np.int32)
    sizes = np.resize(sizes, height)
    needed = max((n + 1 for n, name in enumerate(header) if name), default=len(header))
    spills = np.any([~empty(column) for column in columns[needed:]], axis=0)
    return (sizes < needed) | ((sizes > len(header)) & spills)
