"""CSV in which a spreadsheet program finds no formula."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def as_text(value: Any) -> Any:
    """An apostrophe in front is how spreadsheets mark a cell as text."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def csv_text(frame: pd.DataFrame) -> str:
    """The index is not written."""
    safe = frame.copy(deep=False)
    for place, kind in enumerate(frame.dtypes):
        if kind == "float64":  # several times quicker than pandas' float_format
            numbers = frame.iloc[:, place].tolist()
            texts = [f"{number:.8g}" if number == number else "" for number in numbers]
            safe.isetitem(place, pd.Series(texts, frame.index, object))
        elif not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(place, frame.iloc[:, place].map(as_text))
    safe.columns = [as_text(label) for label in frame.columns]
    text = safe.to_csv(index=False, float_format="%.8g", lineterminator="\n")
    # Excel reads UTF-8 only after this mark, and ASCII needs none.
    return "\ufeff" + text if not text.isascii() else text
