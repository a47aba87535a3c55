"""Checks of what a user's generator, classifier or outcome returns."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats, Integers

MOST_OUTCOME_PARTS = 1000


def as_array(table: Any, rows: int, columns: pd.Index, what: str) -> Floats:
    """A DataFrame that has these columns may have them in any order."""
    if isinstance(table, pd.DataFrame) and set(table.columns) == set(columns):
        table = table[columns]
    shape = rows, len(columns)
    try:
        array = np.asarray(table, float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(())
    if array.shape != shape:
        found = f"of the shape {array.shape}" if array.ndim else type(table).__name__
        raise CdarelError(f"{what} must be numbers of the shape {shape}, not {found}.")
    return array


def as_profiles(table: Any, rows: int, qmatrix: QMatrix, what: str) -> Integers:
    values = as_array(table, rows, pd.Index(qmatrix.attributes), what)
    if not (
        (values >= 0) & (values <= qmatrix.values.max(axis=0)) & (values == values.round())
    ).all():
        raise CdarelError(f"{what} must be 0 or 1, or levels that the Q-matrix has.")
    return values.astype(np.int64)


def as_outcomes(name: str, result: Any) -> dict[str, float | None]:
    """None means that the outcome does not apply; a number that is not finite is a failure."""
    if result is None:
        return {}
    if isinstance(result, Mapping | pd.Series) and len(result) <= MOST_OUTCOME_PARTS:
        parts = (as_outcomes(f"{name}.{key}", value) for key, value in result.items())
        return {key: value for part in parts for key, value in part.items()}
    if isinstance(result, np.ndarray | np.generic) and not result.ndim:
        result = result.item()
    if not isinstance(result, Real):
        raise CdarelError(
            f"An outcome must be a number, None, or up to {MOST_OUTCOME_PARTS:,} numbers in a dict "
            f"or Series, not {type(result).__name__}."
        )
    return {name: finite(result)}


def finite(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None
