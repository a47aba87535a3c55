"""Find the table in a sheet or text file: its header, its first row, and what is just space."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cdarel.inputs.cells import BINARY, empty, is_number, number, text, token
from cdarel.inputs.items.headings import item_names
from cdarel.inputs.names import numbered, overlap
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import ANSWER, ATTRIBUTE, FULL_POINTS, ITEM
from cdarel.support.errors import CdarelError, listed

Expected = Sequence[Sequence[str]]  # lists of names, one of which the header may hold
Rows = Sequence[Sequence[str]]

HEAD_ROWS = 60  # how far down the header is looked for
_SECTION = re.compile(r"[1-9]\d*\.[1-9]\d*")
_PACKED = re.compile(r"[01][\d.*]+|[.*9][\d.*]*[01][\d.*]*|[A-E.*]{4,}")


def is_data(row: Sequence[str]) -> bool:
    """Whether a row holds answers rather than names, which may be numbers too."""
    filled = [cell for cell in row if cell]
    if 0 < len(filled) <= 2 and _PACKED.fullmatch(filled[-1]):
        return True
    cells = [cell for cell in filled if len(token(cell)) <= 1 or is_number(token(cell))]
    short = list(map(token, cells))
    # Items 1.1 and 1.10 are the same number, and a spreadsheet may even have made them look it.
    spelled = {cell if _SECTION.fullmatch(cell) else token(cell) for cell in cells}
    if len(short) - len(spelled) > len(short) // 8 * (not set(short) & {"0", ""}):
        return True
    # A header may have a column "correct", attributes A and B, or a single attribute "1".
    are_names = len(short) == 1 or (
        any(c in ITEM for c in filled) and not any(map(is_number, cells))
    )
    if are_names and any(cell in ANSWER or cell in ITEM for cell in filled):
        return False
    numbers = [float(word) for word in short if is_number(word)]
    counting = numbers == sorted(numbers) and (len(numbers) > 2 or numbers == [1, 2])
    return any(word in BINARY for word in short) and not counting and len(numbers) < 5


def find_header(rows: Rows, expected: Expected) -> tuple[int | None, int]:
    """The header's row, if there is one, and the row where the data begin."""
    # Items named 1, 2 and 3 also turn up in a row of ids and answers.
    for names in expected:
        finder, best = item_names(tuple(names)), (0.5, 0.0)
        found = None
        for n, row in enumerate(rows):
            cells = [cell for cell in row if not is_number(cell)] if is_data(row) else row
            if (shares := (finder.share(cells), overlap(names, cells))) > best and shares[0] > 0.5:
                found, best = n, shares
            if best == (1, 1):
                break
        if found is not None:
            return found, found + 1
    for n, row in enumerate(rows):
        if any(c in ITEM for c in row) and any(c in ATTRIBUTE for c in row) and not is_data(row):
            return n, n + 1  # a list of skills may be longer than its header
    sizes = [sum(map(bool, row)) for row in rows]
    data = [n for n, row in enumerate(rows) if is_data(row) and not _names_columns(rows, n)]
    fullest = max((sizes[n] for n in data), default=max(sizes))
    end = next((n for n in data if sizes[n] > fullest / 2), len(rows))
    above = [n for n in range(end) if n not in data and sizes[n] >= fullest / 2]
    # A title has fewer cells than the header, and of two full rows the first names the columns.
    header = max(above, key=sizes.__getitem__, default=None)
    if header is None or (sizes[header] == 1 < fullest and rows[header][0] and end > header + 1):
        return None, data[0] if data else 0
    return header, header + 1


def _names_columns(rows: Rows, n: int) -> bool:
    """Whether a row's only numbers are the points that follow each question's text."""
    row = rows[n]
    if any(map(any, rows[:n])):
        return False
    places = {place for place, cell in enumerate(row) if len(token(cell)) == 1 or is_number(cell)}
    questions = {row[place - 1] for place in places if place and place - 1 not in places}
    return len(questions) == len(places) > 1 and "0" not in map(token, row)


def build(
    source: str,
    header: Sequence[str] | None,
    columns: Sequence[np.ndarray],
    above: Rows,
    ragged: np.ndarray | None = None,
) -> Table:
    """A file's table, without its empty rows and its empty, unnamed columns.

    `above` holds the rows before the data, the header last.
    """
    width, height, start = len(columns), len(columns[0]), len(above)
    names = numbered("", width) if header is None else [*header, *[""] * width][:width]
    lines = np.arange(start + 1, start + 1 + height)
    table = Table(source, names, columns, header is not None, None, lines, ragged, is_file=True)
    titles = {n + 1: row for n, row in enumerate(above[: start - table.has_header]) if any(row)}
    if titles:
        points = {
            name: number(cell)
            for row in titles.values()
            if next(filter(None, row)) in FULL_POINTS
            for name, cell in zip(names, row, strict=False)
            if is_number(cell)
        }
        note = f"Left out row{'s' * (len(titles) > 1)} {listed(titles)} of {source} as a title."
        table = replace(table, points=points).noting(note)
    blank = np.flatnonzero(empty(columns[0]))
    for column in columns[1:]:
        blank = blank[empty(column[blank])]
    if len(blank):
        table = table.take(np.delete(np.arange(height), blank))
    used = [n for n in range(width) if (header and names[n]) or not empty(columns[n]).all()]
    if header is None and used:  # an empty column between others is an item nobody answered
        used = list(range(used[0], used[-1] + 1))
    return _unpacked(table.select(used))


def _unpacked(table: Table) -> Table:
    """Split answers written without separators, such as 0110, into one column each."""
    if not 0 < len(table.columns) <= 2 or not len(table):
        return table
    first = [text(cell) for cell in table.columns[-1][:HEAD_ROWS]]
    if not all(_PACKED.fullmatch(cell) and token(cell) for cell in first) or all(
        re.fullmatch(r"[01]\.0+", cell) for cell in first
    ):
        return table
    strings = np.strings.strip(np.asarray(table.columns[-1], dtype=str))
    lengths = np.strings.str_len(strings)
    if (uneven := lengths != lengths[0]).any():
        row = int(np.argmax(uneven))
        raise CdarelError(
            f"{table.place(row)}: found {lengths[row]} answers, but the first row has {lengths[0]}."
        )
    answers = strings.astype(f"U{lengths[0]}").view("U1").reshape(len(table), -1).T
    columns = [*table.columns[:-1], *answers]
    return replace(table, names=numbered("", len(columns)), columns=columns, has_header=False)
