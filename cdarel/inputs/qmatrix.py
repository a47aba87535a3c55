"""Read a Q-matrix: which attributes each item needs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdarel.inputs.cells import (
    BINARY,
    TICKS,
    UNCALCULATED,
    ZEROS,
    is_number,
    sample,
    text,
    token,
)
from cdarel.inputs.data import QMatrix, Scale
from cdarel.inputs.files import Wanted
from cdarel.inputs.margins import drop_remarks
from cdarel.inputs.names import ATTRIBUTE, ITEM, KEY, NUMBERED_ITEM, POINTS, TOTAL, numbered
from cdarel.inputs.options import ReadOptions, check_options
from cdarel.inputs.points import points_by_item
from cdarel.inputs.skills import as_matrix, from_mapping
from cdarel.inputs.sources import read_table
from cdarel.inputs.steps import take_steps
from cdarel.inputs.summaries import drop_summaries
from cdarel.inputs.table import Table, is_default
from cdarel.support.errors import CdarelError, check_flag, listed

_LEVELS = {str(level): level for level in range(2, 100)}


@dataclass(frozen=True, eq=False)
class Grid:
    """A Q-matrix as written, before it is known which way round it is."""

    source: str
    values: NDArray[np.int8]
    rows: tuple[str, ...]  # empty if they have no names
    columns: tuple[str, ...]
    corner: str = ""  # the heading above the rows' names
    notes: tuple[str, ...] = ()
    steps: tuple[int, ...] = ()  # if there is a row for each step; `rows` still names the items
    scales: tuple[Scale, ...] = ()  # if it was a QMatrix already
    points: Mapping[str, float] = field(default_factory=dict)  # by item, if it has such a column
    is_listed: bool = False  # whether it was made from lists of skills, or from a log

    @property
    def is_oriented(self) -> bool:
        return self.is_listed or bool(self.steps)

    @property
    def item_count(self) -> int:
        return len(self.steps or self.values)

    @property
    def looks_transposed(self) -> bool:
        are_items = bool(self.columns) and all(name in NUMBERED_ITEM for name in self.columns)
        is_headed = self.corner in ATTRIBUTE or (are_items and self.corner not in ITEM)
        return is_headed and not self.is_oriented

    def transposed(self) -> "Grid":
        notes = (*self.notes, "The Q-matrix has its attributes in rows, so it was transposed.")
        return Grid(self.source, self.values.T, self.columns, self.rows, notes=notes)

    def without(self, items: Sequence[int], note: str) -> "Grid":
        kept = [n not in items for n in range(self.item_count)]
        values = self.values[np.repeat(kept, self.steps or 1)]
        attributes = self.columns or numbered("A", values.shape[1])
        if lost := [name for name, n in zip(attributes, values.any(0), strict=True) if not n]:
            raise CdarelError(
                f"{self.source}: only the excluded items need attribute {listed(lost)}. Keep one "
                "of them, or remove the attribute from the Q-matrix."
            )
        return replace(
            self,
            values=values,
            rows=tuple(compress(self.rows, kept)),
            steps=tuple(compress(self.steps, kept)),
            scales=tuple(compress(self.scales, kept)),
            notes=(*self.notes, note),
        )

    def checked(self, items: Sequence[str] = (), scales: tuple[Scale, ...] = ()) -> QMatrix:
        """The responses may supply the names of the items, and their scales."""
        items = tuple(items) or self.rows or numbered("item", self.item_count)
        attributes = self.columns or numbered("A", self.values.shape[1])
        rows = items
        if self.steps:
            pairs = zip(items, self.steps, strict=True)
            rows = tuple(f"{item}, step {n + 1}" for item, count in pairs for n in range(count))
        for kind, names, entries, axis, fault in (
            ("item", items, rows, 1, "no attribute is marked for"),
            ("attribute", attributes, attributes, 0, "no item needs"),
        ):
            if "" in names:
                raise CdarelError(f"{self.source}: {kind} {names.index('') + 1} has no name.")
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise CdarelError(f"{self.source}: {kind} {listed(repeated)} appears twice.")
            if unused := [entries[n] for n in np.flatnonzero(~self.values.any(axis))]:
                raise CdarelError(
                    f"{self.source}: {fault} {kind} {listed(unused)}. Put a 1 where it belongs, "
                    f"or remove the {kind}."
                )
        self._check_levels(attributes)
        scales = scales or tuple(tuple(map(float, range(count + 1))) for count in self.steps)
        if all(scale == (0, 1) for scale in scales):
            scales = ()
        steps = tuple(len(scale) - 1 for scale in scales)
        values = self.values.repeat(steps, axis=0) if steps and not self.steps else self.values
        return QMatrix(np.ascontiguousarray(values), items, attributes, self.notes, steps, scales)

    def _check_levels(self, attributes: Sequence[str]) -> None:
        for name, needed in zip(attributes, self.values.T.tolist(), strict=True):
            if absent := set(range(1, max(needed))).difference(needed):
                level = min(absent)
                raise CdarelError(
                    f"{self.source}: no item asks for level {level} of {name}, so it cannot be "
                    f"told from level {level - 1}. Number the levels 1, 2, 3, … without gaps."
                )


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
    if isinstance(source, QMatrix):
        names = source.items, source.attributes
        return Grid("The Q-matrix", source.values, *names, steps=source.steps, scales=source.scores)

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
            "Give a Q-matrix. It can be left out only if the responses' own workbook, R file or "
            "log holds it."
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
    table = drop_summaries(table, marked, of_people=False)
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
    if name in POINTS and len(words) == len(table) and "0" not in words:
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
