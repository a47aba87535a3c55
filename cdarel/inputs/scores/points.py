"""Find what each item is worth, where the heading or the file shows it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isnan

import numpy as np
import pandas as pd

from cdarel.inputs.cells import Column, amounts, distinct, number, text, token
from cdarel.inputs.items.headings import split_points
from cdarel.inputs.table import A_CLASS, Table
from cdarel.inputs.vocabulary import POINTS

Points = Sequence[float | None]  # by item; None where nothing shows them

OUT_OF = re.compile(r"(-?\d+(?:[.,]\d+)?|-*)\s*/\s*(\d+(?:[.,]\d+)?)")
_ROWS = 200  # enough to see that columns add up


def with_points(table: Table, positions: list[int], items: Sequence[str]) -> tuple[Table, Points]:
    """The items' columns, with cells such as "1.00 / 2" as numbers, and their full points."""
    columns, points = [], []
    for n, item in zip(positions, items, strict=True):
        column, full = _without_limit(table.columns[n])
        for name in (table.names[n], item):
            _, shown, is_stated = split_points(name)
            # In "Q1 (2)" the number may be anything, unless it is the highest score too.
            if shown and not is_stated and shown != max(_amounts(column), default=0):
                shown = None
            full = full or table.points.get(name) or shown
        columns.append(column)
        points.append(full if full and full > 0 else None)
    answers = replace(table.select(positions), columns=columns)
    if len(positions) < len(table.columns):
        earned = [
            _amounts(column) - {0} if full is None else set()
            for column, full in zip(columns, points, strict=True)
        ]
        alone = {n: max(own) for n, own in enumerate(earned) if len(own) == 1 and max(own) > 0}
        # A total may have added up the codes for missing answers as well.
        alone = {n: full for n, full in alone.items() if full not in (1, 9, 99)}
        if alone and adds_up(table, positions):
            points = [alone.get(n, full) for n, full in enumerate(points)]
    return answers, points


def points_by_item(table: Table, item: int, spare: Sequence[int]) -> dict[str, float]:
    """The full points in a table that has its items in rows, if a column gives each the same."""
    for n in (n for n in spare if table.names[n] in POINTS):
        pairs = pd.DataFrame({"item": table.columns[item], "full": table.columns[n]})
        pairs = pairs.drop_duplicates()
        if pairs["item"].is_unique:
            found = {text(name): number(token(full)) for name, full in pairs.to_numpy(object)}
            return {name: full for name, full in found.items() if full > 0}
    return {}


def _amounts(column: Column) -> set[float]:
    head = column[:_ROWS]
    is_numeric = head.dtype.kind in "iuf" and isinstance(head, np.ndarray)
    return {n for n in set((head if is_numeric else amounts(head)).tolist()) if not isnan(n)}


def _without_limit(column: Column) -> tuple[Column, float | None]:
    if column.dtype.kind not in "OU":
        return column, None
    is_coded = isinstance(column, pd.Categorical)
    if not any("/" in str(cell) for cell in (column.categories if is_coded else column[:1000])):
        return column, None
    codes, cells = distinct(column)
    found = [OUT_OF.fullmatch(text(cell)) for cell in cells]
    limits = {number(parts[2]) for parts in found if parts}
    # Beside a plain 1, 1/2 is a half.
    is_share = len(limits) > 1 or any(number(token(cell)) > 0 for cell in cells)
    if not limits or 0 in limits:
        return column, None
    for n, parts in enumerate(found):
        if parts:
            cells[n] = number(parts[1]) / (number(parts[2]) if is_share else 1)
    return np.array(cells, object)[codes], None if is_share else limits.pop()


def adds_up(table: Table, columns: Sequence[int]) -> bool:
    """Whether some other column holds each row's sum of these."""
    if len(table) < A_CLASS or len(columns) < 2:
        return False
    others = (amounts(table.columns[n][:_ROWS]) for n in table.others(columns))
    totals = [total for total in others if np.nansum(total) > 0]
    if not totals:
        return False
    sums = np.nansum([amounts(table.columns[n][:_ROWS]) for n in columns], axis=0)
    return np.ptp(sums) > 0 and any(np.mean(abs(total - sums) < 0.011) > 0.9 for total in totals)
