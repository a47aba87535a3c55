"""Decide which columns of a wide table are the items and which names the examinees."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, is_number, labelled, sample, token
from cdarel.inputs.names import (
    BACKGROUND,
    ID,
    PERSON,
    TOTAL,
    are_shuffled,
    locate,
    only_counts,
    overlap,
)
from cdarel.inputs.options import ReadOptions
from cdarel.inputs.scoring import missing_tokens
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError, listed

BY_POSITION = "Items were matched by position, since only one side names them."


def item_columns(
    table: Table,
    free: list[int],
    items: Sequence[str],
    count: int | None,
    options: ReadOptions,
    short_form: bool = False,
) -> tuple[Table, list[int]]:
    """Each item's column among the free ones, and the table with a note on how they were found."""
    if short_form and table.has_header and 0 < overlap(items, table.named(free)) < 1:
        places = locate(items, table.named(free), table.source)
        absent = [item for item, n in zip(items, places, strict=True) if n is None]
        free = [*free, *range(len(table.names), len(table.names) + len(absent))]
        gaps = [np.full(len(table), "", object)] * len(absent)
        table = replace(table, names=[*table.names, *absent], columns=[*table.columns, *gaps])
        table = table.noting(f"Found no column for {listed(absent, 20)}: read as not answered.")
    if items and table.has_header and (found := _match_by_name(table, free, items, options)):
        return table, found
    if count is None:
        return table, _infer_items(table, free, options)
    found = _match_by_position(table, free, count, options)
    names = items or (table.named(found) if table.has_header else ())
    # Code that reorders an array and its names together is deliberate; two files need not be.
    if table.is_file and are_shuffled(names):
        raise CdarelError(
            f"{table.source}: only one side names the items, and their numbers are out of order "
            f"({listed(names, 4)}), so positions cannot be trusted. Name the items on both sides."
        )
    return table.noting(BY_POSITION) if names else table, found


def _match_by_name(
    table: Table, free: list[int], items: Sequence[str], options: ReadOptions
) -> list[int] | None:
    """Each item's column, or None if the names on one side are mere positions."""
    names = table.named(free)
    positions = locate(items, names, table.source)
    absent = [item for item, n in zip(items, positions, strict=True) if n is None]
    if not absent:
        return [free[n] for n in positions if n is not None]
    if not overlap(items, names):
        likely = table.named(possible_items(table, free, options))
        if len(likely) == len(items) and (only_counts(items, likely) or only_counts(likely, items)):
            return None
    spare = [name for n, name in enumerate(names) if n not in positions]
    remedy = f"Its other columns are {listed(spare)}." if spare else ""
    if set_aside := [item for item in absent if overlap([item], table.names)]:
        remedy = f"{listed(set_aside)} cannot be an item and be named by an option as well."
    elif len(absent) == 1 and (close := get_close_matches(absent[0], spare, n=1)):
        remedy = f"Is it {close[0]}?"
    elif table.is_file and not "".join([*absent, *spare]).isascii():
        remedy += f" If the names look garbled, add {table.option('encoding', 'NAME')}."
    raise CdarelError(
        f"{table.source}: found no column for item {listed(absent)}. Items are matched by name. "
        f"{remedy}".strip()
    )


def _match_by_position(
    table: Table, free: list[int], count: int, options: ReadOptions
) -> list[int]:
    has_id = any(table.names[n] in ID for n in free)
    columns = free if len(free) == count and not has_id else possible_items(table, free, options)
    if len(columns) != count:
        raise CdarelError(
            f"{table.source}: found {len(columns)} columns of answers "
            f"({listed(table.named(columns))}), but the test has {count} items. Name the items on "
            f"both sides, or leave columns out with {table.option('exclude', 'COLUMN')}."
        )
    return columns


def _infer_items(table: Table, free: list[int], options: ReadOptions) -> list[int]:
    """The items of a test without a Q-matrix. A column that may or may not be one is an error."""
    columns = possible_items(table, free, options)
    if not columns:
        raise CdarelError(f"{table.source}: found no columns of answers.")
    names = table.named(columns)
    if table.has_header and (doubtful := doubtful_items(names)):
        raise CdarelError(
            f"{table.source}: cannot tell whether {listed(map(repr, doubtful))} is an item. If "
            f"not, add {table.option('exclude', doubtful[0])}. If so, name it like the other "
            "items, or list the items with --items (in Python, items=)."
        )
    locate(names, names, table.source)  # refuses a repeated name
    return columns


def doubtful_items(names: Sequence[str]) -> list[str]:
    """Names that suggest a trait of the examinee, or lack the number that most others have."""
    plain = [name for name in names if not any(map(str.isdigit, name))]
    if len(plain) <= len(names) / 3:
        return plain
    return [name for name in plain if name in BACKGROUND or name in ID or not name]


def possible_items(table: Table, free: list[int], options: ReadOptions) -> list[int]:
    """Every column but those that cannot be items: ids, text, totals and background."""
    is_raw = options.get("key") is not None
    codes = {*BINARY, token(options.get("correct"))}
    missing = missing_tokens(options)

    def may_be_item(n: int) -> bool:
        name = table.names[n] if table.has_header else "?"
        words = [word for word in sample(table.columns[n]) if word not in missing]
        kinds = set(words)
        if name in ID:
            return False
        if kinds <= codes:
            return bool(kinds) or any(map(str.isdigit, name)) or not table.has_header
        if name in PERSON or name in TOTAL or name in BACKGROUND:
            return False
        if n == 0 and len(kinds) > max(len(words) / 2, min(len(words) - 1, 5)):
            return False
        is_text = not any(len(word) == 1 or is_number(word) for word in kinds)
        return not is_text or (is_raw and table.has_header) or any(map(str.isdigit, name))

    return [n for n in free if may_be_item(n)]


def id_column(table: Table, spare: list[int]) -> int | None:
    """The column headed as an id, else a first or name column whose values mostly differ."""
    index = table.index
    if index is not None and (index.dtype.kind not in "iu" or index.name is not None):
        return None
    if headed := [n for n in spare if table.names[n] in ID]:
        return max(headed, key=lambda n: len(set(table.columns[n][:1000])))
    for n in spare:
        name, words = table.names[n], sample(table.columns[n])
        kinds = set(words)
        is_label = name in PERSON or (n == 0 and name not in TOTAL and name not in BACKGROUND)
        is_measure = kinds <= set(BINARY) or any("." in word and is_number(word) for word in kinds)
        if is_label and not is_measure and len(kinds) > 0.8 * min(len(table), 1000):
            return n
    return None


def read_ids(table: Table, column: int) -> pd.Index:
    name = table.names[column]
    codes, ids = labelled(table.columns[column])
    remedy = (
        f"Give each examinee an id of their own, choose another column with "
        f"{table.option('id', 'COLUMN')}, or do without ids with {table.option('exclude', name)}."
    )
    if codes.min() < 0:
        raise CdarelError(f"{table.place(int(codes.argmin()), column)}: no id. {remedy}")
    if len(ids) < len(table):
        row = int(np.argmax(codes != np.arange(len(codes))))
        raise CdarelError(
            f"{table.place(row, column)}: duplicate id {ids[codes[row]]}, first seen in "
            f"{table.row_name(codes[row])}. {remedy}"
        )
    return ids.rename(name if table.has_header and name else "id")
