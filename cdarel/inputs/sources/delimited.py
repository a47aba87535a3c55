"""Read text files whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from io import StringIO
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, Column, empty, token
from cdarel.inputs.sources.encoding import NAME_IT, encoding_of
from cdarel.inputs.sources.header import HEAD_ROWS, Expected, Rows, build, find_header
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import ID, ITEM
from cdarel.support.errors import CdarelError

_WHOLE_CELL = re.compile(r"\d+,\d+|[^\t;|,]+")
_OLD_LINE_END = re.compile(rb"\r(?!\0{0,3}\n)")
# pandas reads a wider file a few rows at a time, and would make each column's categories as often.
_MOST_CATEGORICAL = 200
_NAME_IT = f"{NAME_IT}, such as gbk or cp1252"


@dataclass(frozen=True)
class _TextFile:
    path: Path
    encoding: str
    separator: str

    def records(self, most: int | None = None) -> Iterator[list[str]]:
        with self.path.open(encoding=self.encoding) as file:
            lines: Iterable[str] = islice(file, most)
            if self.separator == " ":
                lines = (line.replace("\t", " ").strip() for line in lines)
            yield from csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def head(self, lines: int | None = None) -> list[list[str]]:
        return [[cell.strip() for cell in row] for row in islice(self.records(lines), HEAD_ROWS)]


def read_delimited(path: Path, encoding: str | None, expected: Expected) -> Table:
    data = path.read_bytes()
    codec = encoding_of(path, data, encoding)
    try:
        file = _separated(path, codec)
        head = file.head()
        if not any(map(any, head)):
            raise CdarelError(f"{path} is empty, or begins with {HEAD_ROWS} empty rows.")
        header_row, start = find_header(head, expected)
        body = [row for row in head[start:] if any(row)]
        if not body:
            raise CdarelError(f"{path}: found no rows of data below the header.")
        header = None if header_row is None else _with_row_names(head[header_row], body)
        columns = _columns(file, data, start, header or [], body)
        ragged = _ragged(file, data, start, columns, header or [""] * mode(map(len, body)))
    except UnicodeError as error:
        raise CdarelError(
            f"{path} cannot be read as {codec} ({error}). Please {_NAME_IT}."
        ) from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise CdarelError(
            f"{path} cannot be split into columns. Look for a row with too many cells or an "
            f"unclosed quote ({str(error).split('error: ')[-1].strip()})."
        ) from None
    table = build(str(path), header, columns, head[:start], ragged)
    if encoding is None and not codec.startswith("utf"):
        return table.noting(f"Read {path} as {codec}. If names look wrong, {_NAME_IT}.")
    return table


def read_text_frame(path: Path) -> pd.DataFrame:
    """A file whose first row is its header, with every cell as text and no layout guessed."""
    file = _separated(path, encoding_of(path, path.read_bytes(), None))
    return pd.read_csv(path, sep=file.separator, encoding=file.encoding, dtype=str)


def _separated(path: Path, encoding: str) -> _TextFile:
    """Choose the mark that splits rows evenly, into the most cells that hold no other mark."""
    merits = {}
    for separator in "\t;|,":
        file = _TextFile(path, encoding, separator)
        rows = [row for row in file.head(4 * HEAD_ROWS) if any(row)]
        if 2 * sum(len(row) > 1 for row in rows) >= len(rows):
            whole = sum(bool(_WHOLE_CELL.fullmatch(cell)) for row in rows for cell in row)
            merits[file] = len(set(map(len, rows))) == 1, whole
    return max(merits, key=merits.__getitem__, default=_TextFile(path, encoding, " "))


def _with_row_names(header: list[str], body: Rows) -> list[str]:
    """R's write.table gives the column of row names no heading."""
    labels = [row[0] for row in body if len(row) == len(header) + 1]
    is_unheaded = (
        len(set(labels)) == len(body)
        and any(row[-1] for row in body)
        and (len(body) < 3 or any(token(label) not in BINARY for label in labels))
        and (not (header[0] in ID or header[0] in ITEM) or _counts_rows(labels, body))
    )
    return ["", *header] if is_unheaded else header


def _counts_rows(labels: list[str], body: Rows) -> bool:
    """Whether R's row numbers stand before the ids or items."""
    is_named = any(len(token(row[1])) > 1 or token(row[1]) > "1" for row in body)
    return is_named and labels == [str(n + 1) for n in range(len(labels))]


@lru_cache(maxsize=256)
def _is_answer(cell: str) -> bool:
    return not re.match(r"0\d", cell) and (len(token(cell)) <= 1 or set(cell) <= {"-", "9"})


def _columns(
    file: _TextFile, data: bytes, start: int, header: list[str], body: Rows
) -> list[Column]:
    # Categories make one byte of each answer, but pandas may read them as numbers. Other cells
    # stay text, so that ids keep their zeros and item 1.10 is not 1.1.
    wordy = {n for row in body for n, cell in enumerate(row) if not _is_answer(cell)}
    wordy.update(n for n, name in enumerate(header) if name in ITEM)
    width = max(map(len, [header, *body]))
    if width > _MOST_CATEGORICAL:
        wordy = set(range(width))
    # When it skips rows that end in a lone carriage return, pandas may skip one too many.
    is_old = _OLD_LINE_END.search(data, 0, 1 << 20)
    frame = pd.read_csv(
        StringIO(file.path.read_text(file.encoding)) if is_old else file.path,
        encoding=file.encoding,
        compression=None,
        sep=r"\s+" if file.separator == " " else file.separator,
        names=range(width),
        index_col=False,
        skiprows=start,
        skip_blank_lines=False,
        skipinitialspace=True,
        na_filter=False,
        dtype={n: object if n in wordy else "category" for n in range(width)},
    )
    return [
        np.asarray(series, dtype=object) if n in wordy else _as_text(series.array)
        for n, series in frame.items()
    ]


def _as_text(column: pd.Categorical) -> pd.Categorical:
    return column if column.categories.dtype.kind == "O" else column.rename_categories(str)


def _ragged(
    file: _TextFile, data: bytes, start: int, columns: list[Column], header: list[str]
) -> np.ndarray | None:
    """Mark the rows whose cells do not line up with the header. pandas pads them silently."""
    height, width = len(columns[0]), len(columns)
    if width == len(header) and not empty(columns[-1]).any():
        return None
    if width == len(header) and file.separator != " " and data.find(b'"', data.find(b"\n")) < 0:
        above = sum(max(len(row) - 1, 0) for row in islice(file.records(), start))
        if data.count(file.separator.encode()) - above == height * (width - 1):
            return None
    sizes = np.resize(np.fromiter(map(len, islice(file.records(), start, None)), np.int32), height)
    needed = max((n + 1 for n, name in enumerate(header) if name), default=len(header))
    spills = np.any([~empty(column) for column in columns[needed:]], axis=0)
    return (sizes < needed) | ((sizes > len(header)) & spills)
