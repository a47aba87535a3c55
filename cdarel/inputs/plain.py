"""A shortcut for clean numeric DataFrames and arrays, whose fit takes under a millisecond.

It gives what the full reader would, or None to leave the input to that reader. It never raises.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import whole_ids
from cdarel.inputs.columns import BY_POSITION, doubtful_items
from cdarel.inputs.data import QMatrix, Responses, Scores
from cdarel.inputs.headings import SCORE_WORD, tagged
from cdarel.inputs.names import ATTRIBUTE, ID, ITEM, POINTS, STEP, TOTAL, is_margin_label, numbered
from cdarel.inputs.scoring import copy_binary, lacks_wrong_answers
from cdarel.inputs.table import is_default

_CACHED_CELLS = 1 << 17  # a piece this large is checked while it is still in the processor's cache


def plain_test(responses: Any, qmatrix: Any) -> tuple[Responses, QMatrix] | None:
    if isinstance(qmatrix, QMatrix):
        read = None if qmatrix.notes or qmatrix.steps else plain_responses(responses, qmatrix.items)
        return None if read is None else (read, qmatrix)
    if (marks := _values(qmatrix)) is None or marks.min() < 0:
        return None
    items, attributes = _names(qmatrix, "index"), _names(qmatrix, "columns")
    if items is None or attributes is None:
        return None
    used = (
        np.count_nonzero(np.maximum.reduce(marks, 0)),
        np.count_nonzero(np.maximum.reduce(marks, 1)),
    )
    if used != marks.shape[::-1]:
        return None
    if marks.shape[0] <= marks.shape[1] and (items or attributes):  # it may be transposed
        return None
    read = _responses(responses, items, len(marks))
    if read is None:
        return None
    attributes = attributes or numbered("A", marks.shape[1])
    return read, QMatrix(np.ascontiguousarray(marks), read.items, attributes)


def plain_responses(source: Any, items: Sequence[str] | None) -> Responses | None:
    if items is not None:
        return _responses(source, tuple(items), len(items))
    names = _names(source, "columns")
    if names is None or _has_doubtful(names):
        return None
    read = _responses(source, names, None)
    # Whether an empty column is an item depends on its name.
    return None if read is None or read.values.max(axis=0).min() < 0 else read


def _responses(source: Any, items: tuple[str, ...], count: int | None) -> Responses | None:
    names = _names(source, "columns")
    if names is None or (names and items and names != items):
        return None
    values = _values(source)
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


def _names(source: Any, axis: str) -> tuple[str, ...] | None:
    """An axis's names: empty if it has none, None if they need a closer look."""
    if not isinstance(source, pd.DataFrame) or is_default(index := getattr(source, axis)):
        return ()
    names = tuple(np.asarray(index).tolist())
    return names if _are_ordinary(names) else None


@lru_cache(maxsize=64)
def _are_ordinary(names: tuple[Any, ...]) -> bool:
    return len(set(names)) == len(names) and all(
        isinstance(name, str)
        and name == name.strip() != ""
        and not any(name in heading for heading in (ID, ITEM, ATTRIBUTE, TOTAL, POINTS, STEP))
        and not any(kind == "score" for _, kind, _ in tagged(name))
        and name not in SCORE_WORD
        for name in names
    )


@lru_cache(maxsize=64)
def _has_doubtful(names: tuple[str, ...]) -> bool:
    return bool(doubtful_items(names))


def _wraps_one_array(frame: pd.DataFrame) -> bool:
    """Whether to_numpy() is a view rather than a copy."""
    return np.may_share_memory(frame.iloc[:1].to_numpy(), np.asarray(frame.iloc[:, 0]))


def _values(source: Any) -> Scores | None:
    """A copy as 0, 1 and MISSING in the source's memory order, if it holds nothing else."""
    is_frame = isinstance(source, pd.DataFrame)
    if not (is_frame or type(source) is np.ndarray) or source.ndim != 2 or 0 in source.shape:
        return None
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
            return values if copy_binary(array, values) else None
        along, into = (array, values) if values.flags.c_contiguous else (array.T, values.T)
        count = min(len(along), rows * columns // _CACHED_CELLS)
        pieces = zip(np.array_split(along, count), np.array_split(into, count), strict=True)
    return values if all(copy_binary(*piece) for piece in pieces) else None
