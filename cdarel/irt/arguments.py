"""Checks of the arguments that the item response models share."""

from typing import Any

import numpy as np

from cdarel.irt.curves import TITLES
from cdarel.support.errors import CdarelError, check_between, check_choice, check_count
from cdarel.support.typing import Floats

_LARGEST = 1e100  # the square of a number, summed, must not overflow


def read_model(model: object) -> str:
    return check_choice("model", str(model).lower(), TITLES)


def read_max_iter(max_iter: object) -> int:
    return check_count("max_iter", max_iter, 1, 1_000_000)


def read_scaling(scaling: object) -> float:
    return check_between("D (usually 1 or 1.702)", scaling, 0.1, 10)


def read_numbers(what: str, values: Any) -> Floats:
    """One finite number, or a list of them."""
    try:
        numbers = np.atleast_1d(np.asarray(values, float))
    except (TypeError, ValueError, OverflowError) as error:
        raise CdarelError(f"{what} must be a number or a list of numbers: {error}.") from error
    if numbers.ndim > 1 or not numbers.size or not (abs(numbers) < _LARGEST).all():
        raise CdarelError(
            f"{what} must be a flat list of finite numbers below {_LARGEST:g}, with none missing."
        )
    return numbers
