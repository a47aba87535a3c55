"""Leave out the rows that are added around the data: further headings above, remarks below."""

import re
from collections.abc import Sequence

import numpy as np

from cdarel.inputs.cells import BINARY, distinct, is_number, sample, text, token
from cdarel.inputs.names import loose
from cdarel.inputs.sources.header import is_data
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import is_margin_label
from cdarel.support.errors import listed

_MOST_HEADINGS = 5
_PROSE = re.compile(r"^[#*`]|[:=：]|(\S+\s+){4}")


def row_label(table: Table, row: int) -> str:
    if table.index is not None and isinstance(table.index[row], str):
        return table.index[row]
    return next(filter(None, (text(column[row]) for column in table.columns)), "")


def drop_remarks(table: Table) -> Table:
    """Remarks under a file's table have no answers, and are set apart from it or read as prose."""
    if table.lines is None:
        return table
    end = len(table)
    for row in reversed(range(1, len(table))):
        filled = {n: cell for n, cell in enumerate(table.cells(row)) if cell}
        is_beside = all(n and not table.names[n] for n in filled)
        is_ragged = table.ragged is not None and table.ragged[row]
        is_sparse = len(filled) <= max(1, len(table.columns) // 3)
        has_answers = any(len(token(cell)) == 1 for cell in filled.values()) and not is_beside
        if not (is_sparse or is_ragged) or has_answers or not filled:
            break
        is_apart = table.lines[row] > table.lines[row - 1] + 1 or is_beside
        is_alone = is_ragged and len(filled) == 1
        if is_apart or is_alone or _PROSE.search(filled[min(filled)]):
            end = row
    return without_rows(table, range(end, len(table)), "a remark")


def drop_subheadings(
    table: Table, answers: Sequence[int], missing: set[str], key: Sequence[str] | None
) -> Table:
    """Leave out further rows of headings, such as each question's text, under the first."""
    top = min(_MOST_HEADINGS, len(table) // 2)
    if not top or (not key and all(len(word) < 2 for word in row_tokens(table, 0, answers))):
        return table
    below = [sample(table.columns[n][top:]) for n in answers]
    known = {*BINARY, *(key or ()), *missing}.union(*below)
    are_short = all(len(word) < 2 or is_number(word) for word in set().union(*below))
    are_choices = len(table) >= 20 and all(4 * len(set(own)) < len(own) + 8 for own in below)
    rows = []
    for row in range(top):
        words = [word for word in row_tokens(table, row, answers) if word]
        # Among scores, a number may be a total, or a slip that must be reported.
        foreign = [w for w in words if w not in known and (key or not is_number(w.rstrip("%")))]
        # In free text, one pupil's answers may all be unlike the others'.
        is_wordy = 2 * sum(len(word) > 2 or is_number(word) for word in foreign) > len(words)
        is_unlike = (
            is_wordy and len(set(foreign)) > 1 and (are_short or (are_choices and foreign == words))
        )
        if 2 * len(foreign) > len(words) and (is_unlike or _heads_others(table, row, answers)):
            rows.append(row)
        elif not is_margin_label(row_label(table, row)):
            break
    return without_rows(table, rows, "a further heading")


def drop_repeated_headers(table: Table, answers: Sequence[int]) -> Table:
    """Pasting one class under another brings its header along."""
    first, names = table.columns[answers[0]], table.named(answers)
    if not table.has_header or len(answers) < 2 or first.dtype.kind != "O" or is_data(names):
        return table
    codes, cells = distinct(first)
    rows = np.flatnonzero(codes == cells.index(names[0])).tolist() if names[0] in cells else []
    rows = [row for row in rows if [text(table.columns[n][row]) for n in answers] == names]
    return without_rows(table, rows, "a repeated header")


def _heads_others(table: Table, row: int, answers: Sequence[int]) -> bool:
    """Whether the cells beside the items repeat their headings, or are empty in this row only."""
    others = table.others(answers)
    words = row_tokens(table, row, others)
    if not any(words):
        is_named = table.index is not None and table.index.dtype.kind not in "iu"
        return not is_named and any(row_tokens(table, len(table) // 2, others))
    pairs = zip(words, table.named(others), strict=True)
    return any(word and (loose(word) == loose(name) or word[0] == "{") for word, name in pairs)


def row_tokens(table: Table, row: int, columns: Sequence[int]) -> list[str]:
    return [token(table.columns[n][row]) for n in columns]


def without_rows(table: Table, rows: Sequence[int], kind: str) -> Table:
    """Notes reach reports, which name nobody, so a row goes by its number."""
    if not rows:
        return table
    numbers = [row + 1 if table.lines is None else table.lines[row] for row in rows]
    labels = [row_label(table, row) for row in rows]
    shown = [
        f"{n} ({label})" if is_margin_label(label) else n
        for n, label in zip(numbers, labels, strict=True)
    ]
    source = table.source.replace("The ", "the ", not table.is_file)
    note = f"Left out row{'s' * (len(rows) > 1)} {listed(shown)} of {source} as {kind}."
    kept = np.delete(np.arange(len(table)), rows)
    is_run = len(kept) and kept[-1] - kept[0] + 1 == len(kept)
    return table.take(slice(kept[0], kept[-1] + 1) if is_run else kept).noting(note)
