"""What one cell says, whatever its type or spelling."""

import re
from collections.abc import Collection, Mapping, Sized
from functools import lru_cache
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_list_like

from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Floats, Integers

Column = Any  # a 1-D NumPy or pandas array
Codes = NDArray[np.int32]

BINARY = ("0", "1")
TICKS = ("1", "x", "×", "√", "✔️", "☑", "✅", "●", "•", "yes", "y")
ZEROS = ("0", "no", "n", "-")
UNCALCULATED = "a formula without a stored value"  # stands in such a cell of a workbook
DATE = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d\d|\d\d?\.? \w{3,}\.?,? \d{4}|\w{3,} \d\d?, \d{4}")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
# A dash is absent on purpose: teachers use it for wrong and for omitted alike.
_SYNONYMS = {
    **dict.fromkeys(["na", "n/a", "#n/a", "<na>", "nan", "null", "."], ""),
    **dict.fromkeys(
        ["true", "wahr", "vrai", "verdadero", "correct", "right", "richtig", "✓", "✔"], "1"
    ),
    **dict.fromkeys(["false", "falsch", "faux", "falso", "incorrect", "wrong", "✗", "✘"], "0"),
}


def text(cell: Any) -> str:
    """The cell as a person would write it: 7.0 is "7", and an empty cell is ""."""
    if isinstance(cell, str):
        return cell.strip()
    if type(cell) is int:
        return str(cell)
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    if pd.isna(cell) is True:
        return ""
    return cell.decode(errors="replace").strip() if isinstance(cell, bytes) else str(cell)


def token(cell: Any) -> str:
    """One spelling for each meaning: TRUE and 1,00 are "1", b is "b", and missing is ""."""
    return _token(text(cell))


@lru_cache(maxsize=4096)
def _token(word: str) -> str:
    plain = normalize("NFKC", word).casefold().replace("−", "-")
    if is_number(plain):
        return text(float(plain.replace(",", ".")))
    return _SYNONYMS.get(plain, plain)


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None


def number(word: str) -> float:
    """The number that a word spells, with a decimal point or comma, or else NaN."""
    return float(word.replace(",", ".")) if is_number(word) else np.nan


def is_flat(values: Any) -> bool:
    """Whether this is a sequence of single cells."""
    is_sequence = is_list_like(values, allow_sets=False) and isinstance(values, Sized)
    if not is_sequence or isinstance(values, Mapping):
        return False
    return values.ndim == 1 if hasattr(values, "ndim") else not any(map(is_list_like, values))


def _factorized(column: Column) -> tuple[Integers, Any]:
    try:
        return pd.factorize(column)
    except TypeError as error:
        raise CdarelError(f"Each cell must hold one number or word ({error}).") from None


def distinct(column: Column) -> tuple[Integers, list[Any]]:
    """Codes into a list of values. An empty cell has code -1, and None ends the list for it."""
    if isinstance(column, pd.Categorical):
        return column.codes, [*column.categories.tolist(), None]
    codes, values = _factorized(column)
    return codes, [*values.tolist(), None]


def sample(column: Column, rows: int = 1000) -> list[str]:
    """The tokens of the first filled cells: enough to tell what kind of column this is."""
    codes, values = distinct(column[:rows])
    tokens = {code: token(values[code]) for code in set(codes.tolist())}
    return [tokens[code] for code in codes.tolist() if tokens[code]]


def kinds(column: Column, rows: int = 1000) -> set[str]:
    """The different tokens of a `sample`."""
    head = column[:rows]
    if isinstance(head, np.ndarray) and head.dtype.kind in "biu":
        return set(map(token, set(head.tolist())))
    codes, values = distinct(head)
    return {token(values[code]) for code in pd.unique(codes)} - {""}


def amounts(column: Column, missing: Collection[str] = ()) -> Floats:
    """The number that each cell begins with, as in "55%", "0.55 / 1" or "0.55 (60)", or NaN."""
    codes, cells = distinct(column)
    words = ["" if word in missing else word for word in map(token, cells)]
    return np.array([number(re.split(r"\s*[%/(]", word)[0]) for word in words])[codes]


def holds_words(column: Column) -> bool:
    return any(text(cell)[:1].isalpha() and token(cell) for cell in column[:50])


def differs(column: Column, groups: Integers) -> Flags:
    """Which cells are unlike the first cell of their group. Groups are codes from -1 up."""
    codes = distinct(column)[0]
    firsts = np.empty(int(groups.max()) + 2, codes.dtype)
    firsts[groups[::-1]] = codes[::-1]
    return codes != firsts[groups]


def empty(column: Column) -> Flags:
    """Which cells of a file's column hold nothing at all."""
    return np.asarray(column == "")


def _are_single_words(cells: np.ndarray) -> bool:
    """A quick way to see that a million ids need no trimming."""
    if pd.api.types.infer_dtype(cells, skipna=False) != "string" or (cells == "").any():
        return False
    joined = "".join(cells)
    return joined.split(maxsplit=1) == [joined]


def whole_ids(labels: pd.Index) -> pd.Index:
    """SPSS, Stata and R store ids as floats, which would be printed rounded."""
    if labels.dtype.kind != "f" or labels.hasnans:
        return labels
    is_whole = ((labels % 1 == 0) & (abs(labels) < 2**63)).all()
    return labels.astype(np.int64) if is_whole else labels.map(text)


def labelled(column: Column) -> tuple[Codes, pd.Index]:
    """Codes into the column's labels, in order of appearance. An empty cell has code -1."""
    codes, values = _factorized(column)
    labels = whole_ids(pd.Index(np.asarray(values)))
    if pd.api.types.is_string_dtype(labels.dtype) and not _are_single_words(np.asarray(values)):
        trimmed = [
            (cell.strip() or None) if isinstance(cell, str) else cell for cell in values.tolist()
        ]
        merged, labels = pd.Index(trimmed).factorize()
        codes = np.append(merged, -1).astype(np.int32)[codes]
    return codes.astype(np.int32, copy=False), labels
