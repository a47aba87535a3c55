"""Values that belong to rows, such as weights and groups, put in the rows' order."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import distinct, is_number, number, text, token
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Floats

_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def aligned(values: Any, indexes: Sequence[pd.Index], what: str) -> Any:
    """Order a Series by the first of the rows' indexes that it covers. Arrays are in order."""
    if isinstance(values, Mapping):
        values = pd.Series(values)
    if not isinstance(values, pd.Series) or not indexes:
        return values
    own = values.index
    for index in sorted(indexes, key=lambda index: index.names != own.names):
        if own.equals(index):
            return values
        # Row numbers of some longer table would cover numeric ids by accident.
        is_count = own.name is None and own.dtype.kind in "iu" and index.name is not None
        if own.is_unique and not (is_count and len(own) != len(index)):
            positions = own.get_indexer(index)
            if (positions < 0).any() and (as_text := own.map(text)).is_unique:
                positions = as_text.get_indexer(index.map(text))
            if (positions >= 0).all():
                return values.iloc[positions]
    raise CdarelError(
        f"The {what} are labelled {listed(own[:4])}, …, which does not give one for each examinee "
        f"({listed(indexes[-1][:4])}, …). Index them by id or, if they are in the order of the "
        "rows, pass .to_numpy()."
    )


def one_per_row(values: Any, rows: int, what: str) -> np.ndarray:
    if np.ma.isMaskedArray(values):
        values = values.tolist()
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.shape not in ((rows,), (rows, 1)):
        found = f"{len(array):,}" if array.ndim == 1 else f"shape {array.shape}"
        raise CdarelError(
            f"Expected {rows:,} {what}, one for each row, found {found if array.ndim else values}."
        )
    return array.reshape(rows)


def checked_labels(values: Any, examinees: pd.Index, what: str) -> np.ndarray:
    codes, cells = distinct(one_per_row(values, len(examinees), f"{what} labels"))
    if (absent := np.array([not token(cell) for cell in cells])[codes]).any():
        raise CdarelError(
            f"The {what} label is missing for examinee {listed(examinees[absent])}. Give each a "
            "label, or remove those rows."
        )
    labels = cells[:-1]
    if any(isinstance(label, str) for label in labels):  # mixed types could not be sorted
        return np.array([text(label) for label in labels], dtype=object)[codes]
    return pd.Series(labels).to_numpy()[codes]


def read_weights(
    values: Any, rows: int, what: str = "weights", place: Callable[[int], str] | None = None
) -> Floats:
    """Check one weight for each row: finite, not negative, not all zero; whole if "frequencies".

    `place` names a row for messages.
    """
    given = one_per_row(values, rows, what)
    weights = given.astype(np.float64) if given.dtype.kind in "biuf" else _parsed(given, what)
    valid = np.isfinite(weights) & (weights >= 0)
    if what == "frequencies":
        valid &= weights == np.floor(weights)
    if not valid.all():
        row = int(np.argmin(valid))
        kind = "whole number" if what == "frequencies" else "finite number"
        raise CdarelError(
            f"{place(row) if place else f'Position {row}'}: found {text(given[row]) or 'nothing'} "
            f"among the {what}, expected a {kind} that is not negative."
        )
    if not weights.any():
        raise CdarelError(f"The {what} are all zero, so no examinee would count.")
    return weights


def _parsed(given: np.ndarray, what: str) -> Floats:
    if given.dtype.kind in "OU":  # a survey's file has millions, nearly always written plainly
        with suppress(ValueError, TypeError, OverflowError):
            return given.astype(np.float64)
    codes, cells = distinct(given)
    words = list(map(text, cells))
    commas = [word for word in words if "," in word]
    if commas and all(map(_MAYBE_THOUSANDS.fullmatch, commas)):
        raise CdarelError(
            f"The comma in {commas[0]}, among the {what}, could mark decimals or thousands. Write "
            "them with a decimal point and no other mark."
        )
    return np.array([number(word if is_number(word) else token(word)) for word in words])[codes]
