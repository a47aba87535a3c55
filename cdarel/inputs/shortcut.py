"""A shortcut for clean numeric DataFrames and arrays, whose fit takes under a millisecond.

It gives what the full reader would, or None to leave the input to that reader.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import text, whole_ids
from cdarel.inputs.data import MOST_STEPS, QMatrix, Responses, Scores
from cdarel.inputs.items.columns import BY_POSITION, doubtful_items
from cdarel.inputs.items.headings import SCORE_WORD, tagged
from cdarel.inputs.names import numbered
from cdarel.inputs.qmatrices.grid import Grid
from cdarel.inputs.scores.scoring import copy_scores, lacks_wrong_answers
from cdarel.inputs.table import is_default
from cdarel.inputs.vocabulary import (
    ATTRIBUTE,
    ID,
    ITEM,
    POINTS,
    STEP,
    TOTAL,
    Heading,
    is_margin_label,
)

_CACHED_CELLS = 1 << 17  # a piece this large is checked while it is still in the processor's cache
_MOST_SCORES = 5  # from 6 up, a score may be a code for a missing answer
_SOURCE = "The Q-matrix"


def plain_grid(source: Any, levels: bool) -> Grid | None:
    """A Q-matrix of numbers, with at most a column of items and one of steps before them."""
    if isinstance(source, QMatrix):
        names = source.items, source.attributes
        return Grid(
            _SOURCE, source.values, *names, steps=source.steps, scales=source.scores, is_listed=True
        )
    if not _is_matrix(source):
        return None
    cells, corner, steps = source, "", ()
    items: tuple[Any, ...] = ()
    headings: tuple[Any, ...] = ()
    if isinstance(source, pd.DataFrame):
        cells, corner = source.to_numpy(), text(source.index.name)
        items, headings = _labels(source.index), _labels(source.columns)
    if not items and _begins_with(headings, ITEM):
        corner, items = headings[0], tuple(map(text, cells[:, 0].tolist()))
        cells, headings = cells[:, 1:], headings[1:]
    if items and _begins_with(headings, STEP):
        runs = [(item, len(list(run))) for item, run in groupby(items)]
        items, steps = zip(*runs, strict=True)
        if cells[:, 0].tolist() != [n + 1 for count in steps for n in range(count)]:
            return None
        cells, headings = cells[:, 1:], headings[1:]
    if cells.dtype == object and set(map(type, cells.flat)) == {int}:
        cells = np.array(cells.tolist())
    marks = _values(cells, _MOST_SCORES if levels else 1)
    if marks is None or marks.min() < 0 or not (_are_ordinary(items) and _are_ordinary(headings)):
        return None
    # A column without a 0 may hold totals, running numbers or ratings.
    if max(steps, default=0) > MOST_STEPS or (levels and marks.min(0).any()):
        return None
    return Grid(_SOURCE, marks, items, headings, corner, steps=steps)


def plain_test(source: Any, grid: Grid, graded: bool) -> tuple[Responses, QMatrix] | None:
    height, width = grid.values.shape
    if grid.scales or (height <= width and (grid.rows or grid.columns) and not grid.is_oriented):
        return None
    is_graded = graded or bool(grid.steps)
    read = _responses(source, grid.rows, grid.item_count, _MOST_SCORES if is_graded else 1)
    if read is None or (grid.steps and read.notes):
        return None
    if not is_graded:
        return read, grid.checked(read.items)
    # One bit for each score that occurs: the full reader has a word to say about any gap.
    seen = np.bitwise_or.reduce(np.uint8(1) << (read.values + 1).view(np.uint8)) >> 1
    steps = tuple(bits.bit_length() - 1 for bits in seen.tolist())
    if (seen & (seen + 1)).any() or min(steps) < 1 or grid.steps not in ((), steps):
        return None
    if max(steps) > 3 and len(read.values) < 100:  # these may be a few pupils' subtotals
        return None
    scales = {count: tuple(map(float, range(count + 1))) for count in set(steps)}
    return read, grid.checked(read.items, tuple(scales[count] for count in steps))


def plain_responses(source: Any, items: Sequence[str] | None) -> Responses | None:
    if items is not None:
        return _responses(source, tuple(items), len(items))
    names = _names(source)
    if names is None or _has_doubtful(names):
        return None
    read = _responses(source, names, None)
    # Whether an empty column is an item depends on its name.
    return None if read is None or read.values.max(axis=0).min() < 0 else read


def _responses(
    source: Any, items: tuple[str, ...], count: int | None, most: int = 1
) -> Responses | None:
    names = _names(source)
    if names is None or (names and items and names != items):
        return None
    values = _values(source, most)
    if values is None or count not in (None, values.shape[1]) or lacks_wrong_answers(values):
        return None
    notes = (BY_POSITION,) if bool(names) != bool(items) else ()
    items = items or names or numbered("item", values.shape[1])
    if isinstance(source, np.ndarray):
        return Responses(values, pd.RangeIndex(len(values)), items, notes=notes)
    index = whole_ids(source.index)
    if index.dtype.kind == "O" and any(is_margin_label(str(index[end])) for end in (0, -1)):
        return None
    if index.name is not None and not index.is_unique:
        return None
    return Responses(values, index, items, notes=notes, indexes=(index,))


def _labels(index: pd.Index) -> tuple[Any, ...]:
    return () if is_default(index) else tuple(np.asarray(index).tolist())


def _names(source: Any) -> tuple[str, ...] | None:
    """The columns' names: empty if they have none, None if they need a closer look."""
    names = _labels(source.columns) if isinstance(source, pd.DataFrame) else ()
    return names if _are_ordinary(names) else None


def _begins_with(headings: tuple[Any, ...], heading: Heading) -> bool:
    return len(headings) > 1 and isinstance(headings[0], str) and headings[0] in heading


def _is_matrix(source: Any) -> bool:
    is_known = isinstance(source, pd.DataFrame) or type(source) is np.ndarray
    return is_known and source.ndim == 2 and 0 not in source.shape


@lru_cache(maxsize=64)
def _are_ordinary(names: tuple[Any, ...]) -> bool:
    return len(set(names)) == len(names) and all(
        isinstance(name, str)
        and name == name.strip() != ""
        and not any(name in heading for heading in (ID, ITEM, ATTRIBUTE, TOTAL, POINTS, STEP))
        and not any(kind == "score" for _, kind, _ in tagged(name))
        and name not in SCORE_WORD
        and not is_margin_label(name)
        for name in names
    )


@lru_cache(maxsize=64)
def _has_doubtful(names: tuple[str, ...]) -> bool:
    return bool(doubtful_items(names))


def _wraps_one_array(frame: pd.DataFrame) -> bool:
    """Whether to_numpy() is a view rather than a copy."""
    return np.may_share_memory(frame.iloc[:1].to_numpy(), np.asarray(frame.iloc[:, 0]))


def _values(source: Any, most: int) -> Scores | None:
    """A copy in the source's memory order, if it holds only 0 to `most` and gaps."""
    if not _is_matrix(source):
        return None
    is_frame = isinstance(source, pd.DataFrame)
    rows, columns = source.shape
    is_small = rows * columns <= _CACHED_CELLS
    if is_frame and not is_small and not _wraps_one_array(source):
        # Joining the columns of a large frame would cost eight times the memory of the result.
        values = np.empty((rows, columns), np.int8, order="F")
        pieces = zip((np.asarray(column) for _, column in source.items()), values.T, strict=True)
    else:
        array = source.to_numpy() if is_frame else source
        values = np.empty_like(array, np.int8)
        if is_small:
            return values if copy_scores(array, values, most) else None
        along, into = (array, values) if values.flags.c_contiguous else (array.T, values.T)
        count = min(len(along), rows * columns // _CACHED_CELLS)
        pieces = zip(np.array_split(along, count), np.array_split(into, count), strict=True)
    return values if all(copy_scores(*piece, most) for piece in pieces) else None
