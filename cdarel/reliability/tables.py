"""Indices as tidy tables for programs, and as readable ones for people."""

import numpy as np
import pandas as pd

from cdarel.reliability.formulas.catalogue import in_order
from cdarel.reliability.formulas.indices import Values
from cdarel.reliability.refits.intervals import Intervals
from cdarel.support.display import cell_text

WHOLE_PROFILE = "whole profile"
_COLUMNS = ["level", "attribute", "index", "estimate", "lower", "upper"]


def tidy_table(attributes: tuple[str, ...], values: Values, intervals: Intervals) -> pd.DataFrame:
    rows = []
    levels = zip(Values._fields, values, intervals.lower, intervals.upper, strict=True)
    for (level, estimates, lower, upper), labels in zip(levels, (attributes, [None]), strict=True):
        blank = np.full(len(labels), np.nan)
        for name in in_order(list(estimates)):
            figures = (np.ravel(each.get(name, blank)) for each in (estimates, lower, upper))
            rows += [
                (level, label, name, *own) for label, *own in zip(labels, *figures, strict=True)
            ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def names_in(tidy: pd.DataFrame) -> list[str]:
    return in_order(list(tidy["index"].unique()))


def interval_text(estimate: float, lower: float, upper: float) -> str:
    ends = f" [{cell_text(lower)}, {cell_text(upper)}]" if lower == lower else ""
    return cell_text(estimate) + ends


def readable(tidy: pd.DataFrame, names: list[str], intervals: bool = False) -> pd.DataFrame:
    """Text by attribute (and any columns before `level`) × the named indices."""
    outer = list(tidy.columns[: tidy.columns.get_loc("level")])
    cells: dict[tuple, dict[str, str]] = {}
    for *keys, level, attribute, name, estimate, lower, upper in tidy.to_numpy(object).tolist():
        if name in names:
            text = interval_text(estimate, lower, upper) if intervals else cell_text(estimate)
            cells.setdefault(
                (*keys, level, attribute if level == "attribute" else WHOLE_PROFILE), {}
            )[name] = text
    labels = [(*key[:-2], key[-1]) for key in cells]
    index = (
        pd.MultiIndex.from_tuples(labels, names=[*outer, None])
        if outer
        else [label for (label,) in labels]
    )
    return pd.DataFrame(
        [[row.get(name, "") for name in names] for row in cells.values()], index, names
    )
