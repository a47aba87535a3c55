"""Spread a table with a row for each answer into one with a row for each examinee."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cdarel.inputs.cells import differs, distinct, text
from cdarel.inputs.items.headings import item_names
from cdarel.inputs.logs.long import Log
from cdarel.inputs.names import overlap
from cdarel.inputs.options import ReadOptions
from cdarel.inputs.scores.points import points_by_item
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import ANSWER, ID
from cdarel.support.errors import CdarelError, listed


def spread(
    table: Table,
    item: int | None,
    items: Sequence[str],
    options: ReadOptions,
    dropped: Sequence[str],
) -> tuple[Table, list[str]]:
    """One row for each examinee, and the names of its columns of items.

    Those are the wanted `items` that the log has or, if none are named, all but the `dropped`.
    """
    table.check_rows()
    if (
        item is not None
        and len(table.columns) > 3
        and not any(name in ID or name in ANSWER for name in table.names)
        and len(set(table.columns[item])) == len(table)
    ):
        raise CdarelError(
            f"{table.source} has a row for each item. Transpose it to have a row for each examinee."
        )
    log = Log(table, item, options)
    chosen = _chosen_items(log, items, dropped)
    slots = np.full(len(log.items), -1)
    slots[list(chosen)] = range(len(chosen))
    people, questions = log.learner_codes, slots[log.item_codes]
    row_of = np.full((len(chosen), len(log.learners)), -1)
    rows = np.flatnonzero(questions >= 0)
    row_of[questions[rows], people[rows]] = rows
    if np.count_nonzero(row_of >= 0) < len(rows):
        rows = np.flatnonzero(log.single_attempts(questions >= 0))
        row_of[questions[rows], people[rows]] = rows
    table.check_calculated(log.columns[2:])
    codes, cells = distinct(log.answers.columns[0])
    codes, kinds = np.append(codes, -1), pd.Index(cells[:-1], dtype=object)
    columns = [pd.Categorical.from_codes(codes[positions], kinds) for positions in row_of]
    names, varying = list(chosen.values()), []
    own_rows = np.empty(len(log.learners), np.intp)
    own_rows[people] = np.arange(len(table))
    for n in table.others(log.columns):
        if not differs(table.columns[n], people).any():
            names.append(table.names[n])
            columns.append(table.columns[n][own_rows])
        else:
            varying.append(table.names[n] or "an unnamed column")
    if varying:
        log.notes.append(f"Left out, since they vary within examinees: {listed(varying)}.")
    rows_by_item = dict(zip(chosen.values(), row_of, strict=True))

    def origin(row: int, name: str | None) -> str:
        if name in rows_by_item and rows_by_item[name][row] >= 0:
            return f"{table.place(rows_by_item[name][row], log.columns[2])} (item {name})"
        return table.place(own_rows[row])

    wide = Table(table.source, names, columns, True, log.learners, is_file=table.is_file)
    by_label = points_by_item(table, log.columns[1], table.others(log.columns))
    points = {name: by_label.get(text(log.items[n]), 0) for n, name in chosen.items()}
    wide = replace(wide, origin=origin, points=points).noting(*table.notes, *log.notes)
    return wide, list(chosen.values())


def _chosen_items(log: Log, items: Sequence[str], dropped: Sequence[str]) -> dict[int, str]:
    """The name to give each of the log's items that is wanted."""
    labels, source = [text(label) for label in log.items], log.table.source
    skipped = item_names(tuple(dropped)).locate(labels, source)
    if None in skipped and not items:
        log.table.find(dropped[skipped.index(None)], "exclude")
    if not items:
        return {n: label for n, label in enumerate(labels) if n not in skipped}
    places = item_names(tuple(items)).locate(labels, source)
    chosen = {
        n: item for item, n in zip(items, places, strict=True) if n is not None and n not in skipped
    }
    if not chosen:
        raise CdarelError(
            f"{source}: column {log.items.name} names none of the items ({listed(items, 4)}). It "
            f"has {listed(labels, 4)}."
        )
    if pairs := [
        f"{item} to {labels[n]!r}" for n, item in chosen.items() if not overlap([item], [labels[n]])
    ]:
        log.notes.append(f"Matched items to those of the log: {listed(pairs, 4)}.")
    if others := [label for n, label in enumerate(labels) if n not in chosen and n not in skipped]:
        log.notes.append(f"Left out the answers to other items: {listed(others)}.")
    return chosen
