"""Leave out the rows at either end of a table whose values are totals, means, points or a key."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from cdarel.inputs.cells import BINARY, UNCALCULATED, distinct, is_number, number, token
from cdarel.inputs.margins import row_label, row_tokens, without_rows
from cdarel.inputs.names import FULL_POINTS, KEY, is_margin_label
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError

_MOST_ROWS = 12  # at either end
_ALSO_PEOPLE = re.compile(r"\w{1,3}|mean|marks|count|summe", re.IGNORECASE)  # names and initials
# How far a printed sum, mean, mean with blanks as 0, two SDs and percentage may be rounded.
_ROUNDING = np.array([0.011, 0.051, 0.051, 0.051, 0.051, 0.51])


def drop_summaries(
    table: Table,
    answers: Sequence[int],
    missing: Collection[str] = ("",),
    key: Sequence[str] | None = None,
    *,
    of_people: bool = True,
) -> Table:
    """A label alone never decides: pupils are called Max or SD, and items "mean" or "sum"."""

    def is_suspect(row: int) -> bool:
        words = set(row_tokens(table, row, answers)).difference(missing)
        is_odd = any(len(word) > 1 and _figure(word) >= 0 for word in words)
        return (is_odd and of_people) or is_margin_label(row_label(table, row))

    size = len(table)
    bottom = list(takewhile(is_suspect, range(size - 1, 0, -1)[:_MOST_ROWS]))
    top = list(takewhile(is_suspect, range(size - len(bottom) - 1)[:_MOST_ROWS]))
    if not (top or bottom):
        return table
    labels = {row: row_label(table, row) for row in (*top, *bottom)}
    inner = [row_label(table, row) for row in range(len(top), size - len(bottom))[:50]]
    # A label that recurs is a group called "average", or an answer spelled "correct".
    labelled = [row for row in (*top[::-1], *bottom[::-1]) if is_margin_label(labels[row])]
    labelled = [row for row in labelled if labels[row] not in inner]
    items = [_Item(table, n, missing) for n in answers]
    has_range = {"min", "max"} <= {label.casefold() for label in labels.values()}
    rows, points = [], dict(table.points)
    for row in labelled:
        label = labels[row]
        is_beyond = (row + 1 if row in top else row - 1) in rows  # no examinee comes after a total
        in_range = has_range and label.casefold() in ("min", "max")
        may_be_name = bool(_ALSO_PEOPLE.fullmatch(label)) and not (in_range or is_beyond)
        if label in KEY and of_people:
            rows += [row] * _is_key(table, row, answers, key, may_be_name)
        elif _is_summary(items, row, labelled, may_be_name, of_people):
            rows.append(row)
            if label in FULL_POINTS and not (
                label.casefold() in ("max", "maximum") and row in bottom
            ):
                points |= {item.name: item.at(row) for item in items if item.at(row) > 0}
    for end in (top, bottom) if of_people else ():
        # Under any label or none, the longest run of rows that are statistics of all the others.
        others = [row for row in end if row not in rows]
        runs = (others[:length] for length in range(min(len(others), 5), 0, -1))
        test = _is_statistic if key is None else _is_count
        rows += next((r for r in runs if all(test(items, n, [*rows, *r]) for n in r)), [])
    if of_people and set(labelled).difference(rows):
        table = table.noting(
            "A row at the top or bottom is labelled like a summary but holds answers, so it was "
            "read as an examinee. Delete it if it is not one."
        )
    return without_rows(replace(table, points=points), sorted(rows), "a summary or key")


def _figure(word: str) -> float:
    """The number in "55%", "0.55 / 1" or "0.55 (60)"."""
    return number(re.split(r"\s*[%/(]", word)[0])


class _Item:
    """One column's numbers, and how often each occurs."""

    def __init__(self, table: Table, column: int, missing: Collection[str]) -> None:
        self.name = table.names[column]
        self._codes, cells = distinct(table.columns[column])
        self._words = ["" if word in missing else word for word in map(token, cells)]
        self._amounts = np.array(list(map(_figure, self._words)))
        self._counts = np.bincount(self._codes % np.intp(len(cells)), minlength=len(cells))

    def word(self, row: int) -> str:
        return self._words[self._codes[row]]

    def at(self, row: int) -> float:
        return self._amounts[self._codes[row]]

    def apart_from(self, rows: Sequence[int]) -> tuple[np.ndarray, np.ndarray, int]:
        """The scores of the other rows in rising order, their counts, and the number of rows."""
        counts = self._counts.copy()
        np.subtract.at(counts, self._codes[list(rows)], 1)
        used = [n for n in np.argsort(self._amounts) if counts[n] and self._amounts[n] > -np.inf]
        return self._amounts[used], counts[used], counts.sum()


def _is_summary(
    items: list[_Item], row: int, labelled: list[int], may_be_name: bool, of_people: bool
) -> bool:
    """Whether a labelled row's values are no scores, or each item's highest, lowest or middle."""
    filled = [item for item in items if item.word(row)]
    odd, extremes = 0, np.ones(3, bool)
    for item in filled:
        word, value = item.word(row), item.at(row)
        scores, counts, _ = item.apart_from(labelled)
        if word == UNCALCULATED or word.startswith("#"):
            odd += 1
        elif not len(scores):  # the answers are letters or words
            odd += word not in BINARY and not np.isnan(value)
        elif not np.isnan(value):
            is_foreign = set(scores) <= {0, 1} or value > scores[-1] or value % 0.25 > 0
            odd += word not in BINARY and value not in scores and is_foreign
            median = scores[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
            extremes &= [value >= scores[-1], value == scores[0], value == median]
    if not of_people:
        return odd > 0
    return 2 * odd >= max(len(filled), 1) if may_be_name else bool(odd or extremes.any())


def _is_statistic(items: list[_Item], row: int, left_out: list[int]) -> bool:
    agrees, unlike = np.ones(len(_ROUNDING), bool), 0
    for item in items:
        value, (scores, counts, rows) = item.at(row), item.apart_from(left_out)
        if np.isnan(value) or (count := counts.sum()) < 5:
            continue
        total = scores @ counts
        squares = (scores - total / count) ** 2 @ counts
        spreads = np.sqrt(squares / np.array([count, count - 1]))
        figures = np.array([total, total / count, total / rows, *spreads, 100 * total / count])
        agrees &= abs(figures - value) <= _ROUNDING
        unlike += value not in scores
        if not agrees.any():
            return False
    return unlike >= 3


def _is_count(items: list[_Item], row: int, left_out: list[int]) -> bool:
    """Whether a row holds numbers that are none of the few options of raw answers."""
    unlike = 0
    for item in items:
        options, _, rows = item.apart_from(left_out)
        are_few = rows >= 5 and (not len(options) or (len(options) <= 6 and rows >= 20))
        unlike += are_few and item.at(row) >= 0 and item.at(row) not in options
    return unlike >= max(3, 0.8 * len(items))


def _is_key(
    table: Table, row: int, answers: Sequence[int], key: Sequence[str] | None, may_be_name: bool
) -> bool:
    """Someone called Key has other cells filled in too, such as a first name."""
    words = row_tokens(table, row, answers)
    is_alone = not may_be_name or sum(map(bool, row_tokens(table, row, table.others(answers)))) < 2
    if key is not None:
        return is_alone or words == list(key)
    are_scores = "0" in words and set(words) <= {*BINARY, ""}
    if (
        are_scores
        and is_alone
        and "" not in words
        and (row in (0, len(table) - 1) or not may_be_name)
    ):
        path = table.source.split(", sheet ")[0] if table.is_file else "key.csv"
        raise CdarelError(
            f"{table.place(row)} looks like the key of a true/false test. To score by it, add "
            f"{table.option('key', path)}. If it is an examinee, rename it."
        )
    return not are_scores and (is_alone or not all(is_number(word) for word in words if word))
