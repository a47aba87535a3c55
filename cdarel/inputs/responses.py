"""Read responses, and match them to a Q-matrix or a list of items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.inputs import columns, long, margins
from cdarel.inputs.cells import distinct, text
from cdarel.inputs.data import QMatrix, Responses, Scale
from cdarel.inputs.key import read_key
from cdarel.inputs.layout import Expected
from cdarel.inputs.names import ID, ITEM, locate, numbered, overlap
from cdarel.inputs.options import ReadOptions, check_options, several
from cdarel.inputs.plain import plain_responses, plain_test
from cdarel.inputs.qmatrix import Grid, read_grid
from cdarel.inputs.rows import aligned, read_weights
from cdarel.inputs.scales import Grading
from cdarel.inputs.scoring import grade, score
from cdarel.inputs.sources import read_table
from cdarel.inputs.table import Detail, Table
from cdarel.support.errors import CdarelError, check_flag, listed


def read_test(
    responses: Any,
    qmatrix: Any,
    *,
    graded: bool = False,
    levels: bool = False,
    weights: Any = None,
    frequencies: Any = None,
    **options: Unpack[ReadOptions],
) -> tuple[Responses, QMatrix]:
    """Read responses and their Q-matrix. The responses come back in the Q-matrix's item order.

    `graded` takes each item's steps from its scores, where the Q-matrix has no row for each step.
    With `levels`, an entry of the Q-matrix is the level that the item needs.
    """
    graded, levels = check_flag("graded", graded), check_flag("levels", levels)
    counts = _given(weights, frequencies)
    if _is_plain(counts, options) and (plain := plain_test(responses, qmatrix)):
        return _weighted(plain[0], counts), plain[1]
    grid = read_grid(qmatrix, options.get("encoding"), options.get("qmatrix_sheet"), levels)
    table = _open(responses, options, [grid.rows, grid.columns])
    if grid.corner in ID and table.names[0] in ITEM and len(table) < len(grid.values):
        raise CdarelError(f"{table.source} looks like the Q-matrix. Give the responses first.")
    if not (isinstance(qmatrix, QMatrix) or grid.steps) and _is_transposed(grid, table, options):
        grid = grid.transposed()
    if grid.rows:
        grid.checked()  # a fault in the Q-matrix explains more than the mismatch it causes
    items = grid.rows
    if grid.steps and items == numbered("", len(items)) and not overlap(items, table.names):
        # R's column Item counts the columns of the responses, whatever they are called.
        items = items if long.item_column(long.with_index_columns(table), items) is not None else ()
    grading = Grading(grid.steps) if graded or grid.steps else None
    if isinstance(qmatrix, QMatrix) and any(s != tuple(range(len(s))) for s in qmatrix.scores):
        grading = Grading(scales=qmatrix.scores)
    table = table.noting(*grid.notes)
    read, scales = _read(table, items, grid.item_count, counts, options, grading)
    return read, grid.checked(read.items, scales)


def read_responses(
    source: Any,
    items: Sequence[str] | None = None,
    *,
    scores: Sequence[Sequence[float]] = (),
    short_form: bool = False,
    weights: Any = None,
    frequencies: Any = None,
    **options: Unpack[ReadOptions],
) -> Responses:
    """Read responses to the named items or, without names, to every column that is an item.

    With `items`, the source may be one examinee: a Series, a dict or a 1-D array. `scores` are
    those of a graded model's Q-matrix. With `short_form`, items without a column are not answered.
    """
    counts = _given(weights, frequencies)
    names = None if items is None else tuple(map(text, several(items)))
    if names is not None and (not names or len(set(names)) < len(names)):
        raise CdarelError("items must name at least one item, and each only once.")
    if len(scores) not in (0, len(names or ())):
        raise CdarelError("scores must list the scores of each of the items.")
    grading = Grading(scales=tuple(map(tuple, scores))) if len(scores) else None
    if _is_plain(counts, options) and not grading and (plain := plain_responses(source, names)):
        read = _weighted(plain, counts)
    else:
        table = _open(source, options, [names or ()], one_row=names is not None)
        count = len(names) if names else None
        read, _ = _read(table, names or (), count, counts, options, grading, short_form)
    if names is None:
        return replace(read, details=(f"Took as items: {listed(read.items, 40)}.", *read.details))
    return read if read.items == names else replace(read, items=names)


def _given(weights: Any, frequencies: Any) -> dict[str, Any]:
    specs = {"weights": weights, "frequencies": frequencies}
    return {what: spec for what, spec in specs.items() if spec is not None}


def _is_plain(counts: dict[str, Any], options: ReadOptions) -> bool:
    check_options(options)
    return all(value is None for value in options.values()) and not any(
        map(np.isscalar, counts.values())
    )


def _open(source: Any, options: ReadOptions, expected: Expected, one_row: bool = False) -> Table:
    table = read_table(
        source,
        "responses",
        encoding=options.get("encoding"),
        sheet=options.get("sheet"),
        expected=[names for names in expected if names],
        one_row=one_row,
    )
    if not len(table):
        table.check_rows()
    return margins.drop_remarks(table)


def _is_transposed(grid: Grid, table: Table, options: ReadOptions) -> bool:
    """Names decide which way round the Q-matrix is, then its headings, then its shape."""
    height, width = grid.values.shape
    names = table.names if table.has_header else ()
    indexed, candidates = long.with_index_columns(table), [*grid.rows, *grid.columns]
    if max(overlap(grid.rows, names), overlap(grid.columns, names)) <= 0.5 and candidates:
        item = long.item_column(indexed, candidates)
        names = names if item is None else list(map(text, distinct(indexed.columns[item])[1]))
    by_row, by_column = overlap(grid.rows, names), overlap(grid.columns, names)
    if max(by_row, by_column) > 0.5:
        # Attributes called 1, 2, 3 or A, B, C may all be found among the items: count the matches.
        return by_column * width > (by_row if grid.rows else 1) * height
    if grid.looks_transposed or height >= width:
        return grid.looks_transposed
    return len(columns.possible_items(table, table.others([]), options)) == width


def _read(
    table: Table,
    items: Sequence[str],
    count: int | None,
    counts: dict[str, Any],
    options: ReadOptions,
    grading: Grading | None,
    short_form: bool = False,
) -> tuple[Responses, tuple[Scale, ...]]:
    """`items` are the names to match, if any; `count` is the number of items, if known."""
    table, items, options = _widened(table, items, count, options)
    named = {
        what: table.find(spec, f"the {what}") for what, spec in counts.items() if np.isscalar(spec)
    }
    id_column = _named_id(table, options.get("id"))
    excluded = [table.find(name, "exclude") for name in several(options.get("exclude"))]
    free = table.others([id_column, *excluded, *named.values()])

    table, positions = columns.item_columns(table, free, items, count, options, short_form)
    if table.has_header and all(map(str.isdecimal, items)):  # no names, or only numbers
        items = table.named(positions)
    items = items or numbered("item", len(positions))

    if options.get("key") is None:
        margins.check_key_rows(table, positions)
    table = margins.drop_summaries(table, positions)
    table.check_rows()
    key = options.get("key")
    key = None if key is None else read_key(key, items, options.get("encoding"))
    scales: tuple[Scale, ...]
    if grading is None:
        values, notes, scales = *score(table.select(positions), options, key), ()
    else:
        values, notes, scales = grade(table.select(positions), options, grading)

    if options.get("id") is None:
        id_column = columns.id_column(table, sorted(set(free) - set(positions)))
    indexes = [] if table.index is None else [table.index]
    if id_column is not None:
        indexes.append(columns.read_ids(table, id_column))
    first = int(table.is_file)
    examinees = indexes[-1] if indexes else pd.RangeIndex(first, first + len(table))
    if left_out := table.named(table.others([id_column, *positions, *named.values()])):
        shown = listed((name or "an unnamed column" for name in left_out), 20)
        notes.append(f"Columns left out, as they are not items: {shown}.")
    extra = _frame(table.select(table.others([id_column, *positions])), examinees)
    notes = [*table.notes, *notes]
    read = Responses(
        values,
        examinees,
        tuple(items),
        extra=extra,
        notes=tuple(note for note in notes if not isinstance(note, Detail)),
        indexes=tuple(indexes),
        details=tuple(str(note) for note in notes if isinstance(note, Detail)),
    )
    counts = counts | {what: table.columns[n] for what, n in named.items()}
    return _weighted(read, counts, table), scales


def _widened(
    table: Table, items: Sequence[str], count: int | None, options: ReadOptions
) -> tuple[Table, Sequence[str], ReadOptions]:
    """Spread a long table. Its items are then known, and its id and excluded columns used up."""
    if table.has_header and overlap(items, table.names) > 0.5:
        return table, items, options
    indexed = long.with_index_columns(table)
    if (item := long.item_column(indexed, items)) is None:
        return table, items, options
    if count is not None and not items:
        raise CdarelError(
            f"{table.source} has one row for each answer, so the Q-matrix must name its items."
        )
    excluded = [text(name) for name in several(options.get("exclude"))]
    in_header = [name for name in excluded if overlap([name], indexed.names)]
    wide, found = long.spread(indexed, item, options | {"exclude": in_header})
    dropped = [name for name in excluded if name not in in_header]
    if not items:
        skipped = locate(dropped, found, table.source)
        items = [name for n, name in enumerate(found) if n not in skipped]
    return wide, items, options | {"id": None, "exclude": dropped}


def _named_id(table: Table, name: Any) -> int | None:
    is_index = table.index is not None and name == table.index.name
    if name is None or (is_index and text(name) not in table.names):
        return None
    return table.find(name, "the ids")


def _frame(table: Table, index: pd.Index) -> pd.DataFrame | None:
    if not table.columns:
        return None
    frame = pd.DataFrame(dict(enumerate(table.columns)), copy=True)
    frame.index, frame.columns = index, table.names
    return frame


def _weighted(read: Responses, counts: dict[str, Any], table: Table | None = None) -> Responses:
    if not counts:
        return read

    def place(row: int) -> str:
        return f"The responses, row {read.examinees[row]}" if table is None else table.place(row)

    checked: dict[str, Any] = {
        what: read_weights(aligned(values, read.indexes, what), len(read.values), what, place)
        for what, values in counts.items()
    }
    if len(checked) == 2 and not (checked["weights"] * checked["frequencies"]).any():
        raise CdarelError("No row has both a weight and a frequency above zero.")
    return replace(read, **checked)
