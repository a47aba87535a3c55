"""Leave out the rows that people add above and below their data: totals, a key, remarks."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cdarel.inputs.cells import BINARY, is_number, sample, text, token
from cdarel.inputs.names import KEY
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError

_SUMMARY = re.compile(
    r"((class|item|grand|column|overall|number|no|of|items|students|score|value|possible|dev) )*"
    r"((totals?|sum|summe|mean|mittelwert|average|avg|median|sd|std|stdev|variance|count|n|p|%"
    r"|percent|percentage|proportion|correct|difficulty|facility|max|maximum|min|minimum|points"
    r"|marks|合计|总计|总分|满分|平均|平均分|平均值|正确率|得分率) )"
    r"((correct|score|value|points|marks|possible|dev|items|of|per|item) )*"
)
_ALSO_PEOPLE = ("max", "min", "sum", "mean", "key", "n", "p", "marks")
_PROSE = re.compile(r"^[#*`]|[:=：]|(\S+\s+){4}")


@lru_cache(maxsize=256)
def is_margin_label(label: str) -> bool:
    words = "".join(f"{word} " for word in re.findall(r"\w+|%", label.casefold()))
    return label in KEY or _SUMMARY.fullmatch(words) is not None


def row_label(table: Table, row: int) -> str:
    if table.index is not None and isinstance(table.index[row], str):
        return table.index[row]
    return next(filter(None, table.cells(row)), "")


def drop_remarks(table: Table) -> Table:
    """Remarks under a file's table have no answers, and are set apart from it or read as prose."""
    if table.lines is None:
        return table
    end = len(table)
    for row in reversed(range(1, len(table))):
        filled = [cell for cell in table.cells(row) if cell]
        is_ragged = table.ragged is not None and table.ragged[row]
        is_sparse = len(filled) <= max(1, len(table.columns) // 3)
        if not (is_sparse or is_ragged) or any(len(token(cell)) == 1 for cell in filled):
            break
        is_apart = table.lines[row] > table.lines[row - 1] + 1
        if is_apart or (is_ragged and len(filled) == 1) or _PROSE.search(" ".join(filled[:1])):
            end = row
    return _without(table, 0, end, "a remark")


def drop_summaries(table: Table, answers: Sequence[int], *, of_people: bool = True) -> Table:
    """Leave out totals, means and keys at either end. Items may be called "mean" or "sum"."""
    start, end = 0, len(table)
    while end - start > 1 and _is_summary(table, end - 1, answers, of_people):
        end -= 1
    while end - start > 1 and _is_summary(table, start, answers, of_people):
        start += 1
    table = _without(table, start, end, "a summary or key")
    for row in {0, len(table) - 1} if of_people and len(table) > 1 else ():
        if len(label := row_label(table, row)) > 1 and label.casefold() in _ALSO_PEOPLE:
            table = table.noting(
                f"Read {table.row_name(row)} ({label}) as an examinee. Delete it if it is not one."
            )
    return table


def check_key_rows(table: Table, answers: Sequence[int]) -> None:
    """A key of both 0 and 1 means that the answers are raw true/false ones, not scores."""
    for row in {0, len(table) - 1} if len(table) > 1 else ():
        if row_label(table, row) in KEY:
            marks = {token(table.columns[n][row]) for n in answers}
            if marks == set(BINARY):
                raise CdarelError(
                    f"{table.place(row)} looks like the key of a true/false test. To score by it, "
                    f"add {table.option('key', table.source if table.is_file else 'key.csv')}. "
                    "If it is an examinee, rename it."
                )


def _is_summary(table: Table, row: int, answers: Sequence[int], of_people: bool) -> bool:
    label = row_label(table, row)
    if not is_margin_label(label):
        return False
    marks = {n: token(table.columns[n][row]) for n in answers}
    other_rows = np.delete(np.arange(min(len(table), 1000)), row if row < 1000 else [])
    if any(row_label(table, other) == label for other in other_rows[:50]):
        return False  # a group called "average", or answers spelled "correct"
    if of_people and (label in KEY or label.casefold() not in _ALSO_PEOPLE):
        return True
    return any(
        is_number(mark.rstrip("% "))
        and mark not in BINARY
        and mark not in sample(table.columns[n][other_rows])
        for n, mark in marks.items()
    )


def _without(table: Table, start: int, end: int, kind: str) -> Table:
    notes = [
        f"Left out {table.row_name(row)} ({text(row_label(table, row))[:40]}) of "
        f"{table.source.replace('The ', 'the ', not table.is_file)} as {kind}."
        for row in (*range(start), *range(end, len(table)))
    ]
    return table.take(slice(start, end)).noting(*notes) if notes else table
