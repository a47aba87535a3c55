"""Read the right answer to each item."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cdarel.inputs.cells import UNCALCULATED, is_flat, text, token
from cdarel.inputs.items.headings import item_names, names_most
from cdarel.inputs.margins.text_rows import drop_remarks, row_label
from cdarel.inputs.names import overlap
from cdarel.inputs.options import ReadOptions
from cdarel.inputs.sources.files import Wanted
from cdarel.inputs.sources.opening import read_table
from cdarel.inputs.table import Table, is_default
from cdarel.inputs.vocabulary import KEY
from cdarel.support.errors import CdarelError, listed


def read_key(options: ReadOptions, items: Sequence[str]) -> tuple[list[str], list[str]]:
    """The token of each item's right answer, and notes on how the key was read."""
    source = options["key"]
    notes: Sequence[str] = ()
    if isinstance(source, Mapping):
        source = pd.Series(source, dtype=object)
    where = "The key"
    names: Sequence[str]
    if isinstance(source, pd.Series) and not is_default(source.index):
        names, answers = [text(name) for name in source.index], source.tolist()
    elif is_flat(source):
        names, answers = list(items), list(source)
    else:
        expected = [items, ["key"], ["item"]]
        wanted = Wanted("key", options.get("encoding"), None, None, expected, _holds_key)
        table = drop_remarks(read_table(source, wanted))
        where, notes = table.source, table.notes
        names, answers = _pairs(table, items)
    if len(names) != len(answers):
        raise CdarelError(f"{where}: found {len(answers)} answers for {len(names)} items.")
    places = item_names(tuple(items)).locate(names, where)
    key = ["" if n is None else token(answers[n]) for n in places]
    if UNCALCULATED in key:
        raise CdarelError(f"{where}: found {UNCALCULATED}. Type the answer in its place.")
    if absent := [item for item, answer in zip(items, key, strict=True) if not answer]:
        raise CdarelError(f"{where}: found no right answer for {listed(absent)}.")
    return key, list(notes)


def _holds_key(table: Table) -> bool:
    labels = [row_label(table, row) for row in (0, -1)] if len(table) else []
    return len(table) == 1 or any(name in KEY for name in (*table.names, *labels))


def _pairs(table: Table, items: Sequence[str]) -> tuple[Sequence[str], Sequence[Any]]:
    """Item names and answers, from a row under the names or a column beside them."""
    if table.has_header and names_most(table.names, items) and len(table):
        rows = [row for row in (0, len(table) - 1) if row_label(table, row) in KEY]
        if rows or len(table) == 1:
            return table.names, table.cells(rows[0] if rows else 0)
    columns = [[text(cell) for cell in column] for column in table.columns]
    headings = list(table.names)
    if table.index is not None and not is_default(table.index):
        columns, headings = [list(map(text, table.index)), *columns], ["", *headings]
    elif table.has_header and overlap(headings, items):  # the first pair passed for a header
        columns = [[name, *cells] for name, cells in zip(headings, columns, strict=True)]
    shares = [(overlap(items, cells), item_names(tuple(items)).share(cells)) for cells in columns]
    if any(map(any, shares)):
        names = shares.index(max(shares))
        rest = [n for n in range(len(columns)) if n != names]
        answers = [n for n in rest if headings[n] in KEY] or rest
        if len(answers) == 1:
            return columns[names], columns[answers[0]]
    raise CdarelError(
        f"{table.source}: expected a column of item names ({listed(items, 3)}) and a column "
        "headed key, or one row of answers under the item names."
    )
