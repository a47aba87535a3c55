"""Q-matrices with a row for each step of an item that gives partial credit."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from cdarel.inputs.cells import text, token
from cdarel.inputs.data import MOST_STEPS
from cdarel.inputs.logs.long import with_index_columns
from cdarel.inputs.margins.text_rows import row_label, without_rows
from cdarel.inputs.qmatrices.grid import step_names
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import ATTRIBUTE, CATEGORY, ID, ITEM, STEP, is_margin_label
from cdarel.support.errors import CdarelError, listed


def take_steps(table: Table) -> tuple[Table, tuple[str, ...], tuple[int, ...]] | None:
    """The table without its item and step columns and in order, the items, and their steps."""
    table = with_index_columns(table)
    if not len(table) or (found := _columns(table)) is None:
        return None
    item, step = found
    if any(name in ID for name in table.names):  # the steps of a log are not those of a score
        return None
    last, before = (row_label(table, row) for row in (-1, -min(len(table), 2)))
    if is_margin_label(last) and last != before and token(table.columns[step][-1]) != "1":
        table = without_rows(table, [len(table) - 1], "a summary")
    labels = list(map(text, np.asarray(table.index) if item is None else table.columns[item]))
    numbers = [token(cell) for cell in table.columns[step]]
    if not any(map(str.isdecimal, numbers)):
        return None
    if len(set(labels)) == len(labels) and not (
        table.names[step] in STEP and all(word.isdecimal() and word != "0" for word in numbers)
    ):
        return None  # an attribute, or a description of the items, under the same heading
    rows: dict[str, list[int]] = defaultdict(list)
    label = ""
    for row, (name, word) in enumerate(zip(labels, numbers, strict=True)):
        label = name or (label if word != "1" else "")  # merged cells name an item once
        if not (word.isdecimal() and 1 <= int(word) <= MOST_STEPS):
            raise CdarelError(
                f"{table.place(row, step)}: found {word or 'an empty cell'}, expected the number "
                f"of a step, from 1 to {MOST_STEPS}."
            )
        rows[label].append(row)
    order, shuffled = [], []
    for label, own in rows.items():
        rising = sorted(own, key=lambda row: int(numbers[row]))
        if [int(numbers[row]) for row in rising] != list(range(1, len(own) + 1)):
            raise CdarelError(
                f"{table.place(own[0], step)}: item {label} has the steps "
                f"{listed(numbers[row] for row in own)}. Number each item's steps 1, 2, 3, … "
                "without gaps or repeats."
            )
        order += rising
        shuffled += [label] * (rising != own)
    if shuffled:
        table = table.noting(f"Put the steps of {listed(shuffled)} in the order of their numbers.")
    table = table.take(np.array(order)).select(table.others([item, step]))
    steps = tuple(map(len, rows.values()))
    return replace(table, index=pd.Index(step_names(rows, steps))), tuple(rows), steps


def _columns(table: Table) -> tuple[int | None, int] | None:
    """The columns of items (None for the index) and of steps."""
    if not table.has_header:
        return (0, 1) if _begins_with_steps(table) else None
    step = next((n for n, name in enumerate(table.names) if name in STEP or name in CATEGORY), None)
    if step is None:
        is_step = len(table.columns) > 3 and table.names[1] not in ATTRIBUTE
        return (0, 1) if is_step and _begins_with_steps(table) else None
    if headed := [n for n, name in enumerate(table.names) if name in ITEM]:
        return headed[0], step
    if table.index is not None and table.index.dtype.kind == "O":
        return None, step
    is_named = step > 0 and not {*map(token, table.columns[step - 1])} <= {"0", "1", ""}
    return (step - 1, step) if is_named else None


def _begins_with_steps(table: Table) -> bool:
    """R's layout under any headings or none: items in runs, counted 1, 2, … beside them."""
    if len(table.columns) < 3:
        return False
    items, numbers = ([token(cell) for cell in column[:200]] for column in table.columns[:2])
    counts = [str(items[: row + 1].count(item)) for row, item in enumerate(items)]
    return 2 < len(set(items)) < len(items) and "0" not in items and numbers == counts
