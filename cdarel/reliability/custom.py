"""A researcher's own indices: functions of a fit and a random generator."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.result import Fit
from cdarel.reliability.formulas.indices import Values
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats

CustomIndices = Mapping[str, Callable[[Fit, np.random.Generator], Any]]


def check_custom(indices: CustomIndices | None, taken: Collection[str]) -> CustomIndices:
    if indices is None:
        return {}
    if not isinstance(indices, Mapping):
        raise CdarelError('Give your own indices by name, as in {"my_index": my_function}.')
    for name, function in indices.items():
        if name in taken:
            raise CdarelError(f"{name!r} is a built-in index. Give your own another name.")
        if not callable(function):
            raise CdarelError(f"The index {name!r} must be a function of (fit, rng).")
    return indices


def custom_values(
    indices: CustomIndices, fit: Fit, new_generator: Callable[[], np.random.Generator]
) -> Values:
    """No index's draws depend on another's."""
    values = Values({}, {})
    for name, function in indices.items():
        result = function(fit, new_generator())
        if not isinstance(result, Mapping):
            result = {"attribute" if np.ndim(result) else "pattern": result}
        for level, value in result.items():
            checked = _as_numbers(name, level, value, fit)
            getattr(values, level)[name] = checked
    return values


def _as_numbers(name: str, level: str, value: Any, fit: Fit) -> Floats:
    count = len(fit.attributes)
    if isinstance(value, pd.Series) and set(value.index) == set(fit.attributes):
        value = value[list(fit.attributes)]
    array = np.asarray(value)
    if (
        array.dtype.kind not in "fiub"
        or {"attribute": (count,), "pattern": ()}.get(level) != array.shape
    ):
        raise CdarelError(
            f"The index {name!r} must return a number for the pattern, {count} numbers for the "
            f'attributes, or {{"attribute": ..., "pattern": ...}}. It gave {value!r}.'
        )
    return array.astype(float)
