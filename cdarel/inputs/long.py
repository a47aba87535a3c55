"""Tables with one row for each answer: find their columns, and spread them into one per item."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, Codes, distinct, labelled, sample, text
from cdarel.inputs.names import ANSWER, ID, ITEM, PERSON, Heading, overlap
from cdarel.inputs.options import ReadOptions, several
from cdarel.inputs.table import Table, as_column
from cdarel.support.errors import CdarelError, listed


def with_index_columns(table: Table) -> Table:
    """A long DataFrame may keep its ids and items in the index."""
    index = table.index
    levels = [] if index is None else [name for name in index.names if name is not None]
    levels = [name for name in levels if text(name) not in table.names]
    if index is None or not levels:
        return table
    columns = [as_column(index.get_level_values(name)) for name in levels]
    return replace(
        table, names=[*map(text, levels), *table.names], columns=[*columns, *table.columns]
    )


def item_column(table: Table, items: Sequence[str]) -> int | None:
    """The column whose cells name the items, if the table is long."""
    headed = [n for n, name in enumerate(table.names) if name in ITEM]
    if not items:
        return headed[0] if headed else None
    if not table.has_header and not (table.is_file and len(table.columns) == 3):
        return None
    shares = {}
    for n in headed or range(len(table.columns)):
        cells = distinct(table.columns[n])[1]
        names = [text(cell) for cell in cells] if len(cells) < 100_000 else []
        # Ids and scores can look like numbered items, so numbers need the heading.
        if headed or not all(name.isdecimal() for name in names if name):
            shares[n] = overlap(items, names)
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best is not None and shares[best] > 0 else None


def roles(
    table: Table, learner: Any, item: int | None, answer: Any, options: ReadOptions
) -> tuple[int, int, int]:
    """The learner, item and answer columns: as named, else by heading, else the one left."""
    found = {
        "ids": None if learner is None else table.find(learner, "the ids"),
        "items": item,
        "answers": None if answer is None else table.find(answer, "the answers"),
    }
    excluded = [table.find(name, "exclude") for name in several(options.get("exclude"))]

    def choices(*headings: Heading) -> list[int]:
        free = table.others([*excluded, *found.values()])
        families = ([n for n in free if table.names[n] in heading] for heading in headings)
        return next(filter(None, families), free)

    headings = {"items": [ITEM], "ids": [ID, PERSON], "answers": [ANSWER]}
    for role in [*headings] * 2:  # twice, since each role settled narrows the others
        fits = choices(*headings[role])
        if role == "answers" and len(fits) > 1 and table.names[fits[0]] in ANSWER:
            is_raw = options.get("key") is not None
            fits = [n for n in fits if (set(sample(table.columns[n])) <= set(BINARY)) != is_raw]
        if found[role] is None and len(fits) == 1:
            found[role] = fits[0]
    if not table.has_header and len(table.columns) == 3:
        spare = table.others(found.values())
        found = {role: spare.pop(0) if n is None else n for role, n in found.items()}
    for role, n in found.items():
        if n is None:
            raise CdarelError(
                f"{table.source} has one row for each answer, but it is unclear which column holds "
                f"the {role} (among {listed(table.names)}). Head the columns id, item and "
                f"response, and leave out look-alikes with {table.option('exclude', 'COLUMN')}."
            )
    learner, item, answer = (n for n in found.values() if n is not None)
    return learner, item, answer


def coded(table: Table, column: int) -> tuple[Codes, pd.Index]:
    """A column of ids or item names as codes. No cell may be empty."""
    codes, labels = labelled(table.columns[column])
    if codes.min() < 0:
        raise CdarelError(f"{table.place(int(codes.argmin()), column)}: the cell is empty.")
    return codes, labels.rename(table.names[column] if table.has_header else "id")


def spread(table: Table, item: int, options: ReadOptions) -> tuple[Table, list[str]]:
    """One row for each examinee, and the names of its item columns."""
    table.check_rows()
    if (
        len(table.columns) > 3
        and not any(name in ID or name in ANSWER for name in table.names)
        and len(set(table.columns[item])) == len(table)
    ):
        raise CdarelError(
            f"{table.source} has a row for each item. Transpose it to have a row for each examinee."
        )
    learner, item, answer = roles(table, options.get("id"), item, None, options)
    (people, ids), (questions, labels) = coded(table, learner), coded(table, item)
    rows = np.arange(len(table))
    row_of = np.full((len(labels), len(ids)), -1)
    row_of[questions, people] = rows
    if (overwritten := row_of[questions, people] != rows).any():
        row = int(np.argmax(overwritten))
        raise CdarelError(
            f"{table.place(row)}: {ids[people[row]]} answers {labels[questions[row]]} again in "
            f"{table.row_name(row_of[questions[row], people[row]])}. Keep one attempt."
        )
    codes, cells = distinct(table.columns[answer])
    codes, kinds = np.append(codes, -1), pd.Index(cells[:-1], dtype=object)
    columns = [pd.Categorical.from_codes(codes[positions], kinds) for positions in row_of]
    items = [text(label) for label in labels]
    names, varying, last_rows = list(items), [], row_of.max(axis=0)
    for n in table.others([learner, item, answer]):
        kind = distinct(table.columns[n])[0]
        if (kind[last_rows][people] == kind).all():
            names.append(table.names[n])
            columns.append(table.columns[n][last_rows])
        else:
            varying.append(table.names[n])
    notes = [f"Read one answer from each row, in column {table.names[answer]}."]
    if varying:
        notes.append(f"Left out, since they vary within examinees: {listed(varying)}.")
    wide = Table(table.source, names, columns, True, ids, is_file=table.is_file, notes=table.notes)
    return wide.noting(*notes), items
