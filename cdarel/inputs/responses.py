"""Read responses and match them to a Q-matrix."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.errors import CdarelError, listed
from cdarel.inputs.data import MISSING, QMatrix, Responses
from cdarel.inputs.options import ReadOptions, check_options
from cdarel.typing import Floats


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, str | PathLike):
        return pd.read_csv(source, index_col=0)
    if isinstance(source, dict | pd.Series):
        return pd.DataFrame([dict(source)])
    return source if isinstance(source, pd.DataFrame) else pd.DataFrame(np.atleast_2d(source))


def _names(index: pd.Index, prefix: str) -> tuple[str, ...]:
    if isinstance(index, pd.RangeIndex):
        return tuple(f"{prefix}{n + 1}" for n in range(len(index)))
    return tuple(map(str, index.tolist()))


def read_weights(values: Any, rows: int, what: str = "weights") -> Floats:
    array = np.array(values, dtype=float)
    if array.shape != (rows,) or not (np.isfinite(array) & (array >= 0)).all() or not array.any():
        raise CdarelError(f"{what} must be {rows} finite numbers, not negative, not all zero.")
    return array


def read_qmatrix(source: Any, *, encoding: str | None = None, sheet: Any = None) -> QMatrix:
    if isinstance(source, QMatrix):
        return source
    frame = _frame(source)
    values = frame.to_numpy().astype(np.int8)
    if not (values.any(0).all() and values.any(1).all()):
        raise CdarelError("The Q-matrix has an empty row or column.")
    return QMatrix(values, _names(frame.index, "item"), _names(frame.columns, "A"))


def read_responses(
    source: Any,
    items: Sequence[str] | None = None,
    *,
    weights: Any = None,
    frequencies: Any = None,
    **options: Unpack[ReadOptions],
) -> Responses:
    check_options(options)
    frame = _frame(source)
    names, extra = _names(frame.columns, "item"), None
    if items is not None and tuple(items) != names:
        if not isinstance(frame.columns, pd.RangeIndex) or len(items) != len(names):
            if absent := [item for item in items if item not in frame]:
                raise CdarelError(f"The responses have no column for {listed(absent)}.")
            frame, extra = frame[list(items)], frame.drop(columns=list(items))
        names = tuple(items)
    values = frame.to_numpy()
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=MISSING)
    read = Responses(values.astype(np.int8), frame.index, names, extra=extra)
    for what, spec in (("weights", weights), ("frequencies", frequencies)):
        if spec is not None:
            given: dict[str, Any] = {what: read_weights(read.labels(spec, what), len(frame), what)}
            read = replace(read, **given)
    return read


def read_test(responses: Any, qmatrix: Any, **options: Any) -> tuple[Responses, QMatrix]:
    q = read_qmatrix(qmatrix)
    return read_responses(responses, q.items, **options), q
