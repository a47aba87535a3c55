"""Checks of the probabilities, profiles and decisions that users bring from other programs."""

import re
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.profiles import MOST_ATTRIBUTES, to_masks
from cdarel.inputs import read_weights
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats, Integers

# Programs print probabilities to three or four decimals, so a row may miss 1 by this much.
_ROUNDING = 0.02
_FLOAT_ERROR = 1e-9


def read_mastery(mastery: Any, weights: Any) -> tuple[Floats, Floats]:
    """The probabilities, and each row's share of the weight."""
    return _probabilities(mastery, weights, "mastery")


def read_posterior(posterior: Any, weights: Any) -> tuple[Floats, Floats]:
    values, shares = _probabilities(posterior, weights, "posterior")
    sums = np.einsum("ic->i", values)
    misses = np.abs(sums - 1)
    if misses.max() > _ROUNDING or values.shape[1] < 2:
        raise CdarelError(
            f"Row {misses.argmax() + 1} of the posterior sums to {sums[misses.argmax()]:.3f} over "
            f"{values.shape[1]} column(s). A posterior has a column per profile and rows that sum "
            "to 1; mastery probabilities are not one."
        )
    return values / sums[:, None] if misses.max() > _FLOAT_ERROR else values, shares


def read_profiles(profiles: Any, posterior: Any, count: int) -> tuple[Integers, list[str]]:
    """A mask for each of the posterior's columns, and the attributes' names."""
    names, own_names = None, getattr(posterior, "attrs", {}).get("attributes")
    is_frame = isinstance(profiles, pd.DataFrame)
    if profiles is None:
        profiles, names = getattr(posterior, "columns", []), own_names
    elif is_frame:
        names = [str(name) for name in profiles.columns]
    try:
        rows = profiles if np.ndim(profiles) == 2 else [list(label) for label in profiles]
        bits = np.array(rows, float)
    except (TypeError, ValueError):
        bits = np.empty(0)
    if (
        bits.ndim != 2
        or len(bits) != count
        or not _is_binary(bits)
        or bits.shape[1] > MOST_ATTRIBUTES
    ):
        raise CdarelError(
            f"Say which profile each of the posterior's {count} columns stands for: profiles= "
            'takes labels such as "010", or a matrix of 0 and 1 with a row per column. Programs '
            "order profiles differently, so no order is assumed."
        )
    is_reordered = names and own_names and set(names) == set(own_names)
    _check_labels(
        posterior, profiles[own_names].to_numpy(float) if is_reordered and is_frame else bits
    )
    masks = to_masks(bits.astype(np.int64))
    if len(set(masks.tolist())) < count:
        raise CdarelError("A profile is listed twice. Each column needs a profile of its own.")
    return masks, list(names or (f"A{k + 1}" for k in range(bits.shape[1])))


def _check_labels(posterior: Any, bits: Floats) -> None:
    """Column labels such as 010, X010 or (0, 1, 0) say themselves which profile each is."""
    columns = getattr(posterior, "columns", ())
    own = ["".join(re.findall(r"\d", str(label))) for label in columns]
    if isinstance(columns, pd.RangeIndex) or not all(
        len(label) == bits.shape[1] and set(label) <= {"0", "1"} for label in own
    ):
        return
    for column, label, row in zip(columns, own, bits.astype(int), strict=False):
        if label != (given := "".join(map(str, row))):
            raise CdarelError(
                f"The posterior's column {column} is given the profile {given}. List the profiles "
                "in the order of the columns or, if the labels are wrong, pass .to_numpy()."
            )


def read_decisions(decisions: Any, rows: int, names: list[str]) -> Integers:
    if isinstance(decisions, pd.DataFrame) and set(decisions.columns) == set(names):
        decisions = decisions[names]
    try:
        bits = np.asarray(decisions)
    except ValueError:  # rows of unequal length
        bits = np.empty(0)
    if bits.shape != (rows, len(names)) or not _is_binary(bits):
        raise CdarelError(
            f"decisions must be {rows:,} examinees × {len(names)} attributes of 0 and 1."
        )
    return to_masks(bits.astype(np.int64))


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _probabilities(source: Any, weights: Any, what: str) -> tuple[Floats, Floats]:
    try:
        values = np.asarray(source, float)
    except (TypeError, ValueError, OverflowError):
        raise CdarelError(f"The {what} must hold only numbers. Drop any column of ids.") from None
    if values.ndim not in (1, 2) or not values.size:
        raise CdarelError(f"The {what} must have a row per examinee, not the shape {values.shape}.")
    values = values.reshape(len(values), -1)
    least, most = values.min(), values.max()
    if not (least >= -_FLOAT_ERROR and most <= 1 + _FLOAT_ERROR):
        row, column = np.argwhere(~(np.abs(values - 0.5) <= 0.5 + _FLOAT_ERROR))[0]
        raise CdarelError(
            f"The {what}, row {row + 1}, column {column + 1}: found {values[row, column]:g}, "
            "expected a probability from 0 to 1."
        )
    if least < 0 or most > 1:
        values = values.clip(0, 1)
    if weights is None:
        return values, np.full(len(values), 1 / len(values))
    if (
        isinstance(weights, pd.Series)
        and hasattr(source, "iloc")
        and not weights.index.equals(source.index)
    ):
        if not (weights.index.is_unique and source.index.isin(weights.index).all()):
            raise CdarelError(
                f"The weights' labels are not the {what}'s. Pass an array to match by position."
            )
        weights = weights.reindex(source.index)
    checked = read_weights(weights, len(values))
    return values, checked / checked.sum()
