"""Read the right answer to each item."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import text, token
from cdarel.inputs.margins import drop_remarks, row_label
from cdarel.inputs.names import KEY, locate, overlap
from cdarel.inputs.sources import read_table
from cdarel.inputs.table import Table, is_default
from cdarel.support.errors import CdarelError, listed


def read_key(source: Any, items: Sequence[str], encoding: str | None) -> list[str]:
    """The token of each item's right answer."""
    if isinstance(source, Mapping):
        source = pd.Series(source, dtype=object)
    where = "The key"
    names: Sequence[str]
    if isinstance(source, pd.Series) and not is_default(source.index):
        names, answers = [text(name) for name in source.index], source.tolist()
    elif np.ndim(source) == 1:
        names, answers = list(items), list(source)
    else:
        table = read_table(source, "key", encoding=encoding, expected=[items, ["key"], ["item"]])
        where = table.source
        names, answers = _pairs(drop_remarks(table), items)
    if len(names) != len(answers):
        raise CdarelError(f"{where}: found {len(answers)} answers for {len(names)} items.")
    key = ["" if n is None else token(answers[n]) for n in locate(items, names, where)]
    if absent := [item for item, answer in zip(items, key, strict=True) if not answer]:
        raise CdarelError(f"{where}: found no right answer for {listed(absent)}.")
    return key


def _pairs(table: Table, items: Sequence[str]) -> tuple[Sequence[str], Sequence[Any]]:
    """Item names and answers, from a row under the names or a column beside them."""
    if table.has_header and overlap(items, table.names) > 0.5 and len(table):
        rows = [row for row in (0, len(table) - 1) if row_label(table, row) in KEY]
        if rows or len(table) == 1:
            return table.names, table.cells(rows[0] if rows else 0)
    columns = [[text(cell) for cell in column] for column in table.columns]
    headings = list(table.names)
    if table.index is not None and not is_default(table.index):
        columns, headings = [list(map(text, table.index)), *columns], ["", *headings]
    elif table.has_header and overlap(headings, items):  # the first pair passed for a header
        columns = [[name, *cells] for name, cells in zip(headings, columns, strict=True)]
    shares = [overlap(items, cells) for cells in columns]
    if any(shares):
        names = shares.index(max(shares))
        rest = [n for n in range(len(columns)) if n != names]
        answers = [n for n in rest if headings[n] in KEY] or rest
        if len(answers) == 1:
            return columns[names], columns[answers[0]]
    raise CdarelError(
        f"{table.source}: expected a column of item names ({listed(items, 3)}) and a column "
        "headed key, or one row of answers under the item names."
    )
