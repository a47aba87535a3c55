"""Read a Q-matrix: which attributes each item needs."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdarel.inputs.cells import BINARY, TICKS, UNCALCULATED, ZEROS, is_number, sample, text, token
from cdarel.inputs.data import QMatrix
from cdarel.inputs.margins.summaries import drop_totals
from cdarel.inputs.margins.text_rows import drop_remarks
from cdarel.inputs.names import numbered
from cdarel.inputs.options import ReadOptions, check_options
from cdarel.inputs.qmatrices.grid import Grid
from cdarel.inputs.qmatrices.skills import as_matrix, from_mapping
from cdarel.inputs.qmatrices.steps import take_steps
from cdarel.inputs.scores.points import points_by_item
from cdarel.inputs.sources.files import Wanted
from cdarel.inputs.sources.opening import read_table
from cdarel.inputs.table import Table, is_default
from cdarel.inputs.vocabulary import ATTRIBUTE, ITEM, KEY, POINTS, TOTAL, Heading
from cdarel.support.errors import CdarelError, check_flag, listed

_RATING = Heading("difficulty|dok|blooms?(level)?|(item)?type|category|topic|section|unit|chapter")
_LEVELS = {str(level): level for level in range(2, 100)}


def read_qmatrix(
    source: Any,
    *,
    encoding: str | None = None,
    sheet: str | int | None = None,
    levels: bool = False,
) -> QMatrix:
    """Read a Q-matrix from a path, DataFrame, array or nested list.

    With `levels`, an entry is the level of the attribute that the item needs.
    """
    if isinstance(source, QMatrix):
        return source
    grid = read_grid(source, {"encoding": encoding, "qmatrix_sheet": sheet}, levels, "sheet")
    if grid.looks_transposed:
        return grid.transposed().checked()
    if len(grid.values) < grid.values.shape[1] and not grid.is_oriented:
        note = "The Q-matrix has more columns than rows. Each row was read as an item."
        grid = replace(grid, notes=(*grid.notes, note))
    return grid.checked()


def read_grid(
    source: Any, options: ReadOptions, levels: bool, sheet_option: str, is_own: bool = False
) -> Grid:
    """`is_own` says that the source is the responses', and may hold no Q-matrix at all."""
    check_flag("levels", levels)
    check_options(options)

    def fits(table: Table) -> bool:
        try:
            grid = _grid(table, options, levels)
            return bool((grid.transposed() if grid.looks_transposed else grid).checked())
        except CdarelError:
            return False

    encoding, sheet = options.get("encoding"), options.get("qmatrix_sheet")
    wanted = Wanted("Q-matrix", encoding, sheet, sheet_option, fits=fits)
    table = read_table(from_mapping(source), wanted)
    if is_own and not table.is_one_of_several and as_matrix(table, options, levels) is None:
        raise CdarelError(
            "Give a Q-matrix too (in the command, RESPONSES QMATRIX). It can be left out only if "
            "the responses' own workbook, R file or log holds it."
        )
    return _grid(table, options, levels)


def _grid(table: Table, options: ReadOptions, levels: bool) -> Grid:
    # In a narrow table, a short list of skills would look like a remark.
    table = drop_remarks(table) if len(table.columns) > 3 else table
    table, items, steps = take_steps(table) or (table, (), ())
    if (crossed := as_matrix(table, options, levels)) is None:
        grid = _written_grid(drop_remarks(table) if not steps else table, levels)
    elif crossed.index is None:  # the columns of a log
        grid = replace(_written_grid(crossed, levels), is_listed=True)
    else:
        names = tuple(crossed.index), tuple(crossed.names)
        grid = Grid(table.source, _marks(crossed, levels), *names, "item", crossed.notes)
        grid = replace(grid, points=crossed.points, is_listed=True)
    return replace(grid, rows=items, corner="item", steps=steps, points={}) if steps else grid


def _written_grid(table: Table, levels: bool) -> Grid:
    table.check_rows()
    label = _label_column(table, levels)
    marked = [n for n in table.others([label]) if not _is_description(table, n)]
    table = drop_totals(table, marked)
    attributes = [n for n in marked if not _is_sum(table, n, marked)]
    if not attributes:
        raise CdarelError(
            f"{table.source}: found no columns of 0 and 1. A Q-matrix has a row for each item, and "
            "either a column for each attribute or a column headed skills."
        )
    if left_out := table.named(table.others([label, *attributes])):
        table = table.noting(f"Left out of the Q-matrix: {listed(map(repr, left_out))}.")
    rows, corner = _row_names(table, label)
    columns = tuple(table.named(attributes)) if table.has_header else ()
    values = _marks(table.select(attributes), levels)
    labelled = replace(table, columns=[*table.columns, np.array(rows, object)])
    points = points_by_item(labelled, -1, table.others(marked)) if rows else {}
    return Grid(table.source, values, rows, columns, corner, table.notes, points=points)


def _label_column(table: Table, levels: bool) -> int | None:
    """The column that names the rows: headed as such, else the first of text, else of numbers."""
    has_names = table.index is not None and table.index.dtype.kind not in "iu"
    ranks = {}
    for n, name in enumerate(table.names):
        words = sample(table.columns[n])
        if words and set(words) <= {*TICKS, *ZEROS} and (len(table) > 1 or name not in ITEM):
            continue
        if (name in ITEM or name in ATTRIBUTE) and not has_names:
            ranks[n] = 0
        elif not has_names and len(set(words)) > max(len(table) / 2, min(len(table) - 1, 3)):
            if not all(map(is_number, words)):
                ranks[n] = 1
            elif n == 0 and not (levels and (len(set(words)) < len(words) or "0" in words[1:])):
                ranks[n] = 2
    named_index = table.index is not None and text(table.index.name) in ITEM
    return None if named_index else min(ranks, key=ranks.__getitem__, default=None)


def _row_names(table: Table, label: int | None) -> tuple[tuple[str, ...], str]:
    """The rows' names, and the heading above them."""
    if label is not None:
        return tuple(map(text, table.columns[label])), table.names[label]
    if table.index is None or is_default(table.index):
        return (), ""
    return tuple(map(text, table.index.get_level_values(-1))), text(table.index.name)


def _is_description(table: Table, column: int) -> bool:
    """Whether a column tells about the items: their text, key, points or running number."""
    words, name = sample(table.columns[column]), table.names[column]
    if UNCALCULATED in words:  # reported as a fault, unless it is only a total
        return name in TOTAL
    counting = list(numbered("", len(words)))
    if len(words) > 2 and words[:-1] in (counting[:-1], ["0", *counting[:-2]]):
        return len(words) > 3 or words == counting
    is_filled = len(words) == len(table) and "0" not in words
    if is_filled and (name in POINTS or (name in _RATING and len(set(words)) > 1)):
        return True
    if not words or any(word in TICKS or word in ZEROS for word in words):
        return False
    return name in KEY or any(len(word) > 2 and not is_number(word) for word in words)


def _is_sum(table: Table, column: int, marked: list[int]) -> bool:
    """Whether a column counts each row's ticks. An attribute may be called "sum" too."""
    counts = [token(cell) for cell in table.columns[column]]
    if len(marked) < 2 or (table.names[column] not in TOTAL and set(counts) <= {*BINARY, ""}):
        return False
    others = [map(token, table.columns[n]) for n in marked if n != column]
    entries = np.array([[_LEVELS.get(w, w in TICKS) for w in words] for words in others], int)
    if table.names[column] not in TOTAL and entries.max() > 1:
        return False
    return any(counts == list(map(str, terms.sum(0))) for terms in (entries, entries > 0))


def _marks(table: Table, levels: bool) -> NDArray[np.int8]:
    table.check_calculated()
    words = np.array([[token(cell) for cell in column] for column in table.columns]).T
    # One kind of tick only: beside ✓ or 1, an x could mean no.
    tick = next((tick for tick in TICKS if (words == tick).any()), "1")
    ones, zeros = words == tick, np.isin(words, ZEROS)
    higher = np.isin(words, list(_LEVELS))
    # A blank is 0 where no zeros are written. Among zeros it is an entry that was forgotten.
    unclear = ~(ones | zeros | (higher & levels)) & ((words != "") | zeros.any())
    if unclear.any():
        row, column = np.argwhere(unclear)[0].tolist()
        found = text(table.columns[column][row]) or "an empty cell"
        expected = "a level: 0, 1, 2, …." if levels else "0 or 1."
        if higher[row, column] and "2" in words:
            expected += f" If it is the level that the item needs, add {table.option('levels')}."
        raise CdarelError(f"{table.place(row, column)}: found {found}, expected {expected}")
    values = ones.astype(np.int8)
    values[higher] = words[higher].astype(np.int8)
    return values
