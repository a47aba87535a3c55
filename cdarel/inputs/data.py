"""The validated inputs that the rest of the package works from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdarel.errors import CdarelError
from cdarel.typing import Floats

MISSING = -1


@dataclass(frozen=True, eq=False)
class QMatrix:
    values: NDArray[np.int8]  # items × attributes, 0 or 1, with no empty row or column
    items: tuple[str, ...]
    attributes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Responses:
    values: NDArray[np.int8]  # examinees × items: 0, 1 or MISSING, in either memory order
    examinees: pd.Index
    items: tuple[str, ...]
    weights: Floats | None = None  # sampling weights as given: finite, not negative, not all zero
    frequencies: Floats | None = None  # whole numbers, not negative, not all zero
    extra: pd.DataFrame | None = None  # the columns that are not items, row for row
    notes: tuple[str, ...] = ()  # what a reader should know about how the input was read

    def labels(self, spec: object, what: str) -> np.ndarray:
        """One label for each row, from a column name, an array or a Series."""
        if isinstance(spec, str):
            if self.extra is None or spec not in self.extra:
                raise CdarelError(f"The responses have no column {spec!r} for the {what}.")
            spec = self.extra[spec]
        return np.asarray(spec)

    def describe(self) -> list[str]:
        """Sentences on what was read."""
        rows, items = self.values.shape
        return [f"Read {rows:,} examinees and {items:,} items.", *self.notes]
