"""Turn whatever the caller passed into a Table."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.names import numbered
from cdarel.inputs.sources.files import Wanted, read_file
from cdarel.inputs.table import Table, from_frame
from cdarel.support.errors import CdarelError


def read_table(source: Any, wanted: Wanted, one_row: bool = False) -> Table:
    """`one_row` admits a single examinee."""
    if isinstance(source, str | PathLike):
        return read_file(source, wanted)
    name = f"The {wanted.role}"
    if one_row and isinstance(source, Mapping) and not any(map(np.ndim, source.values())):
        source = pd.Series(source, dtype=object)
    if one_row and isinstance(source, pd.Series):
        source = source.to_frame().T
    try:
        shaped = _as_frame_or_array(source)
    except (ValueError, TypeError) as error:
        raise CdarelError(f"{name}: every row needs the same number of cells ({error}).") from None
    if isinstance(shaped, pd.DataFrame):
        return from_frame(shaped, name)
    if one_row and shaped.ndim == 1:
        shaped = shaped[None]
    if shaped.ndim != 2:
        found = f"shape {shaped.shape}" if shaped.ndim else type(source).__name__
        raise CdarelError(
            f"{name}: expected a path, a DataFrame or an array of rows and columns, found {found}."
        )
    columns = [_unmasked(column) for column in shaped.T]
    return Table(name, numbered("", len(columns), first=0), columns, has_header=False)


def _as_frame_or_array(source: Any) -> Any:
    if isinstance(source, pd.DataFrame | np.ma.MaskedArray):
        return source
    is_list = isinstance(source, Sequence) and len(source) > 0
    if isinstance(source, Mapping) or (is_list and isinstance(source[0], Mapping | pd.Series)):
        return pd.DataFrame(source)
    if hasattr(source, "columns"):  # another library's frame, whose names must not be lost
        names = getattr(source, "column_names", source.columns)
        columns = (
            source.column(n) if hasattr(source, "column") else source[name]
            for n, name in enumerate(names)
        )
        return pd.DataFrame(dict(enumerate(map(np.asarray, columns)))).set_axis(list(names), axis=1)
    array = np.asarray(source)
    if array.dtype.names:
        return pd.DataFrame(array)
    # NumPy would turn the numbers and NaNs of a mixed list into text.
    return np.array(source, dtype=object) if is_list and array.dtype.kind == "U" else array


def _unmasked(column: np.ndarray) -> np.ndarray:
    if np.ma.is_masked(column):
        return np.where(np.ma.getmaskarray(column), np.array(None), np.ma.getdata(column))
    return np.asarray(column, dtype=column.dtype.newbyteorder("="))
