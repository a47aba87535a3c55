"""Read responses, and match them to a Q-matrix or a list of items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from cdarel.inputs.cells import distinct, text
from cdarel.inputs.data import QMatrix, Responses
from cdarel.inputs.items import columns
from cdarel.inputs.items.headings import item_names, names_most
from cdarel.inputs.logs import long
from cdarel.inputs.margins.text_rows import drop_remarks
from cdarel.inputs.names import are_shuffled, locate, numbered, overlap
from cdarel.inputs.options import ReadOptions, check_options, several
from cdarel.inputs.qmatrices.grid import Grid
from cdarel.inputs.qmatrices.reading import read_grid
from cdarel.inputs.scores.scales import Grading
from cdarel.inputs.shortcut import plain_grid, plain_responses, plain_test
from cdarel.inputs.sources.files import Wanted
from cdarel.inputs.sources.opening import read_table
from cdarel.inputs.table import Detail, Table
from cdarel.inputs.vocabulary import ID, ITEM
from cdarel.inputs.wide import Test, read_wide, weighted
from cdarel.support.errors import CdarelError, check_flag, listed


def read_test(
    responses: Any,
    qmatrix: Any = None,
    *,
    graded: bool = False,
    levels: bool = False,
    short_form: bool = False,
    weights: Any = None,
    frequencies: Any = None,
    **options: Unpack[ReadOptions],
) -> tuple[Responses, QMatrix]:
    """Read responses and their Q-matrix. The responses come back in the Q-matrix's item order.

    Without `qmatrix`, the responses' own workbook, R file or log must hold it. `graded` takes
    each item's steps from its scores, where the Q-matrix has no row for each step. With `levels`,
    an entry of the Q-matrix is the level that the item needs. With `short_form`, items without a
    column are not answered.
    """
    graded, levels = check_flag("graded", graded), check_flag("levels", levels)
    counts = _given(weights, frequencies)
    is_plain, is_own = _is_plain(counts, options), qmatrix is None
    grid = plain_grid(qmatrix, levels)
    if is_plain and grid and (plain := plain_test(responses, grid, graded)):
        return weighted(plain[0], counts), plain[1]
    if grid is None:
        grid = read_grid(responses if is_own else qmatrix, options, levels, "qmatrix_sheet", is_own)
    table = _open(responses, options, [grid.rows, grid.columns], grid)
    if grid.corner in ID and table.names[0] in ITEM and len(table) < len(grid.values):
        raise CdarelError(f"{table.source} looks like the Q-matrix. Give the responses first.")
    if not grid.is_oriented and _is_transposed(grid, table, options):
        grid = grid.transposed()
    if grid.rows:
        grid.checked()  # a fault in the Q-matrix explains more than the mismatch it causes
    if (
        grid.steps
        and grid.rows == numbered("", grid.item_count)
        and not _names_items(table, grid.rows, options)
    ):
        grid = replace(grid, rows=())  # R's Item counts the columns, whatever they are called
    grid, options = _without_excluded(grid, table, options)
    grading = Grading(grid.steps) if graded or grid.steps else None
    if any(scale != tuple(range(len(scale))) for scale in grid.scales):
        grading = Grading(scales=grid.scales)
    table = replace(table, points={**grid.points, **table.points}).noting(*grid.notes)
    test = Test(grid.rows, grid.item_count, grading, short_form)
    read, scales = read_wide(table, test, counts, options)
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
        read = weighted(plain, counts)
    else:
        table = _open(source, options, [names or ()], one_row=names is not None)
        test = Test(names or (), len(names) if names else None, grading, short_form, False)
        read, _ = read_wide(table, test, counts, options)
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


def _open(
    source: Any,
    options: ReadOptions,
    expected: Sequence[Sequence[str]],
    grid: Grid | None = None,
    one_row: bool = False,
) -> Table:
    named = [[text(name)] for name in (options.get("item"), options.get("answer")) if name]
    expected = [names for names in expected if names]

    def fits(table: Table) -> bool:
        if grid is not None and table.source == grid.source and not grid.is_listed:
            return False
        if table.has_header and expected:
            return any(_names_items(table, names, options) for names in expected)
        return grid is None or len(table.columns) in (grid.item_count, grid.item_count + 1)

    wanted = Wanted(
        "responses",
        options.get("encoding"),
        options.get("sheet"),
        "sheet",
        [*named, *expected],
        fits,
    )
    table = read_table(source, wanted, one_row)
    if not len(table):
        table.check_rows()
    return drop_remarks(table)


def _item_labels(table: Table, items: Sequence[str], options: ReadOptions) -> Sequence[str]:
    """Where the table would name the items: in its header, or in a column if it is long."""
    names = table.names if table.has_header else ()
    if not items or (options.get("item") is None and names_most(names, items)):
        return names
    indexed = long.with_index_columns(table)
    if options.get("item") is not None and not indexed.has(options["item"]):
        return ()
    item = long.item_column(indexed, items, options)
    return names if item is None else list(map(text, distinct(indexed.columns[item])[1]))


def _names_items(table: Table, items: Sequence[str], options: ReadOptions) -> bool:
    return names_most(_item_labels(table, items, options), items)


def _is_transposed(grid: Grid, table: Table, options: ReadOptions) -> bool:
    """Names decide which way round the Q-matrix is, then its headings, then its shape."""
    height, width = grid.values.shape
    for names in (grid.rows, grid.columns):
        labels = _item_labels(table, names, options)
        by_row, by_column = (item_names(own).share(labels) for own in (grid.rows, grid.columns))
        if max(by_row, by_column) > 0.5:
            break
    if max(by_row, by_column) > 0.5:
        # Attributes called 1, 2, 3 or A, B, C may all be found among the items: count the matches.
        return by_column * width > (by_row if grid.rows else 1) * height
    if grid.looks_transposed or height >= width:
        return grid.looks_transposed
    return len(columns.possible_items(table, table.others([]), options)) == width


def _without_excluded(grid: Grid, table: Table, options: ReadOptions) -> tuple[Grid, ReadOptions]:
    """Take out of the Q-matrix the items that are excluded, whether or not they have a column."""
    excluded = [text(name) for name in several(options.get("exclude"))]
    if excluded and not grid.rows and table.has_header:
        names = table.named(columns.possible_items(table, table.others([]), options))
        are_items = not (columns.doubtful_items(names) or are_shuffled(names))
        if are_items and len(names) == grid.item_count:
            grid = replace(grid, rows=tuple(names), notes=(*grid.notes, columns.BY_POSITION))
    if not excluded or not grid.rows:
        return grid, options
    items = {name: n for name in excluded for n in _item_named(name, grid.rows, table)}
    if not items:
        return grid, options
    dropped = sorted(set(items.values()))
    note = Detail(f"Left out of the test, as asked: {listed(grid.rows[n] for n in dropped)}.")
    kept = [name for name in excluded if name not in items or table.has(name)]
    return grid.without(dropped, note), options | {"exclude": kept}


def _item_named(name: str, items: tuple[str, ...], table: Table) -> list[int]:
    """The item that goes by a name, in the Q-matrix or in the header."""
    if (own := locate([name], items, "The Q-matrix")[0]) is not None:
        return [own]
    places = item_names(items).locate(table.names, table.source)
    return [
        n
        for n, place in enumerate(places)
        if place is not None and overlap([name], [table.names[place]])
    ]
